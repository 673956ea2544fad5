import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { groupingAccuracy, nabScore, scoreFile } from '../../bench/scoring.ts';
import { backtest } from '../../src/commands/backtest/backtest.ts';
import { readSeries } from '../../src/commands/backtest/series.ts';
import { assignTemplates, patterns } from '../../src/commands/patterns.ts';
import { UserError } from '../../src/core/base/errors.ts';
import { toInstant } from '../../src/core/base/time.ts';
import { series } from '../support/series.ts';

const dir = await mkdtemp(join(tmpdir(), 'pullcord-try-'));
afterAll(() => rm(dir, { recursive: true }));
let files = 0;

async function file(content) {
  const path = join(dir, `${files++}.txt`);
  await writeFile(path, content);
  return path;
}

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

describe('patterns', () => {
  it('lists templates with their counts, the commonest first', async () => {
    const { data, text } = await patterns(
      await file('\ufeffready\r\ntook 3 ms\r\n\r\ntook\u00a041 ms'),
    );
    expect(data).toMatchObject([
      { count: 2, template: 'took <*>' },
      { count: 1, template: 'ready' },
    ]);
    expect(text).toContain('2 templates in 4 lines.');
  });

  it('assigns one id to every line, blank lines and stack frames included', async () => {
    const log = 'took 3 ms\n\nError: no\n    at f (a.js:1:1)\ntook\r9 ms\n';
    const [took, blank, error, ...rest] = (await all(assignTemplates(await file(log)))).flat();
    expect(new Set([took, blank, error]).size).toBe(3);
    expect(rest).toEqual([error, took]);
  });

  it('prints no secret, even when the name before it looks like a value', async () => {
    const lines = [
      'login password=swordfish',
      'set spring.datasource.password=swordfish now',
      'read {"s3_secret_key":"swordfish"}',
      'dial postgres://app:sword,fish@db/shop',
      'open app:swordfish@tcp(db)/shop',
      'header Authorization: Bearer swordFishToken',
    ];
    const answer = await patterns(await file(lines.join('\n')));
    expect(answer.data).toHaveLength(lines.length);
    expect(JSON.stringify(answer)).not.toMatch(/\bsword|fish/i);
  });

  it('prints no secret whose name or surroundings are mined away', async () => {
    const lines = ['set k8s_password_prod=swordfish now', 'run /usr/bin/curl -u app:swordfish'];
    const { data } = await patterns(await file(lines.join('\n')));
    expect(data).toMatchObject([
      { template: 'set <*>=[redacted]' },
      { template: 'run <*> -u app:[redacted]' },
    ]);
  });

  const body = ['MII' + 'Eow'.repeat(20), 'Eow'.repeat(21), 'EowTail='];
  const key = ['key -----BEGIN RSA ' + 'PRIVATE KEY-----', ...body];
  const footer = '-----END RSA ' + 'PRIVATE KEY-----';

  it.each([
    ['plain', [...key, footer]],
    ['cut short', key],
    ['encrypted', [key[0], 'Proc-Type: 4,ENCRYPTED', '', ...body, footer]],
    ['stamped', [...key, footer].map((line) => `2026-01-01T00:00:00Z stdout F ${line}`)],
    ['in JSON', [...key, footer].map((log) => JSON.stringify({ log, stream: 'stdout' }))],
  ])('prints no line of a private key that is %s', async (_, lines) => {
    const path = await file([...lines, 'server ready'].join('\n'));
    const { text } = await patterns(path);
    expect(text).not.toContain('Eow');
    expect(text).toContain('server ready');
    expect((await all(assignTemplates(path))).flat()).toHaveLength(lines.length + 1);
  });

  it('says why it cannot read a file', async () => {
    await expect(patterns(await file('one\rtwo\r'))).rejects.toThrow('CR alone');
    await expect(patterns(join(dir, 'absent'))).rejects.toThrow('there is no such file');
    await expect(patterns(await file(Buffer.from('log', 'utf16le')))).rejects.toThrow('not UTF-8');
  });
});

