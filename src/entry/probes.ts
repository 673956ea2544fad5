import { CONTENT_TYPE, type Metrics } from '../adapters/metrics/metrics.ts';
import type { Pages } from '../adapters/webhooks/server.ts';
import { messageOf } from '../core/base/errors.ts';
import type { ProcessStatus } from '../runtime/process-status.ts';
import type { SpoolOnDisk } from '../runtime/spool/spool.ts';

/**
 * Ready means only that an alert sent now would be kept. A replica that is on standby, or cut off
 * from the forge or the cluster, or has a broken config, is ready: that is when alerts matter most.
 */
export function probes(
  spool: SpoolOnDisk,
  metrics: Metrics,
  status: () => Promise<ProcessStatus> | undefined,
): Pages {
  const obstacle = (): Promise<string | undefined> =>
    spool.checkRoom().then(() => undefined, messageOf);
  return {
    async '/readyz'() {
      const text = await obstacle();
      return text === undefined ? { status: 200, text: 'ok' } : { status: 503, text };
    },
    async '/metrics'() {
      const text = await metrics.render({
        ready: (await obstacle()) === undefined,
        backlog: await spool.backlog().catch(() => undefined),
        status: await status(),
      });
      return { status: 200, text, type: CONTENT_TYPE };
    },
  };
}
