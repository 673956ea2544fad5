import { z } from 'zod';
import type { Oid } from '../../core/api/v1/fields.ts';
import { mutex } from '../../core/base/mutex.ts';
import type { Duration } from '../../core/base/time.ts';
import type { LocalState } from '../../ports/local-state.ts';

const STATE = 'time-watched';

/** Far more than the claims that can be verified at once. */
const MAX_KEPT = 200;

const Saved = z.array(z.tuple([z.string(), z.number()]));

/** Takes how long this process has watched a claim, and gives how long earlier ones did. */
export type TimeWatched = (claim: Oid, watched: Duration) => Promise<Duration>;

/** Adds up across restarts, so that a process which keeps crashing still comes to the end of a window. */
export function timeWatched(state: LocalState): TimeWatched {
  const inOrder = mutex();
  let earlier: Map<Oid, Duration> | undefined;
  let totals = new Map<Oid, Duration>();

  async function add(claim: Oid, watched: Duration): Promise<void> {
    if (!earlier) {
      earlier = new Map(Saved.safeParse(await state.load(STATE)).data);
      totals = new Map(earlier);
    }
    if (watched === 0) return;
    totals = new Map([...totals.set(claim, (earlier.get(claim) ?? 0) + watched)].slice(-MAX_KEPT));
    await state.save(STATE, [...totals]);
  }

  return async (claim, watched) => {
    // Without it the window only starts again, so a full disk must not hold up a verdict.
    await inOrder(() => add(claim, watched)).catch(() => undefined);
    return earlier?.get(claim) ?? 0;
  };
}
