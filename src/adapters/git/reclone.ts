import { mkdir, rename, rm } from 'node:fs/promises';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../core/base/errors.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { Log } from '../../ports/log.ts';
import { TooLarge, type Repository } from '../../ports/repository.ts';
import { MissingObject } from './damage.ts';
import { WrongType, type ObjectStore } from './objects.ts';

/** A clone lacks, or cannot read, something that it should have. */
export class Damage extends Error {}

// A failing disk must not have the whole history downloaded over and over.
/** Limit: A damaged clone is made again at most this often, and is an error in between. */
const BETWEEN_CLONES = 10 * MINUTE;

/** Takes a failed read for damage, unless the request was wrong or git could not be started. */
export function blameClone(error: unknown): never {
  const notStarted = (error as NodeJS.ErrnoException).syscall?.startsWith('spawn');
  if (notStarted || error instanceof WrongType || error instanceof TooLarge) throw error;
  throw new Damage(messageOf(error), { cause: error });
}

/** A commit may be asked for on the off chance. Anything else was named by an object that is here. */
export function noticingDamage(objects: ObjectStore): ObjectStore {
  const parents = new LRUCache<string, true>({ max: 1000 });
  return {
    ...objects,
    readBlob: (...asked) => objects.readBlob(...asked).catch(blameClone),
    readTree: (oid) => objects.readTree(oid).catch(blameClone),
    readObject: (oid) => objects.readObject(oid).catch(blameClone),
    async readCommit(oid) {
      const commit = await objects.readCommit(oid).catch((error: unknown) => {
        if (error instanceof MissingObject && !parents.has(oid)) throw error;
        return blameClone(error);
      });
      for (const parent of commit.parents) parents.set(parent, true);
      return commit;
    },
  };
}

/**
 * Touches only `gitdir` and two folders named after it. The damaged clone stays in use until a new
 * one is whole, since most of it still serves while the forge is down.
 */
export async function replacingDamaged(
  gitdir: string,
  open: (folder: string) => Promise<Repository>,
  log?: Log,
): Promise<Repository> {
  const [fresh, aside] = [`${gitdir}.new`, `${gitdir}.damaged`];
  let clone = await open(gitdir);
  let replacing: Promise<void> | undefined;
  let replacedAt = -Infinity;

  async function replace(reason: string): Promise<void> {
    try {
      if (performance.now() < replacedAt + BETWEEN_CLONES)
        throw new Error('it was made only minutes ago, so check the disk');
      for (const folder of [fresh, aside]) await rm(folder, { recursive: true, force: true });
      await (await open(fresh)).fetch(clone.main);
      // The damage may be that it is gone.
      await mkdir(gitdir, { recursive: true });
      await rename(gitdir, aside);
      await rename(fresh, gitdir);
    } catch (error) {
      throw new Error(
        `The clone at ${gitdir} is damaged (${reason}), and cannot be made again yet: ${messageOf(error)}`,
        { cause: error },
      );
    }
    clone = await open(gitdir);
    replacedAt = performance.now();
    log?.warn({ aside, reason }, 'a damaged clone was set aside, and made again');
  }

  async function using<T>(use: (repository: Repository) => Promise<T>): Promise<T> {
    const used = clone;
    try {
      return await use(used);
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      if (used === clone)
        await (replacing ??= replace(error.message).finally(() => (replacing = undefined)));
      // What was being built in the old clone is gone. That fails here, and its step builds it again.
      return use(clone);
    }
  }

  return {
    main: clone.main,
    readBlob: (...asked) => using((git) => git.readBlob(...asked)),
    readTree: (oid) => using((git) => git.readTree(oid)),
    readCommit: (oid) => using((git) => git.readCommit(oid)),
    writeBlob: (text) => clone.writeBlob(text),
    writeTree: (entries) => clone.writeTree(entries),
    writeCommit: (commit) => clone.writeCommit(commit),
    fetch: (ref) => using((git) => git.fetch(ref)),
    push: (...update) => using((git) => git.push(...update)),
  };
}
