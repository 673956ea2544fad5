import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createInflate } from 'node:zlib';
import { messageOf } from '../../core/base/errors.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { TooLarge } from '../../ports/repository.ts';
import { memo } from '../../store/git/cache.ts';

// When git cannot read an object, this finds the file at fault. Only a file that fails its own
// checksum is called damaged, since the repair removes it.

export class MissingObject extends Error {}

interface DamagedFile {
  path: string;
  problem: string;
}

export function loosePath(gitdir: string, oid: Oid): string {
  return join(gitdir, 'objects', oid.slice(0, 2), oid.slice(2));
}

/** The largest pack takes seconds to check, so a file is checked again only once it has changed. */
const checks = memo<boolean>(1000);

async function check(
  path: string,
  isSound: (size: number) => Promise<boolean>,
): Promise<DamagedFile | undefined> {
  try {
    const { size, ino, ctimeNs } = await stat(path, { bigint: true });
    if (size === 0n) return { path, problem: 'is empty' };
    const passes = await checks(`${path} ${ino} ${size} ${ctimeNs}`, () => isSound(Number(size)));
    return passes ? undefined : { path, problem: 'is damaged (it fails its checksum)' };
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    // A lack of permission or of memory says nothing about the file.
    if (syscall !== undefined && code !== 'EIO' && code !== 'EISDIR') throw error;
    return { path, problem: `is damaged (${messageOf(error)})` };
  }
}

async function hashesTo(path: string, oid: Oid): Promise<boolean> {
  const hash = createHash('sha1');
  await pipeline(createReadStream(path), createInflate(), hash);
  return hash.digest('hex') === oid;
}

/** A pack and its index each end with the checksum of all that comes before. */
async function endsWithChecksum(path: string, size: number): Promise<boolean> {
  const [start, hash] = [size - 20, createHash('sha1')];
  if (start <= 0) return false;
  await pipeline(createReadStream(path, { end: start - 1 }), hash);
  return hash.digest().equals(await buffer(createReadStream(path, { start })));
}

/** The likeliest cause of the `error` with which a read of `oid` failed, if a file is. */
export async function fileAtFault(
  gitdir: string,
  oid: Oid,
  error: unknown,
): Promise<DamagedFile | undefined> {
  const loose = loosePath(gitdir, oid);
  // A loose file that is too large is not inflated. The size that a pack gives may be the very damage.
  if (!(error instanceof TooLarge || error instanceof MissingObject)) {
    const damaged = await check(loose, () => hashesTo(loose, oid));
    if (damaged) return damaged;
  }
  const folder = join(gitdir, 'objects/pack');
  const packFiles = (await readdir(folder).catch(() => []))
    .filter((name) => /^[^.]+\.(idx|pack)$/.test(name))
    .map((name) => join(folder, name));
  for (const path of packFiles) {
    const damaged = await check(path, (size) => endsWithChecksum(path, size));
    if (damaged) return damaged;
  }
  if (!(error instanceof MissingObject)) return undefined;
  const lost = packFiles
    .map((path) => path.replace(/\w+$/, (ending) => (ending === 'idx' ? 'pack' : 'idx')))
    .find((partner) => !existsSync(partner));
  return lost === undefined
    ? { path: loose, problem: 'is missing, and no pack holds that object' }
    : { path: lost, problem: 'is missing' };
}

/** For a repository that is no copy of a forge's, so that only a person can put it right. */
export function howToRepair(gitdir: string, path: string): string {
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
