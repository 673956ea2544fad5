import { unique, uniqueBy } from '../base/lists.ts';
import { TOOLS } from '../evidence/list.ts';
import {
  followPermissions,
  readPermissions,
  watchPermissions,
  type Permission,
} from '../kinds/permissions.ts';
import { PATCH_WORKLOAD } from '../verbs/definition.ts';
import { verbOf } from '../verbs/verbs.ts';
import { watchesNodes } from './alert-sources.ts';
import type { Config } from './config.ts';
import { kindsAskedFor } from './journal.ts';
import { isIn } from './scope.ts';
import type { Environment, Settings } from './settings.ts';

export const KILL_SWITCH_NAME = 'pullcord-kill-switch';

const READ_KILL_SWITCH: Permission = {
  group: '',
  resource: 'configmaps',
  verb: 'get',
  scope: 'control-namespace',
  name: KILL_SWITCH_NAME,
};

/** What the Kubernetes source follows. Whether that includes nodes depends on the environment. */
function watches({ sources, environments }: Settings, environment = ''): Permission[] {
  if (!sources.kubernetes.enabled) return [];
  const where = environments[environment];
  const nodes = where && watchesNodes(sources.kubernetes, where);
  return [...watchPermissions('namespace'), ...(nodes ? watchPermissions('cluster') : [])];
}

/** As `kubectl auth can-i` takes it, such as `patch deployments.apps`. */
export function describePermission({ group, resource, verb, name }: Permission): string {
  return `${verb} ${resource}${group && `.${group}`}${name === undefined ? '' : `/${name}`}`;
}

/** What detection and the evidence tools read, whatever the catalog says. Each `get` comes first. */
function reads(): Permission[] {
  return uniqueBy(
    [
      ...readPermissions('get'),
      ...readPermissions('list'),
      ...TOOLS.flatMap(({ permissions }) => permissions),
    ],
    describePermission,
  ).sort((a, b) => a.verb.localeCompare(b.verb));
}

/** Opening a WebSocket to run a command is a `get` too. */
function onlyReads({ verb, resource }: Permission): boolean {
  return verb === 'get' && resource !== 'pods/exec';
}

/**
 * The least that Pullcord needs, each permission once. Only the reconciler needs `write`, and it does
 * for a dry run too, which the API server authorises like the real thing. It runs without
 * `journal`, and is then blind to some changes.
 */
export function permissionsNeeded(
  { actions, settings }: Config,
  environment?: string,
): { read: Permission[]; write: Permission[]; journal: Permission[] } {
  const steps = actions
    .filter((action) => environment === undefined || isIn(action, environment))
    .flatMap((action) => action.steps);
  const ofVerbs = uniqueBy(
    steps.flatMap((step) => verbOf(step).permissions?.(step) ?? PATCH_WORKLOAD),
    describePermission,
  );
  return {
    read: [
      ...reads(),
      ...watches(settings, environment),
      ...ofVerbs.filter(onlyReads),
      READ_KILL_SWITCH,
    ],
    write: ofVerbs.filter((each) => !onlyReads(each)),
    journal: followPermissions(
      kindsAskedFor(settings.journal, settings.environments[environment ?? '']),
    ),
  };
}

interface Rule {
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
    const verbs = unique(alike.map(({ verb }) => verb)).sort();
    const key = JSON.stringify([group, name, verbs]);
    rules.set(key, {
      apiGroups: [group],
      resources: unique([...(rules.get(key)?.resources ?? []), resource]).sort(),
      ...(name !== undefined && { resourceNames: [name] }),
      verbs,
    });
  }
  return [...rules.values()];
}

/** Grants these permissions and no others, with one role for each place. */
export function toRoles(permissions: Permission[], environment: Environment): Role[] {
  const places = unique(permissions.flatMap((permission) => placesOf(permission, environment)));
  return places.map((namespace) => ({
    ...(namespace !== undefined && { namespace }),
    rules: toRules(
      permissions.filter((permission) => placesOf(permission, environment).includes(namespace)),
    ),
  }));
}
