import type { Config } from '../../core/config/config.ts';
import {
  describePermission,
  permissionsNeeded,
  type Permission,
} from '../../core/config/permissions.ts';
import { placesOf } from '../../core/config/rbac.ts';
import type { Environment } from '../../core/config/settings.ts';
import type { Finding } from '../../present/findings.ts';
import { link } from './link.ts';

const CLUSTER = link('cluster');

interface Access {
  context: string;
  allows: (right: Permission, namespace: string | undefined) => Promise<boolean>;
}

export function checkCluster(
  connect: () => Access,
  config: Config,
  environment: string,
): Promise<Finding[]> {
  const settings: Partial<Environment> = config.settings.environments[environment] ?? {};
  const { read, write } = permissionsNeeded(config, environment);
  const rights = [...read, ...write];
  const reach = `See that kubectl reaches the cluster from here, with the context that pullcord.yaml gives ${environment}.`;

  return CLUSTER.guard(reach, async () => {
    const { context, allows } = connect();
    const faults: Finding[] = [];
    for (const namespace of new Set(rights.flatMap((right) => placesOf(right, settings)))) {
      const needed = rights.filter((right) => placesOf(right, settings).includes(namespace));
      const answers = await Promise.all(needed.map((right) => allows(right, namespace)));
      const denied = needed.filter((_right, index) => !answers[index]).map(describePermission);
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
      `${environment}: the context ${context} has all ${rights.length} rights in ${settings.namespaces?.join(', ') ?? 'all namespaces'}.`,
    );
  });
}
