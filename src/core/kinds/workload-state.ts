import type { Strategy } from '../api/v1/prediction.ts';
import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import type { Replicas, WorkloadState } from '../api/v1/workload.ts';
import { groupBy, unique } from '../base/lists.ts';
import { textAt } from '../base/select.ts';
import type { Time } from '../base/time.ts';
import { countPods, rolloutsHeld, type PodCounts } from './define-workload.ts';
import type { Autoscaler } from './definitions/autoscaler.ts';
import { isReady, podProblems, type Pod } from './definitions/pod.ts';
import { traitsOf } from './kinds.ts';
import type { Workload } from './objects.ts';
import { gitDeclaresRestart, ownerOf } from './ownership.ts';
import { RESTARTED_AT, templateDigest } from './pod-template.ts';
import { markedUnsafe } from './revisions.ts';

export function podCounts(kind: WorkloadKind, workload: Workload): PodCounts {
  return countPods(traitsOf(kind), workload);
}

export function replicasOf(kind: WorkloadKind, workload: Workload): Replicas {
  const { wanted, ready, rolledOut } = podCounts(kind, workload);
  return { wanted, ready, rolledOut };
}

/** Pods of an unfinished rollout say nothing for the change, and no pods at all is not health. */
export function readyShare({ wanted, ready, rolledOut }: Replicas): number {
  return rolledOut && wanted > 0 ? Math.min(1, ready / wanted) : 0;
}

/** With the defaults that the API server would fill in. */
export function strategyOf(kind: WorkloadKind, { spec }: Workload): Strategy {
  const limit = (name: 'maxUnavailable' | 'maxSurge'): string =>
    textAt(spec, `strategy|updateStrategy.rollingUpdate.${name}`) ?? traitsOf(kind).rollout[name];
  return {
    type: textAt(spec, 'strategy.type') === 'Recreate' ? 'recreate' : 'rolling',
    maxUnavailable: limit('maxUnavailable'),
    maxSurge: limit('maxSurge'),
  };
}

function waitsForPod({ kind }: WorkloadRef, workload: Workload, pods: Pod[]): string | undefined {
  if (!traitsOf(kind).waitsForEachPod?.(workload)) return undefined;
  return pods.find((pod) => !isReady(pod) && !pod.metadata.deletionTimestamp)?.metadata.name;
}

function defaultContainer({ metadata, spec: { template } }: Workload): string | undefined {
  const names = template.spec.containers.map(({ name }) => name);
  const named = template.metadata?.annotations?.['kubectl.kubernetes.io/default-container'];
  return names.length === 1 ? names[0] : (named ?? names.find((name) => name === metadata.name));
}

function autoscalerState({ metadata, spec }: Autoscaler): WorkloadState['autoscaler'] {
  const { name, uid } = metadata;
  const owner = ownerOf({ ...metadata, kind: 'HorizontalPodAutoscaler' }, metadata);
  return { name, uid, min: spec.minReplicas ?? 1, max: spec.maxReplicas, owner };
}

/** What reasoners and verbs know of a workload. It holds no environment values, which may be secrets. */
export function stateOf(
  ref: WorkloadRef,
  workload: Workload,
  pods: Pod[],
  autoscaler: Autoscaler | undefined,
  now: Time,
): WorkloadState {
  const { metadata, spec } = workload;
  const found = pods.flatMap((pod) => podProblems(pod, now).map((each) => ({ ...each, pod })));
  const nodes = found.flatMap(({ pod }) => pod.spec?.nodeName || []);
  return {
    uid: metadata.uid,
    replicas: replicasOf(ref.kind, workload),
    problems: [...groupBy(found, ({ problem }) => problem)].map(([problem, some]) => ({
      problem,
      pods: some.length,
      example: some[0]?.pod.metadata.name ?? '',
      container: some[0]?.container,
    })),
    troubledNodes: unique(nodes).sort().slice(0, 20),
    containers: spec.template.spec.containers.map(({ name }) => name),
    defaultContainer: defaultContainer(workload),
    template: templateDigest(spec.template),
    restartedAt: spec.template.metadata?.annotations?.[RESTARTED_AT] ?? null,
    rolloutsHeld: rolloutsHeld(workload),
    waitsForPod: waitsForPod(ref, workload, pods),
    unsafeToRollBack: markedUnsafe(metadata),
    gitDeclaresRestart: gitDeclaresRestart(metadata) || undefined,
    autoscaler: autoscaler && autoscalerState(autoscaler),
  };
}
