import type { Sealed } from '../api/v1/step.ts';
import { isObject, type Json } from '../base/json.ts';

export function isSealed(value: unknown): value is Sealed {
  return isObject(value) && typeof value.$sealed === 'string';
}

/** Every text in a value at any depth, sealed or not. */
export function textsIn(value: unknown): (string | Sealed)[] {
  if (typeof value === 'string' || isSealed(value)) return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

export function hasSealed(value: unknown): boolean {
  return textsIn(value).some(isSealed);
}

/** Puts back each sealed text that is among `texts`, which go by their hashes. The others stay sealed. */
export function unseal(value: Json, texts: ReadonlyMap<string, string>): Json {
  if (isSealed(value)) return texts.get(value.$sealed) ?? value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => unseal(item, texts));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unseal(item, texts)]));
}
