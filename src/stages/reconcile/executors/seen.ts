import { z } from 'zod';
import type { Oid } from '../../../core/api/v1/fields.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { mutex } from '../../../core/base/mutex.ts';
import {
  STAMP_KINDS,
  stampName,
  type Stamp,
  type StampKind,
  type Stamps,
} from '../../../core/edit/stamp.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { LocalState } from '../../../ports/local-state.ts';
import type { Log } from '../../../ports/log.ts';

const STATE = 'stamps-seen';

/** Far more than the claims that can be unfinished at once. */
const MAX_SEEN = 2000;

const Saved = z.array(
  z.tuple([z.string(), z.object({ at: z.number(), note: z.string().optional() })]),
);

export type StepStamps = Partial<Record<StampKind, Stamp>>;

/** Takes what a target shows now, and gives every stamp of that step that it was ever seen to show. */
export type SeenStamps = (
  step: { claim: Oid; index: number },
  found: Stamps,
) => Promise<StepStamps>;

/** A write stays made when its stamp is gone, as with a deleted object or a rewritten branch. */
export function seenStamps({
  state,
  clock,
  log,
}: {
  state: LocalState;
  clock: Clock;
  log: Log;
}): SeenStamps {
  const inOrder = mutex();
  let seen = new Map<string, Stamp>();
  let [loaded, saved] = [false, true];

  async function syncWithDisk(): Promise<void> {
    if (!loaded) {
      seen = new Map([...(Saved.safeParse(await state.load(STATE)).data ?? []), ...seen]);
      loaded = true;
    }
    if (saved) return;
    seen = new Map([...seen].slice(-MAX_SEEN));
    saved = true;
    await state.save(STATE, [...seen]);
  }

  return async ({ claim, index }, found) => {
    const names = STAMP_KINDS.map((mark) => [mark, stampName(claim, index, mark)] as const);
    let isNew = false;
    for (const [, name] of names) {
      const stamp = found.get(name);
      if (!stamp || seen.has(name)) continue;
      seen.set(name, stamp);
      [isNew, saved] = [true, false];
    }
    // A full disk must not hold up an undo. The next new stamp saves them all.
    if (isNew || !loaded)
      await inOrder(syncWithDisk).catch((error: unknown) => {
        log.warn({ reason: messageOf(error) }, 'the stamps that were seen are not kept on disk');
      });
    // After a clock has stepped back, whatever waits from a stamp's time would wait that much longer.
    for (const [, name] of names) {
      const stamp = seen.get(name);
      if (stamp && stamp.at > clock.now()) seen.set(name, { ...stamp, at: clock.now() });
    }
    return Object.fromEntries(names.map(([mark, name]) => [mark, seen.get(name)]));
  };
}
