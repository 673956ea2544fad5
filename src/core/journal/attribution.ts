import type { Swap } from '../api/v1/step.ts';
import { isObject } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { toTime, type Time } from '../base/time.ts';
import type { Metadata } from '../kinds/objects.ts';

/** One manager's part of `managedFields`. */
export interface Writer {
  key: string;
  manager: string;
  subresource?: string;
  /** The second in which it last set a field. A write through `scale` has none. */
  time?: Time;
  fields: unknown;
}

/** When each manager had last written, by its key. */
export type WriteTimes = Record<string, Time>;

type Managed = NonNullable<Metadata['managedFields']>[number] & {
  operation?: string;
  subresource?: string;
};

export function writersOf(metadata: Metadata): Writer[] {
  return ((metadata.managedFields ?? []) as Managed[])
    .filter(({ subresource }) => subresource !== 'status')
    .map(({ manager = '', operation = '', subresource, time = '', fieldsV1 }) => ({
      key: `${manager}/${operation}`,
      manager,
      subresource,
      time: toTime(time) || undefined,
      fields: fieldsV1,
    }));
}

export function writeTimes(writers: Writer[]): WriteTimes {
  return Object.fromEntries(writers.flatMap(({ key, time }) => (time ? [[key, time]] : [])));
}

export function wroteSince(writers: Writer[], before: WriteTimes): Writer[] {
  return writers.filter(({ key, time }) => time !== undefined && time !== before[key]);
}

function picks(field: string, segment: Path[number]): boolean {
  if (typeof segment === 'string') return field === `f:${segment}`;
  if (!field.startsWith('k:')) return false;
  // The server may key a list by other fields than a path does, as it does ports by their number.
  const key = JSON.parse(field.slice(2)) as Record<string, unknown>;
  return Object.entries(segment).every(([name, value]) => (key[name] ?? value) === value);
}

/** Whether it manages the field, something in it, or a value that holds it and is set as a whole. */
export function manages(fields: unknown, [segment, ...rest]: Path): boolean {
  if (!isObject(fields)) return false;
  if (segment === undefined) return true;
  return Object.entries(fields).some(
    ([field, inner]) =>
      picks(field, segment) && (Object.keys(inner ?? {}).length === 0 || manages(inner, rest)),
  );
}

/**
 * Who may have made these edits. A write takes the fields that it sets from their last manager. One
 * that only removes fields leaves no trace, unless it is an `apply`, which moves its manager's time.
 */
export function authorsOf(
  edits: Swap[],
  writers: Writer[],
  before: WriteTimes,
  isOneWrite: boolean,
): Writer[] {
  const fresh = wroteSince(writers, before);
  if (isOneWrite && fresh.length === 1) return fresh;
  const authors = edits.map(({ path, after }) => {
    const managers = after === null ? [] : writers.filter(({ fields }) => manages(fields, path));
    const recent = managers.filter((writer) => fresh.includes(writer));
    if (recent.length > 0) return recent;
    // What is left of a list or a map says nothing of who removed a part of it.
    return typeof after === 'object' ? [] : managers;
  });
  return isOneWrite || authors.every(({ length }) => length > 0)
    ? [...new Set(authors.flat())]
    : [];
}
