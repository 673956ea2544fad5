export type Mutex = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs work one piece at a time, in the order asked. */
export function mutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}
