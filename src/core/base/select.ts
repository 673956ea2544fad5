import { isObject } from './json.ts';

export type Keys = readonly PropertyKey[];

/** The scalars that a pattern such as `spec.ports.*.port` matches, as text. */
export function textsAt(value: unknown, pattern: string): string[] {
  return select(value, pattern).flatMap((match) => asText(match.value) ?? []);
}

export function textAt(value: unknown, pattern: string): string | undefined {
  return textsAt(value, pattern)[0];
}

export function itemsAt(value: unknown, pattern: string): unknown[] {
  return select(value, pattern).map((match) => match.value);
}

export function mappingAt(value: unknown, pattern: string): Record<string, string> {
  const [mapping] = itemsAt(value, pattern);
  const entries = Object.entries(isObject(mapping) ? mapping : {});
  return Object.fromEntries(entries.map(([key, item]) => [key, asText(item) ?? '']));
}

/** Finds what a pattern such as `actions.*.steps.*` matches. `a|b` matches either key. */
export function select(value: unknown, pattern: string): { path: Keys; value: unknown }[] {
  let found: { path: Keys; value: unknown }[] = [{ path: [], value }];
  for (const part of pattern.split('.')) {
    const parents = found;
    // Loops, since every reference of every object is found this way, and flatMap is slow.
    found = [];
    for (const { path, value: parent } of parents)
      for (const key of part === '*' ? keysOf(parent) : part.split('|')) {
        const child = valueUnder(parent, [key]);
        if (child !== undefined) found.push({ path: [...path, key], value: child });
      }
    if (found.length === 0) break;
  }
  return found;
}

export function valueUnder(value: unknown, path: Keys): unknown {
  let current = value;
  for (const key of path) {
    if (typeof current !== 'object' || current === null || !Object.hasOwn(current, key)) {
      return undefined;
    }
    current = Reflect.get(current, key);
  }
  return current;
}

export function keysOf(value: unknown): PropertyKey[] {
  if (Array.isArray(value)) return [...value.keys()];
  return isObject(value) ? Object.keys(value) : [];
}

function asText(value: unknown): string | undefined {
  return ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
}
