import { promises } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Oid } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import { TooLarge } from '../../ports/repository.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { NoGit } from './command.ts';
import type { GitObject } from './encoding.ts';

// What isomorphic-git does, so that a small repository works where git is not installed. It takes
// a tenth of a second to load, so it is loaded only when it is needed.

const library = async (): Promise<typeof import('isomorphic-git').default> =>
  (await import('isomorphic-git')).default;

/** A crash must not leave half of a file. */
const fs = { promises: { ...promises, writeFile: writeWhole } };

// isomorphic-git holds a whole pack in memory.
/** Limit: Where git is not installed, a larger fetch fails. */
const MAX_PACK_BYTES = 32 * 1024 * 1024;

export async function initBare(gitdir: string, defaultBranch: string): Promise<void> {
  await (await library()).init({ fs, gitdir, bare: true, defaultBranch });
}

export async function readConfig(gitdir: string, path: string): Promise<string | undefined> {
  return (await (await library()).getConfig({ fs, gitdir, path })) as string | undefined;
}

export async function indexWithoutGit(gitdir: string, pack: string): Promise<void> {
  if ((await promises.stat(pack)).size > MAX_PACK_BYTES)
    throw new UserError(`A fetch of more than 32 MiB needs git. ${new NoGit().message}`);
  await (await library()).indexPack({ fs, gitdir, dir: dirname(pack), filepath: basename(pack) });
}

/** `cache` is any object. The packs that have been read are kept in it. */
export async function readWithoutGit(
  gitdir: string,
  oid: Oid,
  maxBytes: number,
  cache: object,
): Promise<GitObject | undefined> {
  const git = await library();
  try {
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- no other call gives the bytes
    const { type, object } = await git.readObject({ fs, gitdir, oid, cache, format: 'content' });
    const content = Buffer.from(object as Uint8Array);
    if (content.length > maxBytes) throw new TooLarge(oid, maxBytes);
    return { type, content };
  } catch (error) {
    if (error instanceof git.Errors.NotFoundError) return undefined;
    throw error;
  }
}
