import { diffArrays } from 'diff';
import { stringify } from 'safe-stable-stringify';
import { isObject, same, type Json } from '../../base/json.ts';
import { unique } from '../../base/lists.ts';
import type { Path, Segment } from '../../base/path.ts';
import { count } from '../../base/text.ts';
import { documentsIn, TextError } from '../../edit/yaml-text.ts';

/** One side of a difference, with what is around it, since that can make it a secret. */
export interface Side {
  value: Json;
  /** The item before it in its list. */
  follows?: string[];
  /** The text that it is a line of. */
  lineOf?: string;
  /** Stands for a text that is not shown. */
  summary?: string;
}

/** The smallest part of an edit that a person would name. Its values are raw. */
export interface Difference {
  path: Path;
  before: Side;
  after: Side;
}

/** Whether a part of a difference's path is the number of a line or of an item, and no name. */
export function isPosition(segment: Segment): boolean {
  return typeof segment === 'object' && ('line' in segment || 'item' in segment);
}

const ABSENT: Side = { value: null };

/** Limit: A text in a ConfigMap that is longer than this is only said to have changed. */
const MAX_COMPARED = 128 * 1024;
/** YAML is slow to read, so more of it than this is compared by line. */
const MAX_YAML = 32 * 1024;
const MAX_DEPTH = 40;
/** Aligning takes time in proportion to the square of this. Past it, items are paired by position. */
const MAX_EDIT_LENGTH = 400;

/** The indexes of the items that differ, each paired with the one that took its place. */
function unaligned(before: string[], after: string[]): [number?, number?][] {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDIT_LENGTH }) ?? [
    { removed: true, added: false, count: before.length },
    { removed: false, added: true, count: after.length },
  ];
  const pairs: [number?, number?][] = [];
  let [old, next, open] = [0, 0, 0];
  for (const { added, removed, count: length } of parts) {
    for (let step = 0; step < length; step++) {
      if (removed) pairs.push([old++]);
      else if (added) pairs[open] = [pairs[open++]?.[0], next++];
      else [old, next, open] = [old + 1, next + 1, pairs.length];
    }
  }
  return pairs;
}

/** What tells a list's items apart, in order of preference. */
const IDENTITIES = ['name', 'mountPath', 'containerPort', 'port', 'key', 'type', 'host', 'path'];

function byIdentity(items: Json[], key: string): Map<string, Json> | undefined {
  const pairs = items.flatMap((item) => {
    const id = isObject(item) ? item[key] : undefined;
    return typeof id === 'string' || typeof id === 'number' ? [[String(id), item] as const] : [];
  });
  const found = new Map(pairs);
  return found.size === items.length ? found : undefined;
}

function inLists(before: Json[], after: Json[], path: Path): Difference[] {
  for (const key of IDENTITIES) {
    const [old, next] = [byIdentity(before, key), byIdentity(after, key)];
    if (!old || !next) continue;
    const found = unique([...old.keys(), ...next.keys()]).flatMap((id) =>
      differences(old.get(id) ?? null, next.get(id) ?? null, [...path, { [key]: id }]),
    );
    const order = (items: Map<string, Json>): Side => ({ value: [...items.keys()].join(', ') });
    return found.length > 0 ? found : [{ path, before: order(old), after: order(next) }];
  }
  const texts = (items: Json[]): string[] => items.map((item) => stringify(item));
  const sideOf = (items: Json[], at?: number): Side => {
    if (at === undefined) return ABSENT;
    const previous = items[at - 1];
    return { value: items[at] ?? null, follows: typeof previous === 'string' ? [previous] : [] };
  };
  return unaligned(texts(before), texts(after)).flatMap(([old, next]) =>
    between(sideOf(before, old), sideOf(after, next), [...path, { item: String(next ?? old) }]),
  );
}

function inObjects(
  before: Record<string, Json>,
  after: Record<string, Json>,
  path: Path,
): Difference[] {
  const own = (object: Record<string, Json>, key: string): Json =>
    Object.hasOwn(object, key) ? (object[key] ?? null) : null;
  const selector = typeof path.at(-1) === 'object' ? (path.at(-1) as object) : {};
  const keys = unique([...Object.keys(before), ...Object.keys(after)]);
  // The name of an item that came or went is already in the path.
  const others = keys.filter(
    (key) => !Object.hasOwn(selector, key) || (key in before && key in after),
  );
  return (others.length > 0 ? others : keys).flatMap((key) => {
    const name = own(after, 'name') ?? own(before, 'name');
    const isUnnamed = key === 'value' && typeof name === 'string' && !('name' in selector);
    const names = isUnnamed
      ? unique([own(before, 'name'), name]).filter((each) => each !== null)
      : [];
    const beside = names.map((each) => ({ name: typeof each === 'string' ? each : '' }));
    return differences(own(before, key), own(after, key), [...path, ...beside, key]);
  });
}

