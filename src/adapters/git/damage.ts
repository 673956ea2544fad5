import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createInflate } from 'node:zlib';
import { messageOf } from '../../core/base/errors.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { memo } from '../../store/git/cache.ts';

// When git cannot read an object, this finds the file at fault. Only a file that fails its own
// checksum is called damaged, since the cure removes it.

export class DamagedFile extends Error {
  readonly path: string;

  constructor(path: string, problem: string) {
    super(`${path} ${problem}`);
    this.path = path;
  }
}

export function loosePath(gitdir: string, oid: Oid): string {
  return join(gitdir, 'objects', oid.slice(0, 2), oid.slice(2));
}

/** The largest pack takes seconds to check, so a file is checked again only once it has changed. */
const checks = memo<DamagedFile | undefined>(1000);

async function check(
  path: string,
  isSound: (size: number) => Promise<boolean>,
): Promise<DamagedFile | undefined> {
  try {
    const { size, ino, ctimeNs } = await stat(path, { bigint: true });
    if (size === 0n) return new DamagedFile(path, 'is empty');
    return await checks(`${path} ${ino} ${size} ${ctimeNs}`, async () =>
      (await isSound(Number(size)))
        ? undefined
        : new DamagedFile(path, 'is damaged (it fails its checksum)'),
    );
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    // A lack of permission or of memory says nothing about the file.
    if (syscall !== undefined && code !== 'EIO' && code !== 'EISDIR') throw error;
    return new DamagedFile(path, `is damaged (${messageOf(error)})`);
  }
}

export function damagedLooseFile(gitdir: string, oid: Oid): Promise<DamagedFile | undefined> {
  const path = loosePath(gitdir, oid);
  return check(path, async () => {
    const hash = createHash('sha1');
    await pipeline(createReadStream(path), createInflate(), hash);
    return hash.digest('hex') === oid;
  });
}

/** A pack and its index each end with the checksum of all that comes before. */
async function endsWithChecksum(path: string, size: number): Promise<boolean> {
  const [start, hash] = [size - 20, createHash('sha1')];
  if (start <= 0) return false;
  await pipeline(createReadStream(path, { end: start - 1 }), hash);
  return hash.digest().equals(await buffer(createReadStream(path, { start })));
}

async function packFilesIn(gitdir: string): Promise<string[]> {
  const folder = join(gitdir, 'objects/pack');
  const names = await readdir(folder).catch(() => []);
  return names.filter((name) => /^[^.]+\.(idx|pack)$/.test(name)).map((name) => join(folder, name));
}

export async function damagedPackFile(gitdir: string): Promise<DamagedFile | undefined> {
  for (const path of await packFilesIn(gitdir)) {
    const damaged = await check(path, (size) => endsWithChecksum(path, size));
    if (damaged) return damaged;
  }
  return undefined;
}

/** The likeliest reason why an object that should be here is not. */
export async function whyMissing(gitdir: string, oid: Oid): Promise<DamagedFile> {
  const lost = (await packFilesIn(gitdir))
    .map((path) => path.replace(/\w+$/, (ending) => (ending === 'idx' ? 'pack' : 'idx')))
    .find((partner) => !existsSync(partner));
  return (
    (await damagedPackFile(gitdir)) ??
    (lost === undefined
      ? new DamagedFile(loosePath(gitdir, oid), 'is missing, and no pack holds that object')
      : new DamagedFile(lost, 'is missing'))
  );
}

/** For a repository that is no copy of a forge's, so that only a person can put it right. */
export function cureFor(gitdir: string, { path }: DamagedFile): string {
  const [own, pack] = [`git --git-dir="${gitdir}"`, path.replace(/\.(idx|pack)$/, '')];
  if (path.endsWith('.idx'))
    return `Make it again from its pack: rm -f "${path}" && ${own} index-pack "${pack}.pack"`;
  const fromClone = `git pack-objects --all --stdout </dev/null | ${own} unpack-objects`;
  // Git takes in no object that it believes it has.
  const setAside = path.endsWith('.pack')
    ? `rm -f "${pack}.idx"; mv "${path}" "${path}.damaged"; ${own} unpack-objects -r <"${path}.damaged";`
    : `rm -f "${path}";`;
  return `Restore it from a backup, or run this in another clone that is up to date: ${setAside} ${fromClone}`;
}
