import { messageOf } from '../../core/base/errors.ts';
import { MINUTE } from '../../core/base/time.ts';
import { KILL_SWITCH_NAME } from '../../core/config/permissions.ts';
import { stalledBy } from '../../core/reconcile/state.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { ReconcilerPorts } from './context.ts';

/** The switch in the cluster works while the forge is down. To exist is to be engaged, unless it says otherwise. */
async function clusterSwitch({ store, cluster }: ReconcilerPorts): Promise<string | null> {
  const { controlNamespace: namespace } = (await store.latest.rules()).settings;
  const name = `the ConfigMap ${namespace}/${KILL_SWITCH_NAME}`;
  try {
    const found = await cluster.get({ kind: 'ConfigMap', namespace, name: KILL_SWITCH_NAME });
    return found && found.data?.engaged !== 'false'
      ? `The kill switch is engaged by ${name}`
      : null;
  } catch (error) {
    return `The kill switch in ${name} cannot be read (${messageOf(error)})`;
  }
}

/** Why nothing may be written now, if that is so. Rules that cannot be read stop writes as well, by throwing. */
export async function readKillSwitch(reconciler: ReconcilerPorts): Promise<string | null> {
  const { engaged, reason } = (await reconciler.store.latest.rules()).config.killSwitch;
  return engaged
    ? `The kill switch is engaged${reason ? ` (${reason})` : ''}`
    : clusterSwitch(reconciler);
}

/** Reports the cluster's switch as stalled work, even while no work is waiting on it. */
export function watchKillSwitch(reconciler: ReconcilerPorts): Controller {
  return controller('kill-switch', async () => {
    const engaged = await clusterSwitch(reconciler);
    return engaged ? stalledBy(engaged) : waitUntil(reconciler.clock.now() + MINUTE);
  });
}
