import type { Duration, Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';

/** Calls `act` once calls have paused for `quiet`, and at the latest `most` after the first of them. */
export function debounce(
  clock: Clock,
  { quiet, most }: { quiet: Duration; most: Duration },
  act: () => void,
): () => void {
  let waiting: { until: Time; cancel: () => void } | undefined;
  return () => {
    waiting?.cancel();
    const until = waiting?.until ?? clock.now() + most;
    const cancel = clock.at(Math.min(until, clock.now() + quiet), () => {
      waiting = undefined;
      act();
    });
    waiting = { until, cancel };
  };
}
