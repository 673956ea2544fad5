import { WORKLOAD_KINDS } from '../kinds/kinds.ts';
import { resourceOf, type Kind } from '../kinds/objects.ts';
import type { AuthoredStep } from '../verbs/steps.ts';
import { watchesNodes } from './alert-sources.ts';
import type { Config } from './config.ts';
import type { Settings } from './settings.ts';

/** One thing that Pullcord may do, in RBAC's words. */
export interface Permission {
  /** Empty for the core API. */
  group: string;
  /** With its subresource, if any, as in `pods/log`. */
  resource: string;
  verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';
  /** Left out, it is needed in each watched namespace. */
  scope?: 'cluster' | 'control-namespace';
  /** The one object that it is needed for. */
  name?: string;
}

const GROUPS: Record<Kind, string> = {
  Deployment: 'apps',
  StatefulSet: 'apps',
  DaemonSet: 'apps',
  ReplicaSet: 'apps',
  ControllerRevision: 'apps',
  Pod: '',
  Event: '',
  HorizontalPodAutoscaler: 'autoscaling',
  PodDisruptionBudget: 'policy',
  ResourceQuota: '',
  ConfigMap: '',
  Node: '',
  Rollout: 'argoproj.io',
  Job: 'batch',
  CronJob: 'batch',
  Service: '',
  Ingress: 'networking.k8s.io',
  HTTPRoute: 'gateway.networking.k8s.io',
  IngressRoute: 'traefik.io',
};

function may(verb: Permission['verb'], kinds: readonly Kind[]): Permission[] {
  return kinds.map((kind) => ({ group: GROUPS[kind], resource: resourceOf(kind), verb }));
}

/** What it takes to follow an alert to its workload, and what the tools read there. */
const READS: Permission[] = [
  ...may('get', [...WORKLOAD_KINDS, 'ReplicaSet', 'Pod', 'HorizontalPodAutoscaler', 'ConfigMap']),
  ...may('get', ['Job', 'CronJob']),
  { group: '', resource: 'pods/log', verb: 'get' },
  ...may('list', [
    ...WORKLOAD_KINDS,
    'ReplicaSet',
    'ControllerRevision',
    'Pod',
    'Event',
    'HorizontalPodAutoscaler',
    'Rollout',
    'PodDisruptionBudget',
    'ResourceQuota',
  ]),
  ...may('list', ['Job', 'CronJob', 'Service', 'Ingress', 'HTTPRoute', 'IngressRoute']),
];

export const KILL_SWITCH_NAME = 'pullcord-kill-switch';

/** A step stamps the workload in the same patch, so the `scale` subresource would not do. */
function permissionsOf(step: AuthoredStep): Permission[] {
  const edit = (kind: Kind, only: Partial<Permission>): Permission[] =>
    [...may('get', [kind]), ...may('patch', [kind])].map((right) => ({ ...right, ...only }));
  switch (step.verb) {
    case 'scale':
      return may('patch', ['Deployment', 'StatefulSet', 'HorizontalPodAutoscaler']);
    case 'setConfig':
      return edit('ConfigMap', { name: step.configMap });
    case 'cordon':
      return edit('Node', { scope: 'cluster', name: step.node });
    case 'exec':
      // Over a WebSocket it is a get, and newer servers ask for create as well.
      return [
        ...may('patch', WORKLOAD_KINDS),
        ...(['get', 'create'] as const).map((verb) => ({ group: '', resource: 'pods/exec', verb })),
      ];
    default:
      return may('patch', WORKLOAD_KINDS);
  }
}

/** What the Kubernetes source follows. Whether that includes nodes depends on the environment. */
function watches({ sources, environments }: Settings, environment = ''): Permission[] {
  if (!sources.kubernetes.enabled) return [];
  const where = environments[environment];
  const nodes =
    where && watchesNodes(sources.kubernetes, where) ? (['list', 'watch'] as const) : [];
  return [
    ...may('watch', ['Pod', ...WORKLOAD_KINDS]),
    ...nodes
      .flatMap((verb) => may(verb, ['Node']))
      .map((right): Permission => ({ ...right, scope: 'cluster' })),
  ];
}

/** As `kubectl auth can-i` takes it, such as `patch deployments.apps`. */
export function describePermission({ group, resource, verb, name }: Permission): string {
  return `${verb} ${resource}${group && `.${group}`}${name === undefined ? '' : `/${name}`}`;
}

/**
 * The least that Pullcord needs, each right once. Only the reconciler needs `write`, and it does
 * for a dry run too, which the API server authorises like the real thing.
 */
export function permissionsNeeded(
  { actions, settings }: Config,
  environment?: string,
): { read: Permission[]; write: Permission[] } {
  const needed = actions.flatMap(({ steps }) => steps.flatMap(permissionsOf));
  const rights = [...new Map(needed.map((right) => [describePermission(right), right])).values()];
  const reads = ({ verb, resource }: Permission): boolean =>
    verb === 'get' && resource !== 'pods/exec';
  const killSwitch: Permission = {
    group: '',
    resource: 'configmaps',
    verb: 'get',
    scope: 'control-namespace',
    name: KILL_SWITCH_NAME,
  };
  return {
    read: [...READS, ...watches(settings, environment), ...rights.filter(reads)],
    write: [...rights.filter((right) => !reads(right)), killSwitch],
  };
}
