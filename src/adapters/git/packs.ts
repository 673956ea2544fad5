import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { TooLarge } from '../../ports/repository.ts';
import { applyDelta, Cursor, sizeAfter } from './delta.ts';
import {
  blaming,
  DamagedFile,
  deflatedAtMost,
  deflatedPast,
  inflated,
  MAX_OBJECT_BYTES,
  verified,
  type StoredObject,
} from './stored.ts';

// isomorphic-git reads a whole packfile, and its whole index, into memory to get one object. This
// reads only the bytes that it needs, so that years of history cost nothing until they are asked for.

interface Pack {
  /** The path of its files, less their endings. */
  name: string;
  index: number;
  data: number;
  /** For each first byte of a hash, how many hashes begin with that byte or a lower one. */
  fanout: Buffer;
  /** Once it has been asked. */
  isIndexSound?: boolean;
}

const TYPES = ['', 'commit', 'tree', 'blob', 'tag'];
const [OFFSET_DELTA, REF_DELTA] = [6, 7];
const HASHES_START = 8 + 256 * 4;

function bytesAt(file: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file, buffer, 0, length, position));
}

/** A binary search of a version 2 index. */
function offsetIn({ index, fanout }: Pack, oid: Buffer): number | undefined {
  const upTo = (byte: number): number => (byte < 0 ? 0 : fanout.readUInt32BE(byte * 4));
  const first = oid.readUInt8(0);
  for (let [low, high] = [upTo(first - 1), upTo(first)]; low < high;) {
    const middle = (low + high) >>> 1;
    const order = oid.compare(bytesAt(index, HASHES_START + middle * 20, 20));
    if (order !== 0) {
      [low, high] = order < 0 ? [low, middle] : [middle + 1, high];
      continue;
    }
    // After the hashes come their checksums, their offsets, and the offsets that need 64 bits.
    const offsets = HASHES_START + upTo(255) * 24;
    const offset = bytesAt(index, offsets + middle * 4, 4).readUInt32BE();
    return offset < 2 ** 31
      ? offset
      : Number(
          bytesAt(index, offsets + upTo(255) * 4 + (offset - 2 ** 31) * 8, 8).readBigUInt64BE(),
        );
  }
  return undefined;
}

/** An index ends with the checksum of all that comes before. */
function isIndexSound({ index }: Pack): boolean {
  const [end, step, hash] = [fstatSync(index).size - 20, 1 << 20, createHash('sha1')];
  for (let at = 0; at < end; at += step) hash.update(bytesAt(index, at, Math.min(step, end - at)));
  return end > 0 && hash.digest().equals(bytesAt(index, end, 20));
}

function damagedIndex(pack: Pack): DamagedFile | undefined {
  pack.isIndexSound ??= isIndexSound(pack);
  return pack.isIndexSound
    ? undefined
    : new DamagedFile(`${pack.name}.idx`, 'is damaged (it fails its checksum)');
}

