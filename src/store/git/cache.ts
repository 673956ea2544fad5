import { LRUCache } from 'lru-cache';
import { oncePerObject } from '../../core/base/once.ts';
import type { Commit, GitObjects, TreeEntry } from '../../ports/repository.ts';

export type Memo<T> = (key: string, compute: () => Promise<T>) => Promise<T>;

/**
 * For what is computed from content that never changes. A failure is not remembered. It keeps `max`
 * values, or with `sizeOf`, values of that total size.
 */
export function memo<T>(max: number, sizeOf?: (value: T) => number): Memo<T> {
  const cache = new LRUCache<string, Promise<T>>({ maxSize: max });
  return (key, compute) => {
    const known = cache.get(key);
    if (known) return known;
    const computing = compute();
    cache.set(key, computing, { size: 1 });
    computing.then(
      // The cache takes a new size only with a new value.
      (value) => sizeOf && cache.set(key, Promise.resolve(value), { size: sizeOf(value) }),
      () => cache.delete(key),
    );
    return computing;
  };
}

/** Computes one value, at the first call. A failure is not remembered. */
export function lazy<T>(compute: () => Promise<T>): () => Promise<T> {
  let value: Promise<T> | undefined;
  return () =>
    (value ??= compute().catch((error: unknown) => {
      value = undefined;
      throw error;
    }));
}

/**
 * A cache for each repository. A hit resolves sooner than a miss, so one cache for the whole process
 * would let an earlier simulation change the order of work in the next.
 */
export function perRepository<T>(make: () => T): (git: GitObjects) => T {
  return oncePerObject(make);
}

export function memoFor<T>(max: number): (git: GitObjects) => Memo<T> {
  return perRepository(() => memo<T>(max));
}

const MIB = 1024 * 1024;
/** About what one small object takes in memory. */
const OVERHEAD = 300;

/** Bounded by size, since a busy day's folder is a thousand times as large as an incident's. */
export function cachedObjects(git: GitObjects): GitObjects {
  const blobs = memo<string>(8 * MIB, ({ length }) => OVERHEAD + length);
  const trees = memo<TreeEntry[]>(24 * MIB, ({ length }) => OVERHEAD * (1 + length));
  const commits = memo<Commit>(MIB, ({ message }) => OVERHEAD + message.length);
  return {
    readBlob: (oid, maxBytes) =>
      blobs(`${oid} ${maxBytes ?? ''}`, () => git.readBlob(oid, maxBytes)),
    readTree: (oid) => trees(oid, () => git.readTree(oid)),
    readCommit: (oid) => commits(oid, () => git.readCommit(oid)),
  };
}
