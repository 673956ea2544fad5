import type { Swap } from '../../api/v1/step.ts';
import { isObject, same, type Json } from '../../base/json.ts';
import { unique } from '../../base/lists.ts';
import { describePath, valueAt, type Path } from '../../base/path.ts';
import { documentsIn, readText, setText, TextError } from '../../edit/yaml-text.ts';
import type { Authored } from '../../journal/entry.ts';
import { applyEdits, editsBetween } from '../../journal/swaps.ts';
import { definitionOf } from '../../kinds/kinds.ts';
import { RESTARTED_AT } from '../../kinds/pod-template.ts';

/** A value just before the blamed change, just after it, and now. */
export type Versions<T = Json> = [before: T, after: T, now: T];

/** Each key of these is a setting of its own. So is each at the top of an object, or of its `spec`. */
const INDEPENDENT = ['metadata.labels', 'metadata.annotations', 'spec.hard'];

function isScalar(value: Json): boolean {
  return value !== null && typeof value !== 'object';
}

/** A field that tells the items apart in each version, and by which the changed ones are still found. */
function identityOf(lists: Versions<Json[]>): string | undefined {
  const fields = lists.flat().flatMap((item) => (isObject(item) ? Object.keys(item) : []));
  return unique(['name', ...fields]).find((field) => {
    const all = lists.map((list) => list.map((item) => JSON.stringify(valueAt(item, [field]))));
    const [, after = [], now = []] = all;
    return (
      all.every((ids) => new Set(ids).size === ids.length && !ids.includes('null')) &&
      after.every((id) => now.includes(id))
    );
  });
}

function rewindList(lists: Versions<Json[]>, path: Path): Json {
  const [before, after, now] = lists;
  const field = identityOf(lists);
  if (field === undefined) return before;
  const idOf = (item: Json): string => JSON.stringify(valueAt(item, [field]));
  // The order may matter, so what was there before keeps its own, and later items follow.
  const items = unique([...before, ...now].map(idOf)).map((id) => {
    const find = (list: Json[]): Json => list.find((item) => idOf(item) === id) ?? null;
    return rewindValue([find(before), find(after), find(now)], [...path, { [field]: id }]);
  });
  return items.filter((item) => item !== null);
}

/**
 * What the blamed change touched goes back, together with the values beside it, which an attempt to
 * mend it may have changed since: the rest of a selector, or of a port. All else stays as it is now.
 */
function rewindValue(versions: Versions, path: Path): Json {
  const [before, after, now] = versions;
  if (same(before, after)) return now;
  if (same(after, now)) return before;
  if (versions.every((each) => Array.isArray(each)))
    return rewindList(versions as Versions<Json[]>, path);
  if (!versions.every((each) => each === null || isObject(each))) return before;

  const under = (key: string): Versions => versions.map((each) => valueAt(each, [key])) as Versions;
  const keys = unique(versions.flatMap((each) => Object.keys(each ?? {})));
  const isSetting = ([was, is]: Versions): boolean => !same(was, is) && [was, is].some(isScalar);
  const isIndependent = path.length < 2 || INDEPENDENT.includes(describePath(path));
  if (!isIndependent && (versions.includes(null) || keys.map(under).some(isSetting))) return before;
  const entries = keys
    .map((key) => [key, rewindValue(under(key), [...path, key])] as const)
    .filter(([, value]) => value !== null);
  // An empty selector selects all, and an absent one nothing.
  return entries.length > 0 || same(before, {}) ? Object.fromEntries(entries) : null;
}

export function templatePath(kind: string): Path | undefined {
  return definitionOf(kind).pods?.template.split('.');
}

function withValue(object: Authored, path: Path, value: Json): Authored {
  return applyEdits(object, [{ path, before: null, after: value, creates: 1 }]) ?? object;
}

/** The object as it is to be. A pod template is one release, so it goes back whole, less any restart. */
export function rewind(versions: Versions<Authored>): Authored {
  const now = versions[2];
  const template = templatePath(now.kind);
  if (!template) return rewindValue(versions, []) as Authored;
  const restart = [...template, 'metadata', 'annotations', RESTARTED_AT];
  const [before, after] = versions.map((each) => withValue(each, restart, valueAt(now, restart)));
  const rest = rewindValue([before, after, now] as Versions, []) as Authored;
  const release = valueAt(before, template);
  return same(release, valueAt(after, template)) ? rest : withValue(rest, template, release);
}

function mappingIn(text: string): Authored {
  const [document, ...more] = documentsIn(text);
  if (!isObject(document) || more.length > 0) throw new TextError('it holds no one mapping');
  return document as Authored;
}

/**
 * The edits inside a text of JSON or YAML that undo the change, and keep its other values.
 * Limit: A text in any other format goes back whole, past later changes to it.
 */
export function editsInside(path: Path, versions: Versions<Authored>): Swap[] | undefined {
  const [before, after, now] = versions.map((each) => valueAt(each, path));
  if (typeof before !== 'string' || typeof after !== 'string' || typeof now !== 'string')
    return undefined;
  try {
    mappingIn(now);
    const changed = editsBetween(mappingIn(after), mappingIn(before));
    const edits = changed
      .map(({ path: within, after }) => ({
        ...readText(now, { path: within }),
        path,
        within,
        after,
      }))
      .filter((edit) => !same(edit.before, edit.after));
    const text = edits.reduce(
      (each, { within, after: value }) => setText(each, { path: within, value }),
      now,
    );
    const isPlain = edits.every((edit) => [edit.before, edit.after].every(isScalar));
    // With no later change to keep, only the very bytes will do.
    return changed.length > 0 && (now === after ? isPlain && text === before : true)
      ? edits
      : undefined;
  } catch (error) {
    if (error instanceof TextError) return undefined;
    throw error;
  }
}
