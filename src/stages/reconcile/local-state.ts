import { z } from 'zod';
import type { Oid } from '../../core/api/v1/fields.ts';
import { messageOf } from '../../core/base/errors.ts';
import type { Duration } from '../../core/base/time.ts';
import {
  parseStampName,
  STAMP_KINDS,
  stampName,
  type Stamp,
  type StampKind,
  type Stamps,
} from '../../core/edit/stamp.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Context } from '../../runtime/context.ts';
import { savedMap } from '../../runtime/disk/saved.ts';

// What the reconciler keeps on its own disk. Both limits are far more than the claims that can be unfinished at once.

export type StepStamps = Partial<Record<StampKind, Stamp>>;

/** Takes what a target shows now, and gives every stamp of that step that it was ever seen to show. */
export type StampCache = (
  step: { claim: Oid; index: number },
  found: Stamps,
) => Promise<StepStamps>;

/** A write stays made when its stamp is gone, as with a deleted object or a rewritten branch. */
export function stampCache(state: LocalState, { clock, log }: Context): StampCache {
  const schema = z.object({ at: z.number(), note: z.string().optional() });
  const saved = savedMap<Stamp>(state, 'stamps-seen', schema, 2000);
  const { entries } = saved;

  return async ({ claim, index }, found) => {
    const names = STAMP_KINDS.map((kind) => [kind, stampName(claim, index, kind)] as const);
    const before = entries.size;
    // Those of the claim's other steps too, since the target may be gone before their own read.
    for (const [name, stamp] of found)
      if (parseStampName(name).claim === claim.slice(0, 16) && !entries.has(name))
        entries.set(name, stamp);
    // A full disk must not hold up an undo. The next new stamp saves them all.
    await (entries.size > before ? saved.save() : saved.load()).catch((error: unknown) => {
      log.warn({ reason: messageOf(error) }, 'the stamps that were seen are not kept on disk');
    });
    // After a clock has stepped back, whatever waits from a stamp's time would wait that much longer.
    for (const [, name] of names) {
      const stamp = entries.get(name);
      if (stamp && stamp.at > clock.now()) entries.set(name, { ...stamp, at: clock.now() });
    }
    return Object.fromEntries(names.map(([kind, name]) => [kind, entries.get(name)]));
  };
}

/** Takes how long this process has watched a claim, and gives how long earlier ones did. */
export type TimeWatched = (claim: Oid, watched: Duration) => Promise<Duration>;

/** Adds up across restarts, so that a process which keeps crashing still comes to the end of a window. */
export function timeWatched(state: LocalState): TimeWatched {
  const totals = savedMap(state, 'time-watched', z.number(), 200);
  let earlier: Map<Oid, Duration> | undefined;

  async function add(claim: Oid, watched: Duration): Promise<void> {
    const loaded = await totals.load();
    earlier ??= new Map(loaded);
    if (watched === 0) return;
    loaded.set(claim, (earlier.get(claim) ?? 0) + watched);
    await totals.save();
  }

  return async (claim, watched) => {
    // Without it the window only starts again, so a full disk must not hold up an outcome.
    await add(claim, watched).catch(() => undefined);
    return earlier?.get(claim) ?? 0;
  };
}
