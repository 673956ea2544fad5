import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createBareRepository, openBareRepository } from '../../../src/adapters/git/bare.ts';
import { openObjects } from '../../../src/adapters/git/objects.ts';
import { repackIfDue } from '../../../src/adapters/git/repack.ts';
import { digest } from '../../../src/core/base/json.ts';
import { git, scratch } from '../../support/command-line.ts';

/** Long texts that differ a little, so that git stores them as chains of deltas with long copies. */
const versions = Array.from({ length: 8 }, (_, version) =>
  Array.from({ length: 3000 }, (_, line) =>
    line % 2900 === version ? 'changed' : digest(line, 40),
  ).join('\n'),
);

it.each([
  ['offsets', 'true'],
  ['hashes', 'false'],
])('reads what real git packs, with deltas by %s', async (_, byOffset) => {
  const dir = scratch();
  await git(dir, 'init');
  const oids = [];
  for (const text of versions) {
    writeFileSync(join(dir, 'file'), text);
    oids.push(await git(dir, 'hash-object', '-w', 'file'));
    await git(dir, 'tag', `v${oids.length}`, oids.at(-1));
  }
  await git(dir, '-c', `repack.useDeltaBaseOffset=${byOffset}`, 'repack', '-ad');
  const [index] = (await readdir(join(dir, '.git/objects/pack'))).filter((name) =>
    name.endsWith('.idx'),
  );
  expect(await git(dir, 'verify-pack', '-v', `.git/objects/pack/${index}`)).toContain(
    'chain length = 1',
  );
  // As in a pack past 2 GiB, where offsets take 64 bits.
  await git(
    dir,
    'index-pack',
    '--index-version=2,100',
    '-o',
    'wide.idx',
    `.git/objects/pack/${index.replace('.idx', '.pack')}`,
  );
  await rename(join(dir, 'wide.idx'), join(dir, '.git/objects/pack', index));

  const objects = openObjects(join(dir, '.git'));
  expect(await Promise.all(oids.map((oid) => objects.readBlob(oid)))).toEqual(versions);
  expect(await objects.lacks('f'.repeat(40))).toBe(true);
});

it('merges packs once there are many, and keeps even what no ref leads to', async () => {
  const dir = scratch();
  const repository = await createBareRepository(dir);
  const packCount = async () =>
    (await readdir(join(dir, 'objects/pack'))).filter((name) => name.endsWith('.pack')).length;
  const oids = [];
  for (let count = 0; count < 13; count++) {
    oids.push(await repository.writeBlob(`packed ${count}`));
    execFileSync('git', ['pack-objects', '-q', 'objects/pack/pack'], {
      cwd: dir,
      input: oids.at(-1) + '\n',
    });
  }
  await git(dir, 'prune-packed');
  const reader = await openBareRepository(dir);
  expect(await reader.readBlob(oids[0])).toBe('packed 0');
  const loose = await repository.writeBlob('loose');

  await repackIfDue(dir);
  expect(await packCount()).toBe(1);
  expect([await reader.readBlob(loose), await reader.readBlob(oids[12])]).toEqual([
    'loose',
    'packed 12',
  ]);
});
