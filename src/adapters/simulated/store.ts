import { digest, same } from '../../core/base/json.ts';
import { toInstant, type Time } from '../../core/base/time.ts';
import type { ObjectOf } from '../../core/kinds/kinds.ts';
import {
  describeRef,
  type KubeObject,
  type Metadata,
  type ObjectRef,
} from '../../core/kinds/objects.ts';

/** An object before the server has given it an identity. It may hold fields that no type names. */
export type Draft<K extends string> = Omit<ObjectOf<K>, 'metadata'> & {
  metadata: Partial<Metadata> & Pick<Metadata, 'name' | 'namespace'>;
};

/** One version of an object, which nobody may change. */
export interface Stored {
  kind: string;
  object: KubeObject;
  deleted: boolean;
}

/** The API server keeps whole seconds. */
export function timestamp(time: Time): string {
  return toInstant(time).replace(/\.\d+Z$/, 'Z');
}

/** Copies plain data as the wire does, so `undefined` properties go too, and faster than through JSON. */
export function copy<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => copy(item ?? null)) as T;
  if (Object.hasOwn(value, '__proto__')) return JSON.parse(JSON.stringify(value)) as T;
  const copied = {} as T;
  for (const key in value) if (value[key] !== undefined) copied[key] = copy(value[key]);
  return copied;
}

/** Holds objects, and gives them identities and versions. Only copies go in or out. */
export class ObjectStore {
  readonly #objects = new Map<string, { metadata: Metadata }>();
  #version = 1000;
  /** Is told of every change as it is stored, and must not write. */
  onChange?: (change: Stored) => void;

  get version(): string {
    return String(this.#version);
  }

  get<K extends string>(ref: ObjectRef<K>): ObjectOf<K> | undefined {
    const object = this.#objects.get(describeRef(ref));
    return object && (copy(object) as ObjectOf<K>);
  }

  has(ref: ObjectRef): boolean {
    return this.#objects.has(describeRef(ref));
  }

  list<K extends string>(
    kind: K,
    namespace: string,
    keep: (object: KubeObject) => boolean = () => true,
  ): ObjectOf<K>[] {
    // With no namespace, this is the start of every key of that kind.
    const prefix = describeRef({ kind, namespace, name: '' });
    const keys: string[] = [];
    for (const [key, object] of this.#objects)
      if (key.startsWith(prefix) && keep(object)) keys.push(key);
    return keys.sort().map((key) => copy(this.#objects.get(key)) as ObjectOf<K>);
  }

  /** As on a real server, a write that changes nothing keeps the version. */
  save<K extends string>(kind: K, draft: Draft<K>, time: Time): ObjectOf<K> {
    const key = describeRef({ ...draft.metadata, kind });
    const existing = this.#objects.get(key);
    const metadata: Metadata = {
      uid: existing?.metadata.uid ?? uid(key, this.#version),
      creationTimestamp: existing?.metadata.creationTimestamp ?? timestamp(time),
      ...draft.metadata,
      resourceVersion: existing?.metadata.resourceVersion ?? '',
    };
    const object = copy({ ...draft, metadata }) as ObjectOf<K>;
    if (!same(object, existing)) {
      object.metadata.resourceVersion = String(++this.#version);
      this.#objects.set(key, object);
      this.onChange?.({ kind, object, deleted: false });
    }
    return copy(object);
  }

  delete(ref: ObjectRef): void {
    const last = this.#objects.get(describeRef(ref));
    if (!last) return;
    this.#objects.delete(describeRef(ref));
    const metadata = { ...last.metadata, resourceVersion: String(++this.#version) };
    this.onChange?.({ kind: ref.kind, object: { ...last, metadata }, deleted: true });
  }
}

function uid(key: string, version: number): string {
  return digest([key, version], 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
