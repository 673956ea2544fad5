import type { Oid } from '../../src/core/api/v1/fields.ts';
import { digest } from '../../src/core/base/json.ts';
import { SECOND } from '../../src/core/base/time.ts';
import { MAX_BLOB_BYTES, TooLarge, type Repository } from '../../src/ports/repository.ts';

/** For simulations, where a commit on disk would cost more than everything else. Its hashes are not git's. */
export function memoryRepository(): Repository {
  const objects = new Map<Oid, unknown>();
  const refs = new Map<string, Oid>();

  function write(type: string, value: unknown): Promise<Oid> {
    const oid = digest([type, value], 40);
    objects.set(oid, value);
    return Promise.resolve(oid);
  }

  function read<T>(oid: Oid): Promise<T> {
    return objects.has(oid)
      ? Promise.resolve(objects.get(oid) as T)
      : Promise.reject(new Error(`There is no object ${oid}.`));
  }

  return {
    main: 'refs/heads/main',
    async readBlob(oid, maxBytes = MAX_BLOB_BYTES) {
      const text = await read<string>(oid);
      if (Buffer.byteLength(text) > maxBytes) throw new TooLarge(oid, maxBytes);
      return text;
    },
    readTree: read,
    readCommit: read,
    writeBlob: (text) => write('blob', text),
    writeTree: (entries) =>
      write(
        'tree',
        entries.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
      ),
    writeCommit: (commit) => write('commit', { ...commit, at: commit.at - (commit.at % SECOND) }),
    fetch: (ref) => Promise.resolve(refs.get(ref)),
    push(ref, from, to) {
      if (refs.get(ref) !== from) return Promise.resolve('moved');
      refs.set(ref, to);
      return Promise.resolve('pushed');
    },
  };
}
