import { messageOf } from '../core/base/errors.ts';
import { KILL_SWITCH_NAME } from '../core/config/permissions.ts';
import type { Environment } from '../core/config/settings.ts';
import type { ClusterSwitch } from '../core/govern/kill-switch.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';

type Connect = (settings: Environment) => ClusterReader | Promise<ClusterReader>;

/** To exist is to be engaged, unless it says otherwise. It never throws, even if `connect` does. */
export async function readClusterSwitch(
  connect: Connect,
  environment: string,
  settings: Environment,
): Promise<ClusterSwitch> {
  const { controlNamespace: namespace } = settings;
  try {
    const cluster = await connect(settings);
    const found = await cluster.get({ kind: 'ConfigMap', namespace, name: KILL_SWITCH_NAME });
    const state = found && found.data?.engaged !== 'false' ? 'engaged' : 'off';
    return { environment, namespace, state };
  } catch (error) {
    return { environment, namespace, state: 'unreadable', error: messageOf(error) };
  }
}
