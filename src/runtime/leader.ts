import { SECOND, type Time } from '../core/base/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { Lease } from '../ports/lease.ts';
import type { Context } from './context.ts';
import { controller, DONE, waitUntil, type Controller } from './queue.ts';

const LEASE = 30 * SECOND;
const RENEW = 5 * SECOND;

interface Leadership {
  /** Keeps asking for the lease. Without one there is nothing to ask, and this replica always leads. */
  election?: Controller;
  leads: () => boolean;
  /** Makes a controller do nothing while another replica leads. */
  whileLeading: (controller: Controller) => Controller;
  /**
   * Says whether the forge has answered. While it does not, a standby sees claims through as well,
   * since the leader may never have fetched one that this replica holds.
   */
  forgeReached: (reached: boolean) => void;
}

function whileLeading(inner: Controller, leads: () => boolean, clock: Clock): Controller {
  const unfinished = new Set<string>();
  return {
    ...inner,
    async step(key) {
      const led = leads();
      if (!led && !unfinished.has(key)) return DONE;
      if (inner.seesThrough) unfinished.add(key);
      const result = await inner.step(key);
      const outlasted = unfinished.has(key) && !leads();
      // What it did may have been overtaken meanwhile, which only another look can show.
      if (outlasted && led) return waitUntil(clock.now());
      if (!outlasted || result.kind !== 'wait') unfinished.delete(key);
      return result;
    },
  };
}

/** `elected` must add every key again, since those that came meanwhile were dropped. */
export function lead(
  { clock, log }: Pick<Context, 'clock' | 'log'>,
  lease: Lease | undefined,
  elected: () => void,
): Leadership {
  let until: Time = lease ? 0 : Infinity;
  const leads = (): boolean => clock.now() < until;
  let cutOff = false;
  return {
    leads,
    whileLeading: (inner) =>
      whileLeading(inner, inner.seesThrough ? () => cutOff || leads() : leads, clock),
    forgeReached(reached) {
      const begins = !reached && !cutOff;
      cutOff = !reached;
      if (begins && !leads()) elected();
    },
    election:
      lease &&
      controller('lease', async () => {
        const askedAt = clock.now();
        const holds = await lease.hold(LEASE);
        const led = leads();
        until = holds ? askedAt + LEASE - RENEW : 0;
        if (holds !== led)
          log.info(
            {},
            holds ? 'this replica is now the active one' : 'another replica is now the active one',
          );
        if (holds && !led) elected();
        return waitUntil(askedAt + RENEW);
      }),
  };
}
