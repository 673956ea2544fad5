import { resourceOf, WORKLOAD_KINDS, type Kind } from './cluster/objects.ts';
import { watchesNodes } from './config/alert-sources.ts';
import type { Config } from './config/config.ts';
import type { Settings } from './config/settings.ts';
import type { AuthoredStep } from './config/steps.ts';

/** One thing that Pullcord may do, in RBAC's words. */
export interface Right {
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

function may(verb: Right['verb'], kinds: readonly Kind[]): Right[] {
  return kinds.map((kind) => ({ group: GROUPS[kind], resource: resourceOf(kind), verb }));
}

/** What it takes to follow an alert to its workload, and what the tools read there. */
const READS: Right[] = [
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
function rightsOf(step: AuthoredStep): Right[] {
  const edit = (kind: Kind, only: Partial<Right>): Right[] =>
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
function watches({ sources, environments }: Settings, environment = ''): Right[] {
  if (!sources.kubernetes.enabled) return [];
  const where = environments[environment];
  const nodes =
    where && watchesNodes(sources.kubernetes, where) ? (['list', 'watch'] as const) : [];
  return [
    ...may('watch', ['Pod', ...WORKLOAD_KINDS]),
    ...nodes
      .flatMap((verb) => may(verb, ['Node']))
      .map((right): Right => ({ ...right, scope: 'cluster' })),
  ];
}

/** As `kubectl auth can-i` takes it, such as `patch deployments.apps`. */
export function describeRight({ group, resource, verb, name }: Right): string {
  return `${verb} ${resource}${group && `.${group}`}${name === undefined ? '' : `/${name}`}`;
}

/**
 * The least that Pullcord needs, each right once. Only the reconciler needs `write`, and it does
 * for a dry run too, which the API server authorises like the real thing.
 */
export function rightsNeeded(
  { actions, settings }: Config,
  environment?: string,
): { read: Right[]; write: Right[] } {
  const needed = actions.flatMap(({ steps }) => steps.flatMap(rightsOf));
  const rights = [...new Map(needed.map((right) => [describeRight(right), right])).values()];
  const reads = ({ verb, resource }: Right): boolean => verb === 'get' && resource !== 'pods/exec';
  const killSwitch: Right = {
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