describe('backtest', () => {
  it('gives the row of each sample that raised, whatever comes after it', async () => {
    const rows = series(30, (h) => (h === 5 ? '' : h >= 25 && h < 26 ? 80 : 20)).map(
      ([time, value]) => `${toInstant(time)},${value}`,
    );
    const run = async (some) =>
      backtest(await file(['timestamp,value', ...some].join('\n')), { kind: 'saturation' });
    const raised = { row: 300, timestamp: '2026-01-06T01:00:00.000Z', value: 80, baseline: 20 };
    expect(await run(rows)).toMatchObject({
      data: [{ ...raised, end: { row: 314, ending: 'recovered' } }],
      warning: 'Took 1 row with no value as a gap.',
    });
    expect((await run(rows.slice(0, 301))).data).toMatchObject([{ ...raised, end: null }]);
    expect((await run(rows.slice(0, 10))).warning).toContain('Nothing was judged');
    await expect(run([rows[60]])).rejects.toThrow('has no numbers');
  });

  it.each([
    ['clean', 'timestamp,value\n2026-01-12 23:55:00,1234\n2026-01-13 00:00:00,0.5\n'],
    [
      'German',
      '\ufeffsep=;\r\nTimestamp;Value;\r\n12.01.2026 23:55;1.234;\r\n13.01.2026 00:00;0,5;\r\n;;\r\n',
    ],
    ['American', 'CPU,\n,\nvalue,timestamp\n"1,234.0",1/12/26 11:55 PM\n\n50%,1/13/26 12:00 AM'],
    ['British', 'timestamp\tvalue\r12/01/2026 23:55\t1.234E+03\r13/01/2026\t .5 \r'],
    ['in words', 'timestamp,value\n12-Jan-26 23:55,1234\n"January 13, 2026",0.5'],
    ['Unix and zoned', 'timestamp,value\n1768262100,1234\n2026-01-13T01:00:00+01:00,0.5\n'],
    [
      'serial, in UTF-16',
      Buffer.from('\ufefftimestamp\tvalue\r\n46034.99652778\t1234\r\n46035\t0.5\r\n', 'utf16le'),
    ],
  ])('reads a file that is %s', async (_, content) => {
    expect(await all(readSeries(await file(content)))).toEqual([
      { row: 0, time: Date.UTC(2026, 0, 12, 23, 55), value: 1234 },
      { row: 1, time: Date.UTC(2026, 0, 13), value: 0.5 },
    ]);
  });

  it.each([
    [
      '',
      'line 1: a header must name a column of times and one of values, as in timestamp,value, but the file is empty',
    ],
    ['timestamp,value\n', 'no rows'],
    ['timestamp,value\n01/02/2026,1\n01/03/2026,1', 'line 2: "01/02/2026" may have the day or'],
    ['timestamp;value\n2026-01-01;7\n2026-01-02;1.234', 'line 3: "1.234" may have decimals or'],
    ['timestamp,value\n2026-01-01,1,5', 'line 2: there are more cells'],
    ['timestamp,value\n2026-02-30,1', 'line 2: "2026-02-30" is not a time'],
    ['timestamp,value\n2026-01-01,12 m', 'line 2: "12 m" is not a number'],
    ['timestamp,value\n2026-01-02,1\n2026-01-01,1', 'line 3: "2026-01-01" is before an earlier'],
    ['timestamp,value\n2026-01-01,"1\n', 'line 2: this is not CSV'],
  ])('refuses %j with the line and the cause', async (content, message) => {
    const error = await all(readSeries(await file(content))).catch((error) => error);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toContain(message);
  });
});

describe('benchmark scoring', () => {
  it('counts a line only when its whole group is right', () => {
    expect(groupingAccuracy([...'aabbcd'], [...'xxyzww'])).toBeCloseTo(2 / 6);
  });

  it('scores detections by the standard profile', () => {
    const score = (...rows) => nabScore([scoreFile(1000, [[400, 500]], rows)]);
    expect(score()).toBe(0);
    expect(score(149, 400, 450)).toBe(100);
    expect(score(150, 400, 900)).toBeCloseTo(89);
    expect(score(500)).toBeCloseTo(51.25, 1);
    expect(score(520)).toBeCloseTo(-2.54, 1);
  });
});