/** `key=value` lines, as in Java's properties, an `.env` file or an INI file. */
function propertiesIn(text: string): Json | undefined {
  const found = new Map<string, string>();
  let section = '';
  for (const line of text.split('\n').map((each) => each.trim())) {
    if (/^(?:[#;!]|$)/.test(line)) continue;
    const [, heading, key, value = ''] = /^\[([\w. -]+)\]$|^([\w.-]+)[ \t]*=(.*)$/.exec(line) ?? [];
    if (heading !== undefined) section = `${heading}.`;
    else if (key === undefined || line.endsWith('\\') || found.has(section + key)) return undefined;
    else found.set(section + key, value.trim());
  }
  return Object.fromEntries(found);
}

/** Nothing for a text that is not well formed, since then its lines show what is wrong. */
function structureOf(text: string): Json | undefined {
  try {
    if (/^\s*[{[]\s*["{[\]}\d]/.test(text)) return JSON.parse(text) as Json;
    if (!text.includes('\n')) return undefined;
    const properties = propertiesIn(text);
    if (properties) return properties;
    const [only, ...more] = text.length > MAX_YAML ? [] : documentsIn(text);
    const isYaml = isObject(only)
      ? Object.keys(only).every((key) => /^[\w./-]+$/.test(key))
      : Array.isArray(only);
    return isYaml && more.length === 0 ? only : undefined;
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof TextError) return undefined;
    throw error;
  }
}

function isWithin(depth: number, value: Json): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((item) => isWithin(depth - 1, item));
}

function inTexts(
  [before, oldSide]: [string, Side],
  [after, nextSide]: [string, Side],
  path: Path,
): Difference[] | undefined {
  if (Math.max(before.length, after.length) > MAX_COMPARED) return undefined;
  // An argument can be a secret for its flag, which its keys would not show.
  const isArgument = path[0] !== 'data' && (oldSide.follows ?? nextSide.follows) !== undefined;
  const [old, next] = isArgument ? [] : [structureOf(before), structureOf(after)];
  if (old && next && isWithin(MAX_DEPTH, [old, next]) && !same(old, next))
    return differences(old, next, path);
  if (!before.includes('\n') && !after.includes('\n')) return undefined;
  const [oldLines, nextLines] = [before.split('\n'), after.split('\n')];
  const sideOf = (lines: string[], lineOf: string, { follows }: Side, at?: number): Side =>
    at === undefined ? ABSENT : { value: lines[at] ?? '', lineOf, follows };
  return unaligned(oldLines, nextLines)
    .map(([from, to]) => ({
      path: [...path, { line: `line ${(to ?? from ?? 0) + 1}` }],
      before: sideOf(oldLines, before, oldSide, from),
      after: sideOf(nextLines, after, nextSide, to),
    }))
    .filter((line) => line.before.value !== line.after.value);
}

function summarised(side: Side): Side {
  const { value } = side;
  if (value === null || typeof value !== 'string') return side;
  const lines = value.trimEnd().split('\n').length;
  if (lines === 1 && value.length <= MAX_COMPARED) return side;
  return { value, summary: `a text of ${count(lines, 'line')}` };
}

function between(before: Side, after: Side, path: Path): Difference[] {
  const [old, next] = [before.value, after.value];
  if (same(old, next)) return [];
  const whole = [{ path, before: summarised(before), after: summarised(after) }];
  if (typeof old === 'string' && typeof next === 'string')
    return inTexts([old, before], [next, after], path) ?? whole;
  const holders = [old, next].filter((value) => typeof value === 'object' && value !== null);
  if (holders.every((holder) => Object.keys(holder).length === 0)) return whole;
  const [lists, objects] = [
    [old ?? [], next ?? []],
    [old ?? {}, next ?? {}],
  ] as const;
  if (Array.isArray(lists[0]) && Array.isArray(lists[1])) return inLists(lists[0], lists[1], path);
  if (isObject(objects[0]) && isObject(objects[1])) return inObjects(objects[0], objects[1], path);
  // One kind of value took the place of another.
  return [...between(before, ABSENT, path), ...between(ABSENT, after, path)];
}

/** Lists are compared by item, and texts by key or by line. `null` stands for an absent value. */
export function differences(before: Json, after: Json, path: Path): Difference[] {
  return between({ value: before }, { value: after }, path);
}
