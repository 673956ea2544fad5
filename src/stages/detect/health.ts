import { same } from '../../core/base/json.ts';
import { SECOND } from '../../core/base/time.ts';
import { HEARTBEAT, type HealthReport } from '../../core/detect/health.ts';
import { redactAndCap } from '../../core/redact/redact-and-cap.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Context } from '../../runtime/context.ts';
import { healthName, type Health } from '../../runtime/health.ts';
import { waitUntil, type Controller } from '../../runtime/queue.ts';

const EVERY = 10 * SECOND;
const MAX_TROUBLES = 100;

/** Leaves the health of sources and stages where `pullcord status`, another process, finds it. */
export function reportHealth(
  { environment, clock }: Context,
  state: LocalState,
  health: Health,
  troubles: () => string[],
): Controller {
  let last = { at: -Infinity, seen: {} };
  return {
    name: 'health',
    concurrency: 1,
    async step() {
      const at = clock.now();
      const seen = { sources: health.sources, troubles: troubles().slice(0, MAX_TROUBLES) };
      if (at >= last.at + HEARTBEAT || !same(seen, last.seen)) {
        const shown = seen.troubles.length > 0 ? (await redactAndCap(seen.troubles)).value : [];
        const report: HealthReport = {
          at,
          environment,
          stages: [...health.stages],
          sources: seen.sources,
          troubles: shown,
        };
        await state.save(healthName(health.stages), report);
        last = { at, seen };
      }
      return waitUntil(at - (at % EVERY) + EVERY);
    },
  };
}
