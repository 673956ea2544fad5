import { LRUCache } from 'lru-cache';
import type { Oid } from '../../core/api/v1/fields.ts';
import type { GitObjects } from '../../ports/repository.ts';

export type Memo<T> = (key: string, compute: () => Promise<T>) => Promise<T>;

/** For what is computed from content that never changes. A failure is not remembered. */
export function memo<T>(max: number): Memo<T> {
  const cache = new LRUCache<string, Promise<T>>({ max });
  return (key, compute) => {
    let value = cache.get(key);
    if (!value) {
      value = compute();
      cache.set(key, value);
      value.catch(() => cache.delete(key));
    }
    return value;
  };
}

/**
 * A memo for each repository. A hit resolves sooner than a miss, so one memo for the whole process
 * would let an earlier simulation change the order of work in the next.
 */
export function memoFor<T>(max: number): (git: GitObjects) => Memo<T> {
  const memos = new WeakMap<GitObjects, Memo<T>>();
  return (git) => {
    const found = memos.get(git) ?? memo<T>(max);
    memos.set(git, found);
    return found;
  };
}

const MIB = 1024 * 1024;
/** About what one small object takes in memory. */
const OVERHEAD = 300;

/** Bounded by size, since a busy day's folder is a thousand times as large as an incident's. */
function memoised<T>(
  maxSize: number,
  sizeOf: (value: T) => number,
  read: (oid: Oid, maxBytes?: number) => Promise<T>,
): typeof read {
  const cache = new LRUCache<string, Promise<T>>({ maxSize });
  return (oid, maxBytes) => {
    const key = maxBytes === undefined ? oid : `${oid} ${maxBytes}`;
    const known = cache.get(key);
    if (known) return known;
    const reading = read(oid, maxBytes);
    cache.set(key, reading, { size: OVERHEAD });
    reading.then(
      (value) => cache.set(key, Promise.resolve(value), { size: OVERHEAD + sizeOf(value) }),
      () => cache.delete(key),
    );
    return reading;
  };
}

export function cachedObjects(git: GitObjects): GitObjects {
  return {
    readBlob: memoised(
      8 * MIB,
      ({ length }) => length,
      (oid, maxBytes) => git.readBlob(oid, maxBytes),
    ),
    readTree: memoised(
      24 * MIB,
      ({ length }) => length * OVERHEAD,
      (oid) => git.readTree(oid),
    ),
    readCommit: memoised(
      MIB,
      ({ message }) => message.length,
      (oid) => git.readCommit(oid),
    ),
  };
}
