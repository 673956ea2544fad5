import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { assignTemplates, patterns } from '../../src/commands/patterns.ts';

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
