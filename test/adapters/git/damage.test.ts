import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { createBareRepository, openBareRepository } from '../../../src/adapters/git/bare.ts';
import { openWholeClone } from '../../../src/adapters/git/working-clone.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { git, scratch } from '../../support/command-line.ts';
import { commitFiles } from '../../support/world.ts';

const TEXT = 'a record\n'.repeat(20);
const home = mkdtempSync(join(tmpdir(), 'pullcord-test-'));
const oids = {};
afterAll(() => rmSync(home, { recursive: true }));

beforeAll(async () => {
  const repository = await createBareRepository(join(home, 'loose'));
  oids.commit = await commitFiles(repository, { 'folder/file': TEXT });
  oids.tree = (await repository.readCommit(oids.commit)).tree;
  oids.blob = await repository.writeBlob(TEXT);
  await git(home, 'clone', '--no-hardlinks', 'loose', 'clone');
  cpSync(join(home, 'loose'), join(home, 'packed'), { recursive: true });
  await git(join(home, 'packed'), 'gc', '--quiet');
});

function copyOf(name) {
  const gitdir = scratch();
  cpSync(join(home, name), gitdir, { recursive: true });
  return gitdir;
}

const loose = (gitdir, oid) => join(gitdir, 'objects', oid.slice(0, 2), oid.slice(2));

function packFile(gitdir, ending) {
  const folder = join(gitdir, 'objects/pack');
  return join(
    folder,
    readdirSync(folder).find((name) => name.endsWith(ending)),
  );
}

function spoil(path, change) {
  const bytes = change(readFileSync(path));
  rmSync(path);
  if (bytes !== undefined) writeFileSync(path, bytes);
}

const flip = (at) => (bytes) => bytes.map((byte, index) => (index === at ? byte ^ 0xa5 : byte));

const SPOILS = {
  empty: () => '',
  'cut short': (bytes) => bytes.subarray(0, 20),
  'all zeros': (bytes) => Buffer.alloc(bytes.length),
  'something else': () => deflateSync('blob 5\0other'),
  gone: () => undefined,
};

async function read(repository) {
  return new Snapshot(repository, await repository.fetch(repository.main)).read('folder/file');
}

async function failureOf(repository) {
  return read(repository).then(
    () => 'none',
    ({ message }) => message,
  );
}

it.each(Object.keys(SPOILS))('names a file that is %s, whatever it held', async (how) => {
  for (const [name, pathIn] of [
    ...Object.values(oids).map((oid) => ['loose', (gitdir) => loose(gitdir, oid)]),
    ...['.pack', '.idx'].map((ending) => ['packed', (gitdir) => packFile(gitdir, ending)]),
  ]) {
    const gitdir = copyOf(name);
    const path = pathIn(gitdir);
    spoil(path, SPOILS[how]);
    expect(await failureOf(await openBareRepository(gitdir))).toContain(`${path} is `);
  }
});

it.each(['.pack', '.idx'])(
  'gives the right text or names the %s, whichever byte is wrong',
  async (ending) => {
    const gitdir = copyOf('packed');
    const path = packFile(gitdir, ending);
    const sound = readFileSync(path);
    let failures = 0;
    // All but a few of an index's first 1,024 bytes are about hashes that are not asked for.
    for (let at = ending === '.idx' ? 1020 : 0; at < sound.length; at += 7) {
      spoil(path, () => flip(at)(sound));
      const result = await read(await openBareRepository(gitdir)).catch(({ message }) => message);
      if (result === TEXT) continue;
      expect(result).toContain(`${path} is damaged`);
      failures++;
    }
    expect(failures).toBeGreaterThan(10);
  },
);

it.each([
  ['an object', 'loose', (gitdir) => loose(gitdir, oids.tree)],
  ['a pack', 'packed', (gitdir) => packFile(gitdir, '.pack')],
  ['an index', 'packed', (gitdir) => packFile(gitdir, '.idx')],
])('gives a command that repairs %s, with no restart', async (_, name, pathIn) => {
  const gitdir = copyOf(name);
  spoil(pathIn(gitdir), SPOILS['cut short']);
  const repository = await openBareRepository(gitdir);
  const [command] = /rm -f .*/.exec(await failureOf(repository));
  execFileSync('sh', ['-c', command], { cwd: join(home, 'clone'), stdio: 'ignore' });
  expect(await read(repository)).toBe(TEXT);
  await git(gitdir, 'fsck', '--strict');
});

it('reads a sound copy where there is one', async () => {
  const both = () => {
    const gitdir = copyOf('loose');
    cpSync(join(home, 'packed/objects/pack'), join(gitdir, 'objects/pack'), { recursive: true });
    return gitdir;
  };
  const [one, other] = [both(), both()];
  spoil(loose(one, oids.blob), SPOILS.empty);
  spoil(packFile(other, '.pack'), SPOILS.empty);
  for (const gitdir of [one, other])
    expect(await read(await openBareRepository(gitdir))).toBe(TEXT);
});

it('writes an object again rather than build on a damaged copy', async () => {
  const gitdir = copyOf('loose');
  spoil(loose(gitdir, oids.blob), SPOILS.empty);
  await commitFiles(await openBareRepository(gitdir), { again: TEXT });
  await git(gitdir, 'fsck', '--strict');
});

it.each([
  ['packed', 'refs/heads/main', ''],
  ['loose', 'refs/heads/main', '\0'.repeat(41)],
  ['packed', 'packed-refs', 'abc'],
  ['loose', 'HEAD', ''],
])('never takes a damaged ref for an older one, or none: %s %s', async (name, file, text) => {
  const gitdir = copyOf(name);
  cpSync(join(home, 'loose/HEAD'), join(gitdir, file));
  writeFileSync(join(gitdir, file), text);
  await expect(openBareRepository(gitdir).then(read)).rejects.toThrow(
    `${join(gitdir, file)} is damaged`,
  );
});

it("names the file in a person's clone too", async () => {
  const dir = copyOf('clone');
  const path = loose(join(dir, '.git'), oids.blob);
  spoil(path, SPOILS.empty);
  await expect((await openWholeClone(dir)).git.readBlob(oids.blob)).rejects.toThrow(
    `${path} is empty`,
  );
});
