import { STEP, type SteadyClock } from '../adapters/system/clock.ts';
import { formatDuration, MINUTE, SECOND, type Time } from '../core/base/time.ts';
import type { Log } from '../ports/log.ts';

/** Often, since stopping waits for it too. A look costs nothing while the clocks agree. */
const LOOK_EVERY = SECOND / 4;

/** How long the cluster's word stands. Its own clock may be set next. */
const ASK_AGAIN = MINUTE;

/**
 * Gives true when the machine's clock has stepped and should be followed, and false at `stop`. Metrics,
 * events and alerts all go by the cluster's time, so a step away from that is ignored while it lasts.
 */
export async function clockSteps(
  clock: SteadyClock,
  clusterTime: () => Promise<Time | undefined>,
  log: Log,
  stop: AbortSignal,
): Promise<boolean> {
  let ignored = { step: 0, until: 0 };
  while (!stop.aborted) {
    const step = clock.step();
    const isNew = Math.abs(step - ignored.step) > STEP;
    if (step === 0) ignored = { step, until: 0 };
    else if (isNew || clock.now() >= ignored.until) {
      const theirs = await clusterTime().catch(() => undefined);
      const fields = { [step < 0 ? 'back' : 'forward']: formatDuration(Math.abs(step)) };
      const off = (theirs ?? NaN) - clock.now();
      // Once it has been shown wrong, a cluster that does not answer does not make it right.
      if (theirs === undefined ? isNew : Math.abs(off - step) < Math.abs(off)) {
        log.warn(fields, "the machine's clock has stepped, so work starts again at its time");
        return true;
      }
      if (isNew)
        log.error(
          fields,
          "the machine's clock has stepped away from the cluster's, and is ignored",
        );
      ignored = { step, until: clock.now() + ASK_AGAIN };
    }
    await new Promise<void>((resolve) => clock.at(clock.now() + LOOK_EVERY, resolve));
  }
  return false;
}
