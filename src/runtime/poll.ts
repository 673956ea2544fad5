import type { Duration } from '../core/base/time.ts';
import type { PullFinder, PullRequest } from '../ports/forge.ts';
import type { Context } from './context.ts';
import { waitUntil, type Controller } from './queue.ts';

/** Looks at the default branch. A webhook only makes this happen sooner, so losing one loses nothing. */
export function pollBranch(
  { records, clock }: Context,
  interval: Duration,
  looked: (reached: boolean) => void,
): Controller {
  return {
    name: 'fetch',
    concurrency: 1,
    async step() {
      await records.sync().catch((error: unknown) => {
        looked(false);
        throw error;
      });
      looked(true);
      return waitUntil(clock.now() + interval);
    },
  };
}

/** Looks at the open pull requests. `changed` says that one has opened or closed since the last look. */
export function pollPulls(
  { clock }: Context,
  forge: PullFinder,
  interval: Duration,
  seen: (open: PullRequest[], changed: boolean, ended: number[]) => void,
): Controller {
  let before: number[] = [];
  return {
    name: 'poll',
    concurrency: 1,
    async step() {
      const open = await forge.openPulls();
      const numbers = open.map(({ number }) => number);
      seen(
        open,
        numbers.join() !== before.join(),
        before.filter((number) => !numbers.includes(number)),
      );
      before = numbers;
      return waitUntil(clock.now() + interval);
    },
  };
}
