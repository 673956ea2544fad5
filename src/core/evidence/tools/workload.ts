import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { PodProblem, WorkloadState } from '../../api/v1/workload.ts';
import { count } from '../../base/text.ts';
import { autoscalerOf } from '../../kinds/definitions/autoscaler.ts';
import {
  createdAt,
  isReady,
  livePods,
  podProblems,
  readinessChangedAt,
} from '../../kinds/definitions/pod.ts';
import { findOwner, listWorkloads, podsOf } from '../../kinds/family.ts';
import { WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import type { Workload } from '../../kinds/objects.ts';
import { may } from '../../kinds/permissions.ts';
import { standInFor, stateOf } from '../../kinds/workload-state.ts';
import { defineSign, defineTool, kubectlName, type Seen } from '../definition.ts';
import type { Readers } from '../readers.ts';

/** What it takes to find a workload's revisions and pods. */
export const FAMILY_PERMISSIONS = [
  ...may('get', WORKLOAD_KINDS),
  ...may('list', ['ReplicaSet', 'ControllerRevision', 'Pod']),
];

export function isHealthy({ replicas: { wanted, ready }, problems }: WorkloadState): boolean {
  return wanted > 0 && ready >= wanted && problems.length === 0;
}

export function describeProblem(found: WorkloadState['problems'][number]): string {
  const where = found.container === undefined ? '' : ` (container ${found.container})`;
  return `${count(found.pods, 'pod')} ${found.problem}, such as ${found.example}${where}`;
}

/**
 * The Component that Backstage would show this workload under, where the Component's own name finds
 * none. One that has its workload may still lend its label to another, such as its cache.
 */
async function declaredAs(
  ref: WorkloadRef,
  workload: Workload,
  { cluster, config }: Readers,
): Promise<string | undefined> {
  for (const { name, workload: named } of config.componentsSelecting(ref, workload)) {
    const found = await Promise.all(
      (named.kind ? [named.kind] : WORKLOAD_KINDS).map((kind) =>
        cluster.get({ kind, namespace: ref.namespace, name: named.name }),
      ),
    );
    if (!found.some(Boolean)) return name;
  }
  return undefined;
}

const workloadSign = defineSign({
  name: 'workload',
  // The reasoner answers `recent-rollout` itself, since it weighs all changes together.
  value: z
    .enum(['recent-rollout', ...PodProblem.known, 'scaled-to-zero', 'healthy'])
    .describe('The workload, or one of its pods, is in this state.'),
  find(state, [seen]: Seen<WorkloadState>[], { service }) {
    if (!seen) return [];
    const { handle, data } = seen;
    const { wanted, ready } = data.replicas;
    if (state === 'scaled-to-zero' && wanted === 0 && !data.standIn)
      return [{ handle, shows: `${service.name} is scaled to zero` }];
    if (state === 'healthy' && isHealthy(data))
      return [{ handle, shows: `${ready} of ${count(wanted, 'pod')} ready` }];
    const found = data.problems.find(({ problem }) => problem === state);
    if (!found) return [];
    const { container } = found;
    const target = container === undefined ? undefined : { ...service.workload, container };
    return [{ handle, shows: describeProblem(found), target }];
  },
  absence: (state) => `the workload is not ${state}`,
});

export const workloadTool = defineTool({
  name: 'workload',
  description: 'Its replicas, and what is wrong with its pods.',
  arguments: WorkloadRef,
  result: WorkloadState,
  role: 'live',
  calledFor: 'each-suspect',
  offered: {},
  permissions: [
    ...FAMILY_PERMISSIONS,
    ...may('list', ['HorizontalPodAutoscaler', 'Rollout', ...WORKLOAD_KINDS]),
  ],
  async read(ref, context) {
    const { cluster, now } = context;
    const workload = await cluster.get(ref);
    if (!workload) return undefined;
    const [pods, autoscalers, owner] = await Promise.all([
      podsOf(cluster, ref, workload),
      cluster.list('HorizontalPodAutoscaler', ref.namespace),
      findOwner(cluster, ref, workload.metadata),
    ]);
    const troubled = pods
      .filter((pod) => podProblems(pod, now).length > 0)
      .map(createdAt)
      .sort((a, b) => a - b);
    const ready = livePods(pods)
      .filter(isReady)
      .map(readinessChangedAt)
      .sort((a, b) => a - b);
    const state = stateOf(ref, workload, pods, autoscalerOf(ref, autoscalers), now);
    const others =
      state.replicas.wanted === 0
        ? await listWorkloads((kind) => cluster.list(kind, ref.namespace))
        : [];
    return {
      ...state,
      standIn: standInFor(ref, workload, others),
      oldestTroubledPod: troubled[0],
      newestTroubledPod: troubled.at(-1),
      lastReady: ready.at(-1),
      owner,
      declaredAs: await declaredAs(ref, workload, context),
    };
  },
  command: (ref) => `kubectl describe ${kubectlName(ref)}`,
  prose: ['says'],
  signs: [workloadSign],
});
