import { MINUTE } from '../../core/base/time.ts';
import { describeClusterSwitch } from '../../core/govern/kill-switch.ts';
import { stalledBy, type Facts } from '../../core/reconcile/state.ts';
import { readClusterSwitch } from '../../runtime/kill-switch.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { ReconcilerPorts } from './context.ts';

type Found = Pick<Facts, 'killSwitch' | 'switchUnreadable'>;

async function clusterSwitch({ store, cluster, environment }: ReconcilerPorts): Promise<Found> {
  const { settings } = await store.latest.rules();
  const found = await readClusterSwitch(() => cluster, environment, settings);
  return {
    killSwitch: describeClusterSwitch(found) ?? null,
    switchUnreadable: found.state === 'unreadable',
  };
}

/** Why nothing may be written now, if that is so. Rules that cannot be read stop writes as well, by throwing. */
export async function readKillSwitch(reconciler: ReconcilerPorts): Promise<Found> {
  const { engaged, reason } = (await reconciler.store.latest.rules()).config.killSwitch;
  const killSwitch = `The kill switch is engaged${reason ? ` (${reason})` : ''}`;
  return engaged ? { killSwitch, switchUnreadable: false } : clusterSwitch(reconciler);
}

/** Reports the cluster's switch as stalled work, even while no work is waiting on it. */
export function watchKillSwitch(reconciler: ReconcilerPorts): Controller {
  return controller('kill-switch', async () => {
    const { killSwitch } = await clusterSwitch(reconciler);
    return killSwitch ? stalledBy(killSwitch) : waitUntil(reconciler.clock.now() + MINUTE);
  });
}
