import type { Strategy } from '../api/v1/prediction.ts';
import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import type { Replicas, WorkloadState } from '../api/v1/workload.ts';
import { groupBy, unique } from '../base/lists.ts';
import { itemsAt, textAt } from '../base/select.ts';
import type { Time } from '../base/time.ts';
import { countPods, rolloutsHeld, type PodCounts } from './define-workload.ts';
import type { Autoscaler } from './definitions/autoscaler.ts';
import { isReady, isStarting, lastStartOf, podProblems, type Pod } from './definitions/pod.ts';
import type { ListedWorkload } from './family.ts';
import { traitsOf } from './kinds.ts';
import { controllerOf, type Workload } from './objects.ts';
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

/** One that cannot read its metrics would not use a higher maximum, and nor would one that wants no more. */
function isHeldAtMax(autoscaler: Autoscaler, wanted: number): boolean {
  const { minReplicas = 1, maxReplicas } = autoscaler.spec;
  const isContent = itemsAt(autoscaler, 'status.conditions.*').some(
    (condition) =>
      ['ScalingActive', 'ScalingLimited'].includes(textAt(condition, 'type') ?? '') &&
      textAt(condition, 'status') === 'False',
  );
  return wanted === maxReplicas && minReplicas < maxReplicas && !isContent;
}

/**
 * A controller such as Flagger copies a workload, serves from the copy, and keeps the original at
 * zero. It leaves no mark on the original, so the copy is known by its name and its containers.
 */
export function standInFor(
  ref: WorkloadRef,
  original: Workload,
  others: ListedWorkload[],
): WorkloadRef | undefined {
  const containers = ({ spec }: Workload): string =>
    spec.template.spec.containers.map(({ name }) => name).join();
  return others.find((other) => {
    const controller = controllerOf(other.metadata);
    return (
      controller !== undefined &&
      other.ref.kind === ref.kind &&
      (controller.name === ref.name || other.ref.name.startsWith(`${ref.name}-`)) &&
      containers(other) === containers(original) &&
      podCounts(other.ref.kind, other).wanted > 0
    );
  })?.ref;
}

function autoscalerState(autoscaler: Autoscaler, wanted: number): WorkloadState['autoscaler'] {
  const { metadata, spec } = autoscaler;
  const { name, uid } = metadata;
  const owner = ownerOf({ ...metadata, kind: 'HorizontalPodAutoscaler' }, metadata);
  const heldAtMax = isHeldAtMax(autoscaler, wanted) || undefined;
  return { name, uid, min: spec.minReplicas ?? 1, max: spec.maxReplicas, heldAtMax, owner };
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
  const starts = pods.flatMap(lastStartOf).sort((a, b) => a - b);
  const replicas = replicasOf(ref.kind, workload);
  return {
    uid: metadata.uid,
    replicas,
    problems: [...groupBy(found, ({ problem }) => problem)].map(([problem, some]) => ({
      problem,
      pods: some.length,
      example: some[0]?.pod.metadata.name ?? '',
      container: some[0]?.container,
      says: some[0]?.message?.slice(0, 300),
      since: some.flatMap(({ since }) => since ?? []).sort((a, b) => a - b)[0],
      neverReady: some.every(({ neverReady }) => neverReady) || undefined,
    })),
    starting: pods.filter((pod) => isStarting(pod, now)).length || undefined,
    firstStart: starts[0],
    lastStart: starts.at(-1),
    troubledNodes: unique(nodes).sort().slice(0, 20),
    containers: spec.template.spec.containers.map(({ name }) => name),
    initContainers: spec.template.spec.initContainers?.map(({ name }) => name),
    defaultContainer: defaultContainer(workload),
    helmRelease: metadata.annotations?.['meta.helm.sh/release-name'],
    template: templateDigest(spec.template),
    restartedAt: spec.template.metadata?.annotations?.[RESTARTED_AT] ?? null,
    rolloutsHeld: rolloutsHeld(workload),
    waitsForPod: waitsForPod(ref, workload, pods),
    unsafeToRollBack: markedUnsafe(metadata),
    gitDeclaresRestart: gitDeclaresRestart(metadata) || undefined,
    autoscaler: autoscaler && autoscalerState(autoscaler, replicas.wanted),
  };
}
