import { z } from 'zod';
import { Budget, Saved, type Allowance } from '../../core/base/budget.ts';
import { mutex } from '../../core/base/mutex.ts';
import type { Time } from '../../core/base/time.ts';
import type { LocalState } from '../../ports/local-state.ts';

/** One that outlasts a restart, so that a process which keeps crashing does not get a new burst each time. */
export async function savedBudget(
  allowance: Allowance,
  state: LocalState,
  now: Time,
  name = 'push-budget',
): Promise<Budget> {
  const { fullAt = 0, at = 0 } = Saved.safeParse(await state.load(name)).data ?? {};
  const inOrder = mutex();
  // A clock that has been set back since must not add to what is owed.
  return new Budget(allowance, fullAt - Math.max(0, at - now), (next) => {
    void inOrder(() => state.save(name, next)).catch(() => undefined);
  });
}

interface SavedMap<V> {
  /** Change it in place, and then call `save`. It works from memory while the disk does not. */
  readonly entries: Map<string, V>;
  /** Adds what an earlier process saved to `entries`, once. */
  load(): Promise<Map<string, V>>;
  /** Keeps the `max` entries that were added last. */
  save(): Promise<void>;
}

/** A bounded map that outlasts a restart. */
export function savedMap<V>(
  state: LocalState,
  name: string,
  value: z.ZodType<V>,
  max: number,
): SavedMap<V> {
  const [entries, inOrder] = [new Map<string, V>(), mutex()];
  let loaded = false;

  async function read(): Promise<Map<string, V>> {
    if (loaded) return entries;
    const saved = z.array(z.tuple([z.string(), value])).safeParse(await state.load(name)).data;
    const all = [...(saved ?? []), ...entries];
    entries.clear();
    for (const entry of all) entries.set(...entry);
    loaded = true;
    return entries;
  }

  return {
    entries,
    load: () => (loaded ? Promise.resolve(entries) : inOrder(read)),
    save: () =>
      inOrder(async () => {
        for (const key of [...(await read()).keys()].slice(0, -max)) entries.delete(key);
        await state.save(name, [...entries]);
      }),
  };
}
