import { execFileSync } from 'node:child_process';
import { promises, readdirSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createBareRepository } from '../../../src/adapters/git/bare.ts';
import { fetchPack } from '../../../src/adapters/git/fetch-pack.ts';
import { openObjects } from '../../../src/adapters/git/objects.ts';
import { TooLarge } from '../../../src/ports/repository.ts';
import { readWithin } from '../../../src/store/git/read-within.ts';
import { readSource } from '../../../src/store/manifests.ts';
import { git, scratch } from '../../support/command-line.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles } from '../../support/world.ts';

it('refuses a large object whether it is loose, packed whole or a small delta', async () => {
  const dir = scratch();
  await createBareRepository(dir);
  const start = Array.from({ length: 20_000 }, (_, line) => `line ${line}\n`).join('');
  const oids = [];
  for (const end of ['one', 'other']) {
    writeFileSync(join(dir, 'file'), start + end);
    oids.push(await git(dir, 'hash-object', '-w', 'file'));
    await git(dir, 'tag', end, oids.at(-1));
  }
  const check = async () => {
    for (const oid of oids) {
      await expect(openObjects(dir).readBlob(oid, 1000)).rejects.toThrow(TooLarge);
      expect(await openObjects(dir).readBlob(oid, start.length + 5)).toContain(start);
    }
  };
  await check();
  await git(dir, 'repack', '-ad');
  await check();
});

it('gives a parser every file within its limit, in any script, and too much for any other', async () => {
  const repository = memoryRepository();
  const read = async (text) => readWithin(repository, await repository.writeBlob(text), 10);
  expect(await read('語'.repeat(10))).toBe('語'.repeat(10));
  expect(await read('x'.repeat(31))).toBe(' '.repeat(11));
});

it('refuses a folder of manifests that is too large, in one file or in many', async () => {
  const repository = memoryRepository();
  const third = 'x'.repeat(11 << 20);
  const commit = await commitFiles(repository, {
    'one/a.json': third.repeat(3),
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`many/${name}.json`, third])),
  });
  const manifests = { read: async () => ({ git: repository, commit }) };
  for (const path of ['one', 'many', 'one/a.json'])
    await expect(readSource(manifests, { path })).rejects.toThrow(`${path} holds more than 32 MiB`);
});

/** An empty clone, and a server that answers with a pack of one large file. */
async function beforeFetch() {
  const [origin, gitdir, text] = [scratch(), scratch(), 'text'.repeat(10_000)];
  const oid = await (await createBareRepository(origin)).writeBlob(text);
  const pack = execFileSync('git', ['pack-objects', '--stdout', '--compression=0'], {
    cwd: origin,
    input: `${oid}\n`,
  });
  // The last is shorter than the checksum that it ends.
  const parts = [pack.subarray(0, 30_000), pack.subarray(30_000, -7), pack.subarray(-7)];
  const connection = { call: () => parts.map((part) => Buffer.concat([Buffer.of(1), part])) };
  const objects = await createBareRepository(gitdir);
  const read = () => fetchPack(gitdir, connection, oid, []).then(() => objects.readBlob(oid));
  return { text, read, parts, files: () => readdirSync(join(gitdir, 'objects/pack')) };
}

it('stops a fetch at half of the free disk, and leaves nothing of it', async () => {
  const { text, read, files } = await beforeFetch();
  const statfs = vi.spyOn(promises, 'statfs').mockResolvedValueOnce({ bavail: 70, bsize: 1000 });
  syncBuiltinESMExports();
  onTestFinished(() => {
    statfs.mockRestore();
    syncBuiltinESMExports();
  });
  await expect(read()).rejects.toThrow('half of what is free');
  expect(files()).toEqual([]);
  expect(await read()).toBe(text);
  expect(files()).toHaveLength(2);
});

it('keeps nothing of a pack that is not whole', async () => {
  const { read, parts, files } = await beforeFetch();
  parts.pop();
  await expect(read()).rejects.toThrow('no whole pack');
  expect(files()).toEqual([]);
});

it('indexes and reads a small fetch by itself where there is no git', async () => {
  const { text, read } = await beforeFetch();
  vi.stubEnv('PATH', scratch());
  expect(await read()).toBe(text);
});
