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
