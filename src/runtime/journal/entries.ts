import type { Time } from '../../core/base/time.ts';
import { surplusOfAll, surplusOfObject, type Bounds } from '../../core/journal/bounds.ts';
import type { Trimmed } from '../../core/journal/coverage.ts';
import type { Entry } from '../../core/journal/entry.ts';
import { describeRef, type ObjectRef } from '../../core/kinds/objects.ts';
import { pack, type Packed } from './packed.ts';

export interface KeptEntry extends ObjectRef {
  at: Time;
  size: number;
  packed: Packed<Entry>;
}

/** About what the rest of a `KeptEntry` takes in memory. */
const OVERHEAD = 300;

export function keep(entry: Entry): KeptEntry {
  const { kind, namespace, name } = entry.target;
  const packed = pack(entry);
  return { kind, namespace, name, at: entry.at, size: packed.length + OVERHEAD, packed };
}

/** The journal's entries, within its bounds. An object loses only its oldest, so the rest lead back from its present state. */
export class Entries {
  readonly trimmed = new Map<string, Trimmed>();
  /** In the order that they were seen. */
  readonly all = new Set<KeptEntry>();
  readonly #byObject = new Map<string, KeptEntry[]>();
  readonly #bounds: Bounds;
  #bytes = 0;

  constructor(bounds: Bounds) {
    this.#bounds = bounds;
  }

  latestOf(ref: ObjectRef): KeptEntry | undefined {
    return this.#byObject.get(describeRef(ref))?.at(-1);
  }

  add(entry: KeptEntry): void {
    const own = [...(this.#byObject.get(describeRef(entry)) ?? []), entry];
    this.#byObject.set(describeRef(entry), own);
    this.all.add(entry);
    this.#bytes += entry.size;
    for (const old of own.slice(0, surplusOfObject(own, this.#bounds))) this.#trim(old, old.name);
    if (this.#bytes <= this.#bounds.bytes) return;
    // With room to spare, so that this is seldom done.
    for (const old of surplusOfAll([...this.all], this.#bounds.bytes * 0.9)) this.#trim(old);
  }

  noteTrimmed(trimmed: Trimmed): void {
    const key = describeRef({ ...trimmed, name: trimmed.name ?? '' });
    if (trimmed.since > (this.trimmed.get(key)?.since ?? 0)) this.trimmed.set(key, trimmed);
  }

  expire(before: Time): void {
    for (const entry of this.all) if (entry.at < before) this.#remove(entry);
    for (const [key, { since }] of this.trimmed) if (since < before) this.trimmed.delete(key);
  }

  #trim(entry: KeptEntry, name?: string): void {
    this.#remove(entry);
    this.noteTrimmed({ kind: entry.kind, namespace: entry.namespace, name, since: entry.at + 1 });
  }

  #remove(entry: KeptEntry): void {
    const key = describeRef(entry);
    const rest = this.#byObject.get(key)?.filter((other) => other !== entry) ?? [];
    if (rest.length > 0) this.#byObject.set(key, rest);
    else this.#byObject.delete(key);
    this.all.delete(entry);
    this.#bytes -= entry.size;
  }
}
