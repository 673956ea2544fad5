import type { Duration } from '../core/base/time.ts';
import type { PullFinder } from '../ports/forge.ts';
import type { Context } from './context.ts';
import { DONE, waitUntil, type Controller } from './queue.ts';

/** Looks at the default branch. A webhook only makes this happen sooner, so losing one loses nothing. */
export function pollBranch(
  { store, clock }: Context,
  interval: Duration,
  looked: (reached: boolean) => void,
): Controller {
  return {
    name: 'fetch',
    concurrency: 1,
    async step() {
      await store.sync().catch((error: unknown) => {
        looked(false);
        throw error;
      });
      looked(true);
      return waitUntil(clock.now() + interval);
    },
  };
}

export function pollPulls(
  { store, clock, notify }: Context,
  forge: PullFinder,
  interval: Duration,
): Controller {
  let before: number[] = [];
  return {
    name: 'poll',
    concurrency: 1,
    async step() {
      const open = await forge.openPulls();
      const numbers = open.map(({ number }) => number);
      notify('pulls', { open, ended: before.filter((number) => !numbers.includes(number)) });
      if (numbers.join() !== before.join())
        notify('pullsChanged', { open, active: await store.activeIncidents() });
      before = numbers;
      return waitUntil(clock.now() + interval);
    },
  };
}

/** Adds every key again, since those that came on standby, or while the rules were in doubt, were dropped. */
export function resync({ store, notify }: Context): Controller {
  return {
    name: 'takeover',
    concurrency: 1,
    async step() {
      notify('incidents', await store.activeIncidents());
      notify('resync');
      return DONE;
    },
  };
}
