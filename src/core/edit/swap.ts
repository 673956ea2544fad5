import jsonPatch from 'fast-json-patch';
import { RevisionRef, type Swap } from '../api/v1/step.ts';
import { isObject, same, type Json } from '../base/json.ts';
import {
  missingParents,
  operationsToSet,
  valueAt,
  type PatchOperation,
  type Path,
} from '../base/path.ts';
import type { Workload } from '../kinds/objects.ts';
import { templateDigest } from '../kinds/pod-template.ts';
import { parseQuantity } from '../kinds/quantity.ts';
import { fieldOf } from './edit.ts';
import type { Direction } from './stamp.ts';
import { readText, setText, TextError } from './yaml-text.ts';

/** The API server rewrites `0.5` as `500m`, so quantities are compared by amount. */
export function sameValue(path: Path, a: Json, b: Json): boolean {
  const amount = fieldOf({ path }) === 'resources' ? parseQuantity(a) : undefined;
  return amount === undefined ? same(a, b) : amount === parseQuantity(b);
}

/** What an object has at a place. Throws a `TextError` if that is inside a text that cannot be read. */
export function readField(
  object: unknown,
  { path, within }: Pick<Swap, 'path' | 'within'>,
): Omit<Swap, 'after'> {
  const value = valueAt(object, path);
  if (!within) return { path, before: value, creates: missingParents(object, path) || undefined };
  if (typeof value !== 'string') throw new TextError('there is no such key');
  return { ...readText(value, { path: within }), path, within };
}

/** A whole pod template is given by reference. */
export function holds(object: unknown, swap: Swap, value: Json): boolean {
  return fieldOf(swap) === 'template'
    ? templateDigest((object as Workload).spec.template) === RevisionRef.parse(value).digest
    : holdsPlainly(object, swap, value);
}

export function holdsPlainly(object: unknown, swap: Swap, value: Json): boolean {
  try {
    return sameValue(swap.path, readField(object, swap).before, value);
  } catch (error) {
    if (error instanceof TextError) return false;
    throw error;
  }
}

/** Whether each list item on the way is still there, unless the edit itself creates it. */
export function hasPlaceFor(object: unknown, { path, within, creates = 0 }: Swap): boolean {
  const parents = path.slice(0, -1 - (within ? 0 : creates));
  const item = parents.slice(
    0,
    parents.findLastIndex((segment) => typeof segment === 'object') + 1,
  );
  return valueAt(object, item) !== null;
}

/** Whether all of `part` is in `whole`, which may have more fields and more items. */
export function contains(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part))
    return Array.isArray(whole) && part.every((item) => whole.some((one) => contains(one, item)));
  if (!isObject(part)) return whole === part;
  return isObject(whole) && Object.entries(part).every(([key, item]) => contains(whole[key], item));
}

export function endsOf(
  swap: Swap,
  direction: Direction,
): { from: Json; to: Json; spelling?: string } {
  return direction === 'do'
    ? { from: swap.before, to: swap.after }
    : { from: swap.after, to: swap.before, spelling: swap.spelling };
}

/** A copy, as the patch would leave it. */
export function patched<T>(object: T, operations: PatchOperation[]): T {
  return jsonPatch.applyPatch(object, structuredClone(operations), false, false).newDocument;
}

function operationsForOne(object: unknown, swap: Swap, direction: Direction): PatchOperation[] {
  const { path, within, creates } = swap;
  const { to, spelling } = endsOf(swap, direction);
  if (!within) return operationsToSet(object, path, to, creates);
  const text = valueAt(object, path) as string;
  const changed = setText(text, { path: within, value: to, creates, spelling });
  return operationsToSet(object, path, changed);
}

/** One patch for them all. Each operation's indexes count what the ones before it did. */
export function operationsToSwap(
  object: unknown,
  swaps: Swap[],
  direction: Direction,
): PatchOperation[] {
  return (direction === 'do' ? swaps : swaps.toReversed()).reduce<PatchOperation[]>(
    (earlier, swap) => [...earlier, ...operationsForOne(patched(object, earlier), swap, direction)],
    [],
  );
}