/** The packs of one repository. `git repack` may replace them at any moment. */
export class Packs {
  readonly #folder: string;
  readonly #bases = new LRUCache<string, StoredObject>({
    maxSize: 8 << 20,
    sizeCalculation: ({ content }) => content.length + 200,
  });
  #packs: Pack[] = [];

  constructor(gitdir: string) {
    this.#folder = join(gitdir, 'objects/pack');
  }

  /** A damaged pack matters only if it has the object, and no other has a sound copy. */
  read(oid: string, maxBytes = MAX_OBJECT_BYTES): StoredObject | undefined {
    const failures = new Map<Pack, unknown>();
    const search = (packs: Pack[]): StoredObject | undefined => {
      for (const pack of packs) {
        let offset: number | undefined;
        try {
          offset = offsetIn(pack, Buffer.from(oid, 'hex'));
          if (offset === undefined) continue;
          const object = this.#objectAt(pack, offset, maxBytes);
          if (!object) throw new TooLarge(oid, maxBytes);
          return verified(oid, object);
        } catch (error) {
          if (error instanceof TooLarge) throw error;
          if (offset !== undefined)
            failures.set(pack, damagedIndex(pack) ?? blaming(`${pack.name}.pack`, error));
        }
      }
      return undefined;
    };
    const object = search(this.#packs) ?? search(this.#rescan());
    if (failures.size === 0) return object;
    this.#forget([...failures.keys()]);
    if (object) return object;
    throw [...failures.values()][0];
  }

  /** Lets go of the packs that have been deleted, which can be read for as long as they are open. */
  refresh(): void {
    this.#rescan();
  }

  /** A pack whose objects cannot even be looked for. */
  unusable(): DamagedFile | undefined {
    this.#rescan();
    for (const pack of this.#packs) {
      const damaged = damagedIndex(pack);
      if (!damaged) continue;
      this.#forget([pack]);
      return damaged;
    }
    const [indexes, packs] = [this.#list('idx'), this.#list('pack')];
    const [lost] = [
      ...indexes.filter((name) => !packs.includes(name)).map((name) => `${name}.pack`),
      ...packs.filter((name) => !indexes.includes(name)).map((name) => `${name}.idx`),
    ];
    return lost === undefined ? undefined : new DamagedFile(lost, 'is missing');
  }

  /** They are opened again when next needed, so a repair takes effect with no restart. */
  #forget(packs: Pack[]): void {
    const open = this.#packs.filter((pack) => packs.includes(pack));
    for (const { index, data } of open) [index, data].forEach((file) => closeSync(file));
    this.#packs = this.#packs.filter((pack) => !packs.includes(pack));
    if (open.length > 0) this.#bases.clear();
  }

  /** Closes the packs that are gone, and returns those that are new. */
  #rescan(): Pack[] {
    const names = this.#list('idx');
    this.#forget(this.#packs.filter(({ name }) => !names.includes(name)));
    const added = names
      .filter((name) => !this.#packs.some((pack) => pack.name === name))
      .flatMap((name) => this.#open(name) ?? []);
    this.#packs.push(...added);
    return added;
  }

  #list(kind: 'idx' | 'pack'): string[] {
    return (unlessGone(() => readdirSync(this.#folder)) ?? []).flatMap((file) => {
      const [, name = '', ending] = /^([^.]+)\.(\w+)$/.exec(file) ?? [];
      return ending === kind ? join(this.#folder, name) : [];
    });
  }

  #open(name: string): Pack | undefined {
    const [index, data] = ['idx', 'pack'].map((kind) =>
      unlessGone(() => openSync(`${name}.${kind}`, 'r')),
    );
    if (index !== undefined && data !== undefined)
      return { name, index, data, fanout: bytesAt(index, 8, 256 * 4) };
    for (const file of [index, data]) if (file !== undefined) closeSync(file);
    return undefined;
  }

  /** Undefined if it is too large, which is found out before any more than `maxBytes` is made. */
  #objectAt(pack: Pack, offset: number, maxBytes: number): StoredObject | undefined {
    const key = `${pack.name} ${offset}`;
    const known = this.#bases.get(key);
    if (known) return known.content.length > maxBytes ? undefined : known;

    const header = new Cursor(bytesAt(pack.data, offset, 40));
    const first = header.byte();
    const [type, size] = [(first >> 4) & 7, (first & 15) + (first & 0x80 ? header.size() * 16 : 0)];
    let baseAt: number | undefined;
    if (type === OFFSET_DELTA) baseAt = offset - header.distance();
    if (type === REF_DELTA) baseAt = offsetIn(pack, header.take(20)) ?? Number.NaN;
    // The pack does not say where the data ends. Its word on the size may be the very damage.
    const length = size > maxBytes ? deflatedPast(maxBytes) : deflatedAtMost(size);
    const data = inflated(
      bytesAt(pack.data, offset + header.position, length),
      Math.min(size, maxBytes),
    );
    if (!data && size > maxBytes) return undefined;
    if (!data) throw new Error('an object is longer than it says');

    let object: StoredObject = { type: TYPES[type] ?? '', content: data };
    if (baseAt !== undefined) {
      const base = sizeAfter(data) <= maxBytes && this.#objectAt(pack, baseAt, MAX_OBJECT_BYTES);
      if (!base) return undefined;
      object = { type: base.type, content: applyDelta(base.content, data) };
    }
    this.#bases.set(key, object);
    return object;
  }
}

function unlessGone<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
