import type { Swap } from '../api/v1/step.ts';
import { isObject, same, type Json } from '../base/json.ts';
import { matches, removable, valueAt, type Path } from '../base/path.ts';
import { sameRef } from '../kinds/objects.ts';
import { refOf } from '../kinds/reference.ts';
import type { Authored, Entry } from './entry.ts';

/** The fields by which Kubernetes' lists tell their items apart. A path can pick one only by a text. */
const LIST_KEYS = ['name', 'mountPath', 'key', 'type', 'host', 'path', 'topologyKey', 'ip'];

/** Each of their keys is a setting of its own, even the first to come and the last to go. */
const MAPS = ['labels', 'annotations', 'data', 'binaryData'];

export const REPLICAS: Path = ['spec', 'replicas'];

/** An item that is put back goes to the end, so only lists of the same items in the same order have one. */
function sharedKey(before: Json[], after: Json[]): string | undefined {
  return LIST_KEYS.find((key) => {
    const [was, is] = [before, after].map((list) => list.map((item) => valueAt(item, [key])));
    const texts = new Set(was?.filter((value) => typeof value === 'string'));
    return texts.size === before.length && same(was, is);
  });
}

function differences(before: Json, after: Json, path: Path): Swap[] {
  if (same(before, after)) return [];
  const under = (segment: Path[number]): Swap[] =>
    differences(valueAt(before, [segment]), valueAt(after, [segment]), [...path, segment]);
  if (isObject(before) && isObject(after))
    return Object.keys({ ...before, ...after }).flatMap(under);

  if (Array.isArray(before) && Array.isArray(after)) {
    const key = sharedKey(before, after);
    if (key) return before.flatMap((item) => under({ [key]: valueAt(item, [key]) as string }));
  }
  const only = before === null ? after : after === null ? before : undefined;
  const keys = isObject(only) && MAPS.some((map) => map === path.at(-1)) ? Object.keys(only) : [];
  if (keys.length === 0) return [{ path, before, after }];
  return keys.flatMap((key) => ({
    path: [...path, key],
    before: valueAt(before, [key]),
    after: valueAt(after, [key]),
    creates: 1,
  }));
}

/** The edits that turn one state of an object into another. `null` is no object. No two of them overlap. */
export function editsBetween(before: Authored | null, after: Authored | null): Swap[] {
  return differences(before, after, []);
}

/** The edits that undo these. */
export function swapEdits(edits: Swap[]): Swap[] {
  return edits.map((edit) => ({ ...edit, before: edit.after, after: edit.before })).reverse();
}

function withValue(parent: Json, [segment, ...rest]: Path, value: Json): Json {
  if (segment === undefined) return value;
  const child = withValue(valueAt(parent, [segment]), rest, value);
  if (typeof segment !== 'string')
    return (Array.isArray(parent) ? parent : [])
      .map((item) => (matches(item, segment) ? child : item))
      .filter((item) => child !== null || item !== null);
  const copy = { ...(isObject(parent) ? parent : {}), [segment]: child };
  if (child === null) Reflect.deleteProperty(copy, segment);
  return copy;
}

/** A copy without what is at `path`, and without those of its `parents` that hold nothing else. */
export function without(object: Json, path: Path, parents = 0): Json {
  if (valueAt(object, path) === null) return object;
  return withValue(object, removable(object, path, parents), null);
}

/** A copy with each edit's `after`, whatever was there. */
export function applyEdits(object: Authored | null, edits: Swap[]): Authored | null {
  return edits.reduce<Json>(
    (state, { path, after, creates }) =>
      after === null ? without(state, path, creates) : withValue(state, path, after),
    object,
  ) as Authored | null;
}

/** An autoscaler's counts make no entries, so a count need not be as the last entry left it. */
function isAsLeft(object: Authored | null, { path, after }: Swap): boolean {
  if (path.length > 0 && object === null) return false;
  if (same(path, REPLICAS)) return true;
  const uncounted = (value: Json): Json => (path.length === 0 ? without(value, REPLICAS) : value);
  return same(uncounted(valueAt(object, path)), uncounted(after));
}

/**
 * The entry's object just before it: `null` if there was none, and `undefined` if the journal has
 * missed a change since. `entries` and `objects` are a reader's, and reach back as far as the entry.
 */
export function stateBefore(
  entry: Entry,
  entries: Entry[],
  objects: Authored[],
): Authored | null | undefined {
  const own = entries.filter(({ target }) => sameRef(target, entry.target));
  const index = own.findIndex(({ id }) => id === entry.id);
  if (index < 0) return undefined;
  let state = objects.find((object) => sameRef(refOf(object), entry.target)) ?? null;
  for (const { edits } of own.slice(index).reverse()) {
    if (!edits.every((edit) => isAsLeft(state, edit))) return undefined;
    state = applyEdits(state, swapEdits(edits));
  }
  return state;
}
