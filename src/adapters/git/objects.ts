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
import {
  cureFor,
  DamagedFile,
  damagedLooseFile,
  damagedPackFile,
  loosePath,
  whyMissing,
} from './damage.ts';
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

export class MissingObject extends Error {}

export class WrongType extends Error {}

/** Limit: No object in git is read past this, whatever it is for, and GitHub takes none larger. */
const MAX_OBJECT_BYTES = 100 * 1024 * 1024;

/** Reads from any sound copy. Where there are only damaged ones, it throws a `DamagedFile`. */
class Reader {
  readonly #gitdir: string;
  readonly #inTurn = mutex();
  #git: CatFile | undefined;
  #cacheWithoutGit: object | undefined;

  constructor(gitdir: string) {
    this.#gitdir = gitdir;
  }

  async read(oid: Oid, maxBytes: number): Promise<GitObject> {
    // Git would take anything else for a revision, or for several requests.
    const object = /^[\da-f]{40}$/.test(oid) && (await this.#find(oid, maxBytes));
    if (!object) throw new MissingObject(`Could not find ${oid}.`);
    return object;
  }

  /** A running git goes on reading the files that it has open, even once they are replaced. */
  reopen(): void {
    this.#git?.close();
  }

  async #find(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    const attempt = (): Promise<GitObject | undefined> =>
      this.#inTurn(() => this.#verified(oid, maxBytes));
    try {
      return await attempt().catch((error: unknown) => {
        if (error instanceof TooLarge) throw error;
        // Git may have been killed. Or it is not installed, and the second try does without it.
        return attempt();
      });
    } catch (error) {
      // The size that a pack gives may be the very damage.
      const loose = error instanceof TooLarge ? undefined : damagedLooseFile(this.#gitdir, oid);
      throw (await loose) ?? (await damagedPackFile(this.#gitdir)) ?? error;
    }
  }

  async #verified(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    const object = await this.#unverified(oid, maxBytes);
    if (object && object.content.length > maxBytes) throw new TooLarge(oid, maxBytes);
    if (!object || oidOf(object) === oid) return object;
    this.reopen();
    throw new Error(`What is stored as ${oid} is another object.`);
  }

  async #unverified(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    if (this.#cacheWithoutGit) return readWithoutGit(this.#gitdir, oid, this.#cacheWithoutGit);
    if (!this.#git?.isOpen) this.#git = new CatFile(this.#gitdir);
    return this.#git.read(oid, maxBytes).catch((error: unknown) => {
      if (error instanceof NoGit) this.#cacheWithoutGit = {};
      throw error;
    });
  }
}

/**
 * There is no index and no work tree, so cost does not grow with history. Where `isCopy`, damage is
 * left to the caller, who can clone again, and so what is written need not be flushed.
 */
export function openObjects(gitdir: string, { isCopy = false } = {}): ObjectStore {
  const reader = new Reader(gitdir);

  async function readObject(oid: Oid, maxBytes = MAX_OBJECT_BYTES): Promise<GitObject> {
    try {
      return await reader.read(oid, maxBytes);
    } catch (error) {
      if (isCopy) throw error;
      reader.reopen();
      const fault = error instanceof MissingObject ? await whyMissing(gitdir, oid) : error;
      if (!(fault instanceof DamagedFile)) throw error;
      // Not a `UserError`, which would end a start. Alerts are still taken until it is repaired.
      throw new Error(`${fault.message}. ${cureFor(gitdir, fault)}`, { cause: error });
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
    const path = loosePath(gitdir, oid);
    await mkdir(dirname(path), { recursive: true });
    await writeWhole(path, deflateSync(withHeader(object)), { flush: !isCopy });
    return oid;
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
      reader.reopen();
      return reader.read(oid, MAX_OBJECT_BYTES).then(
        () => false,
        (error: unknown) => error instanceof MissingObject,
      );
    },
  };
}
