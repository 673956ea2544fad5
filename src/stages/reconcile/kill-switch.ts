import { messageOf } from '../../core/base/errors.ts';
import { MINUTE } from '../../core/base/time.ts';
import { KILL_SWITCH_NAME } from '../../core/config/permissions.ts';
import { rulesFor } from '../../runtime/context.ts';
import { waitUntil, type Controller, type StepResult } from '../../runtime/queue.ts';
import type { ReconcilerPorts } from './job.ts';

/** The switch in the cluster works while the forge is down. To exist is to be engaged, unless it says otherwise. */
async function clusterSwitch({
  records,
  environment,
  cluster,
}: ReconcilerPorts): Promise<string | undefined> {
  const { controlNamespace: namespace } = (await rulesFor(records.latest, environment)).settings;
  const name = `the ConfigMap ${namespace}/${KILL_SWITCH_NAME}`;
  try {
    const found = await cluster.get({ kind: 'ConfigMap', namespace, name: KILL_SWITCH_NAME });
    return found && found.data?.engaged !== 'false'
      ? `The kill switch is engaged by ${name}`
      : undefined;
  } catch (error) {
    return `The kill switch in ${name} cannot be read (${messageOf(error)})`;
  }
}

/** Why nothing may be written now, if that is so. Rules that cannot be read stop writes as well, by throwing. */
export async function writesStopped(reconciler: ReconcilerPorts): Promise<string | undefined> {
  const { engaged, reason } = (await rulesFor(reconciler.records.latest, reconciler.environment))
    .config.killSwitch;
  return engaged
    ? `The kill switch is engaged${reason ? ` (${reason})` : ''}`
    : clusterSwitch(reconciler);
}

export function held(reason: string): StepResult {
  return { kind: 'stalled', reason: `${reason}, so nothing is written or undone.` };
}

/** Shows the cluster's switch among the troubles even while no work is waiting on it. */
export function watchKillSwitch(reconciler: ReconcilerPorts): Controller {
  return {
    name: 'kill-switch',
    concurrency: 1,
    async step() {
      const stopped = await clusterSwitch(reconciler);
      return stopped === undefined ? waitUntil(reconciler.clock.now() + MINUTE) : held(stopped);
    },
  };
}
