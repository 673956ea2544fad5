import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { deflateSync } from 'node:zlib';
import type { Oid } from '../../core/api/v1/fields.ts';
import { mutex } from '../../core/base/mutex.ts';
import { MAX_BLOB_BYTES, TooLarge, type Repository } from '../../ports/repository.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { cachedObjects } from '../../store/git/cache.ts';
import { CatFile } from './cat-file.ts';
import { NoGit } from './command.ts';
import { fileAtFault, howToRepair, loosePath, MissingObject } from './damage.ts';
import {
  decodeCommit,
  decodeTree,
  encodeCommit,
  encodeTree,
  oidOf,
  withHeader,
  type GitObject,
} from './encoding.ts';
import { readWithoutGit } from './without-git.ts';

export interface ObjectStore extends Omit<Repository, 'main' | 'fetch' | 'push'> {
  /** From the disk, and checked against its hash. */
  readObject(oid: Oid): Promise<GitObject>;
  /** Whether no file holds it at this moment. A damaged one counts as holding it. */
  lacks(oid: Oid): Promise<boolean>;
}

export class WrongType extends Error {}

/** Limit: No object in git is read past this, whatever it is for, and GitHub takes none larger. */
const MAX_OBJECT_BYTES = 100 * 1024 * 1024;

/**
 * There is no index and no work tree, so cost does not grow with history. Where `isCopy`, damage is
 * left to the caller, who can clone again, and so what is written need not be flushed.
 */
export function openObjects(gitdir: string, { isCopy = false } = {}): ObjectStore {
  const inTurn = mutex();
  let git: CatFile | undefined;
  let cacheWithoutGit: object | undefined;

  async function ask(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    if (cacheWithoutGit) return readWithoutGit(gitdir, oid, maxBytes, cacheWithoutGit);
    if (!git?.isOpen) git = new CatFile(gitdir);
    return git.read(oid, maxBytes);
  }

  async function find(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    // Git would take anything else for a revision, or for several requests.
    if (!/^[\da-f]{40}$/.test(oid)) return undefined;
    const object = await inTurn(() =>
      ask(oid, maxBytes).catch((error: unknown) => {
        if (error instanceof TooLarge) throw error;
        if (error instanceof NoGit) cacheWithoutGit = {};
        // Git may just have been killed.
        return ask(oid, maxBytes);
      }),
    );
    if (!object || oidOf(object) === oid) return object;
    throw new Error(`What is stored as ${oid} is another object.`);
  }

  async function readObject(oid: Oid, maxBytes = MAX_OBJECT_BYTES): Promise<GitObject> {
    try {
      const object = await find(oid, maxBytes);
      if (object) return object;
      throw new MissingObject(`Could not find ${oid}.`);
    } catch (error) {
      if (isCopy && error instanceof MissingObject) throw error;
      const damaged = await fileAtFault(gitdir, oid, error);
      if (!damaged) throw error;
      // It would go on reading the files that it has open, even once they are repaired.
      git?.close();
      const repair = isCopy ? '' : `. ${howToRepair(gitdir, damaged.path)}`;
      // Not a `UserError`, which would end a start. Alerts are still taken until it is repaired.
      throw new Error(`${damaged.path} ${damaged.problem}${repair}`, { cause: error });
    }
  }

  async function read(expected: string, oid: Oid, maxBytes?: number): Promise<Buffer> {
    const { type, content } = await readObject(oid, maxBytes);
    if (type !== expected) throw new WrongType(`Object ${oid} is a ${type}, not a ${expected}.`);
    return content;
  }

  /** Even if it is there already, so that nothing is built on a damaged copy. */
  async function write(object: GitObject): Promise<Oid> {
    const oid = oidOf(object);
    const [path, bytes] = [loosePath(gitdir, oid), deflateSync(withHeader(object))];
    for (let tries = 1; ; tries++) {
      try {
        await writeWhole(path, bytes, { flush: !isCopy });
        return oid;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT' || tries === 3) throw error;
        // A repack removes empty folders, even one that has just been made.
        await mkdir(dirname(path), { recursive: true });
      }
    }
  }

  return {
    ...cachedObjects({
      readBlob: async (oid, maxBytes = MAX_BLOB_BYTES) =>
        (await read('blob', oid, maxBytes)).toString(),
      readTree: async (oid) => decodeTree(await read('tree', oid)),
      readCommit: async (oid) => decodeCommit(await read('commit', oid)),
    }),
    readObject,
    writeBlob: (text) => write({ type: 'blob', content: Buffer.from(text) }),
    writeTree: async (entries) => write({ type: 'tree', content: encodeTree(entries) }),
    writeCommit: (commit) => write({ type: 'commit', content: encodeCommit(commit) }),
    lacks(oid) {
      // It can still read a pack that has been deleted.
      git?.close();
      return find(oid, MAX_OBJECT_BYTES).then(
        (object) => !object,
        () => false,
      );
    },
  };
}
