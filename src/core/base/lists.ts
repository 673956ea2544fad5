/** Each once, in the order that they first appear. */
export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** The last item with each key, in the order that the keys first appear. */
export function uniqueBy<T>(items: T[], keyOf: (item: T) => unknown): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/** The first item with each key. */
export function firstBy<T>(items: T[], keyOf: (item: T) => unknown): T[] {
  return [...groupBy(items, keyOf).values()].flatMap((alike) => alike.slice(0, 1));
}

/** `Map.groupBy`, which Node.js 20 lacks. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** `-Infinity` for none. Unlike `Math.max`, it takes a list of any length. */
export function maxOf<T>(items: T[], valueOf: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, valueOf(item)), -Infinity);
}

export function minOf<T>(items: T[], valueOf: (item: T) => number): number {
  return -maxOf(items, (item) => -valueOf(item));
}

/** Lets a list of conditions read as a list: each entry is an item, or false where there is none. */
export function present<T>(...items: (T | false | undefined)[]): T[] {
  return items.filter((item): item is T => item !== false && item !== undefined);
}
