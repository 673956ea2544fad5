import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { backtest } from '../../../src/commands/backtest/backtest.ts';
import { readSeries } from '../../../src/commands/backtest/series.ts';
import { UserError } from '../../../src/core/base/errors.ts';
import { toInstant } from '../../../src/core/base/time.ts';
import { series } from '../../support/series.ts';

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
