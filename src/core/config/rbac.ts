import type { Permission } from '../kinds/permissions.ts';
import type { Environment } from './settings.ts';

export interface Rule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** Without a namespace, it is a ClusterRole. */
export interface Role {
  namespace?: string;
  rules: Rule[];
}

/** Replicas that run the same stages of the same environment share one Lease. */
export function leaseName(environment: string, stages: string[] = []): string {
  return ['pullcord', environment, ...new Set(stages.toSorted())].join('-');
}

/** RBAC cannot hold `create` to one name. */
export function leasePermissions(name: string): Permission[] {
  const lease = {
    group: 'coordination.k8s.io',
    resource: 'leases',
    scope: 'control-namespace',
  } as const;
  return [
    { ...lease, verb: 'create' },
    { ...lease, verb: 'get', name },
    { ...lease, verb: 'update', name },
  ];
}

/** The namespaces in which a permission is needed. `undefined` is the whole cluster. */
export function placesOf(
  { scope }: Permission,
  { namespaces, controlNamespace }: Partial<Environment>,
): (string | undefined)[] {
  if (scope === undefined) return namespaces ?? [undefined];
  return [scope === 'cluster' ? undefined : controlNamespace];
}

/** A rule grants every verb on every resource that it lists, so only resources with the same verbs share one. */
function toRules(permissions: Permission[]): Rule[] {
  const rules = new Map<string, Rule>();
  for (const { group, resource, name } of permissions) {
    const alike = permissions.filter(
      (other) => other.group === group && other.resource === resource && other.name === name,
    );
    const verbs = [...new Set(alike.map(({ verb }) => verb))].sort();
    const key = JSON.stringify([group, name, verbs]);
    rules.set(key, {
      apiGroups: [group],
      resources: [...new Set([...(rules.get(key)?.resources ?? []), resource])].sort(),
      ...(name !== undefined && { resourceNames: [name] }),
      verbs,
    });
  }
  return [...rules.values()];
}

/** Grants these permissions and no others, with one role for each place. */
export function toRoles(permissions: Permission[], environment: Environment): Role[] {
  const places = new Set(permissions.flatMap((permission) => placesOf(permission, environment)));
  return [...places].map((namespace) => ({
    ...(namespace !== undefined && { namespace }),
    rules: toRules(
      permissions.filter((permission) => placesOf(permission, environment).includes(namespace)),
    ),
  }));
}
