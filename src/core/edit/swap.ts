import { RevisionRef, type Swap } from '../api/v1/step.ts';
import { same, type Json } from '../base/json.ts';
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

export function holds(object: unknown, swap: Swap, value: Json): boolean {
  if (fieldOf(swap) === 'template')
    return templateDigest((object as Workload).spec.template) === RevisionRef.parse(value).digest;
  try {
    return sameValue(swap.path, readField(object, swap).before, value);
  } catch (error) {
    if (error instanceof TextError) return false;
    throw error;
  }
}

export function endsOf(
  swap: Swap,
  direction: Direction,
): { from: Json; to: Json; spelling?: string } {
  return direction === 'do'
    ? { from: swap.before, to: swap.after }
    : { from: swap.after, to: swap.before, spelling: swap.spelling };
}

export function operationsToSwap(
  object: unknown,
  swap: Swap,
  direction: Direction,
): PatchOperation[] {
  const { path, within, creates } = swap;
  const { to, spelling } = endsOf(swap, direction);
  if (!within) return operationsToSet(object, path, to, creates);
  const text = valueAt(object, path) as string;
  const changed = setText(text, { path: within, value: to, creates, spelling });
  return operationsToSet(object, path, changed);
}
