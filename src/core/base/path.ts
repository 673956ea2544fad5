import { isObject, type Json } from './json.ts';

/** A key, or the item of a list that has these fields. Never an index: lists get reordered. */
export type Segment = string | Record<string, string>;
export type Path = Segment[];

export function describePath(path: Path): string {
  return path
    .map((segment) => (typeof segment === 'string' ? `.${segment}` : `[${segment.name ?? '…'}]`))
    .join('')
    .replace(/^\./, '');
}

export function matches(item: unknown, fields: Record<string, string>): boolean {
  return isObject(item) && Object.entries(fields).every(([key, value]) => item[key] === value);
}

function keyIn(parent: unknown, segment: Segment): string | undefined {
  if (typeof segment === 'string')
    return isObject(parent) && Object.hasOwn(parent, segment) ? segment : undefined;
  const index = Array.isArray(parent) ? parent.findIndex((item) => matches(item, segment)) : -1;
  return index < 0 ? undefined : String(index);
}

/** Follows the path as far as it exists. */
function follow(object: unknown, path: Path): { keys: string[]; value: unknown } {
  const keys: string[] = [];
  let value = object;
  for (const segment of path) {
    const key = keyIn(value, segment);
    if (key === undefined) break;
    keys.push(key);
    value = (value as Record<string, unknown>)[key];
  }
  return { keys, value };
}

export function valueAt(object: unknown, path: Path): Json {
  const { keys, value } = follow(object, path);
  return keys.length === path.length ? (value as Json) : null;
}

/** How many of the containers on the way to `path` are not there yet. */
export function missingParents(object: unknown, path: Path): number {
  return Math.max(0, path.length - 1 - follow(object, path).keys.length);
}

/** The container that holds `value` at `path` and nothing else. */
export function nest(path: Path, value: Json): Json {
  const [segment, ...rest] = path;
  if (segment === undefined) return value;
  return typeof segment === 'string'
    ? { [segment]: nest(rest, value) }
    : [{ ...segment, ...(nest(rest, value) as Record<string, Json>) }];
}

/** What to remove to take `path` away: it, and those of `created` parents that hold nothing else. */
export function removable(object: unknown, path: Path, created: number): Path {
  let end = path.length;
  while (end > Math.max(1, path.length - created)) {
    const parent = valueAt(object, path.slice(0, end - 1));
    const [selector, child] = [path[end - 2], path[end - 1]];
    const others = Array.isArray(parent)
      ? parent.length - 1
      : Object.keys(parent ?? {}).filter(
          (key) => key !== child && !(typeof selector === 'object' && key in selector),
        ).length;
    if (others > 0) break;
    end--;
  }
  return path.slice(0, end);
}

function pointer(keys: string[]): string {
  return keys.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/**
 * The patch that leaves `value` at `path`, creating what is missing on the way. Its indexes hold
 * only for this version of the object, which every write tests.
 */
export function operationsToSet(
  object: unknown,
  path: Path,
  value: Json,
  created = 0,
): PatchOperation[] {
  const { keys } = follow(object, path);
  const [missing, ...rest] = path.slice(keys.length);
  if (value === null)
    return missing === undefined
      ? [{ op: 'remove', path: pointer(follow(object, removable(object, path, created)).keys) }]
      : [];
  if (missing === undefined) return [{ op: 'replace', path: pointer(keys), value }];
  const nested = nest(rest, value);
  if (typeof missing === 'string')
    return [{ op: 'add', path: pointer([...keys, missing]), value: nested }];
  const item = { ...missing, ...(nested as Record<string, Json>) };
  return [{ op: 'add', path: pointer([...keys, '-']), value: item }];
}

/** The part of RFC 6902 that edits need. */
export type PatchOperation =
  { op: 'add' | 'replace'; path: string; value: Json } | { op: 'remove'; path: string };
