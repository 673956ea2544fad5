/** Remembers the result for each object, which must never be altered. */
export function oncePerObject<Key extends object, T>(work: (key: Key) => T): (key: Key) => T {
  const done = new WeakMap<Key, T>();
  return (key) => {
    if (!done.has(key)) done.set(key, work(key));
    return done.get(key) as T;
  };
}
