import type { Time } from '../base/time.ts';
import type { ObjectRef } from '../kinds/objects.ts';
import type { Authored, Entry } from './entry.ts';

/** What the journal cannot vouch for. */
export interface Coverage {
  /** It knows of no change before this. Left out, it has not yet seen the cluster. */
  since?: Time;
  /** Set when it is read from the disk of another process: it knows of no change after this. */
  until?: Time;
  /** The kinds, and the objects, of which it has every entry only from a later time than `since`. */
  partial?: { kind: string; name?: string; since: Time }[];
  /** The kinds that it cannot see, as for want of a permission. */
  blind: { kind: string; reason: string }[];
}

/** A namespace's answers include the objects that are in none. `EVERY_NAMESPACE` asks for all. */
export interface JournalReader {
  /** Oldest first. */
  entries(namespace: string, since: Time): Promise<Entry[]>;
  /** As they were last seen. Each is unpacked, so ask for no more namespaces and `kinds` than are needed. */
  objects(namespace: string, kinds?: readonly string[]): Promise<Authored[]>;
  /** Which objects there are, at no cost in unpacking. */
  refs(namespace: string, kinds: readonly string[]): Promise<ObjectRef[]>;
  coverage(namespace: string): Promise<Coverage>;
  /** A keyed hash, which stands in a record for a value that must stay out of it. */
  hash(value: string): string;
}
