import type { Oid } from '../core/api/v1/fields.ts';
import { UserError } from '../core/base/errors.ts';
import type { Time } from '../core/base/time.ts';

export const MODE = { file: '100644', folder: '040000' } as const;

export interface TreeEntry {
  name: string;
  /** As git has it: one of `MODE`, or that of an executable, a symlink or a submodule. */
  mode: string;
  oid: Oid;
}

export interface Commit {
  tree: Oid;
  parents: Oid[];
  message: string;
  author: { name: string; email: string };
  at: Time;
}

/** Limit: Reading a larger file from git is an error. */
export const MAX_BLOB_BYTES = 32 * 1024 * 1024;

/** An object that was left unread. */
export class TooLarge extends UserError {
  constructor(oid: Oid, maxBytes: number) {
    super(
      `Git's object ${oid} is larger than ${Math.floor(maxBytes / 1024)} KiB, so it is not read. To see its path: git log --find-object=${oid} --stat`,
    );
  }
}

/** Git's objects, read-only. An object never changes, so whatever is read may be cached. */
export interface GitObjects {
  /** Past `maxBytes`, or else `MAX_BLOB_BYTES`, it throws `TooLarge` and reads no further. */
  readBlob(oid: Oid, maxBytes?: number): Promise<string>;
  readTree(oid: Oid): Promise<TreeEntry[]>;
  readCommit(oid: Oid): Promise<Commit>;
}

/** A repository on a forge, and a place to build commits for it. There is no work tree. */
export interface Repository extends GitObjects {
  /** The default branch, as a full ref. */
  readonly main: string;
  writeBlob(text: string): Promise<Oid>;
  writeTree(entries: TreeEntry[]): Promise<Oid>;
  writeCommit(commit: Commit): Promise<Oid>;
  /** Where the forge has `ref` now. Its history can be read afterwards. */
  fetch(ref: string): Promise<Oid | undefined>;
  /** Only where others can run `git gc`. What that has removed may still be read from a cache. */
  isPruned?(commit: Oid): Promise<boolean>;
  /**
   * Moves `ref` on the forge, only if it is still at `from`. Throws a `Refusal` when the forge's
   * rules forbid it; after any other error the push may have happened. Where the rules ask for
   * signatures, what lands is the forge's signed copy of `to`, unless it holds records.
   */
  push(ref: string, from: Oid | undefined, to: Oid): Promise<'pushed' | 'moved'>;
}
