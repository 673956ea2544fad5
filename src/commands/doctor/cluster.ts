import type { Config } from '../../core/config/config.ts';
import { describePermission, permissionsNeeded, placesOf } from '../../core/config/permissions.ts';
import type { Environment } from '../../core/config/settings.ts';
import type { Permission } from '../../core/kinds/permissions.ts';
import type { Finding } from '../../present/findings.ts';
import { link } from './link.ts';

const CLUSTER = link('cluster');

export interface ClusterAccess {
  context: string;
  allows: (permission: Permission, namespace: string | undefined) => Promise<boolean>;
}

export function checkCluster(
  connect: () => ClusterAccess,
  config: Config,
  environment: string,
): Promise<Finding[]> {
  const settings: Partial<Environment> = config.settings.environments[environment] ?? {};
  const { read, write } = permissionsNeeded(config, environment);
  const permissions = [...read, ...write];
  const reach = `See that kubectl reaches the cluster from here, with the context that pullcord.yaml gives ${environment}.`;

  return CLUSTER.guard(reach, async () => {
    const { context, allows } = connect();
    const faults: Finding[] = [];
    for (const namespace of new Set(permissions.flatMap((each) => placesOf(each, settings)))) {
      const needed = permissions.filter((each) => placesOf(each, settings).includes(namespace));
      const answers = await Promise.all(needed.map((each) => allows(each, namespace)));
      const denied = needed.filter((_each, index) => !answers[index]).map(describePermission);
      if (denied.length === 0) continue;
      faults.push(
        CLUSTER.fail(
          `${environment}: in ${namespace ?? 'all namespaces'}, the context ${context} may not ${denied.join(', ')}.`,
          namespace === undefined
            ? 'Grant that with a ClusterRole, or list the namespaces to watch in pullcord.yaml.'
            : `Grant that with a Role and a RoleBinding in ${namespace}.`,
        ),
      );
    }
    return CLUSTER.judge(
      faults,
      `${environment}: the context ${context} has all ${permissions.length} rights in ${settings.namespaces?.join(', ') ?? 'all namespaces'}.`,
    );
  });
}
