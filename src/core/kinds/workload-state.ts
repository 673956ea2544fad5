import type { Strategy } from '../api/v1/prediction.ts';
import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import type { PodProblem, Replicas, WorkloadState } from '../api/v1/workload.ts';
import { textAt } from '../base/select.ts';
import type { Time } from '../base/time.ts';
import { countPods, rolloutsHeld } from './define-workload.ts';
import type { Autoscaler } from './definitions/autoscaler.ts';
import { isReady, podProblems, type Pod } from './definitions/pod.ts';
import { traitsOf } from './kinds.ts';
import type { Workload } from './objects.ts';
import { gitDeclaresRestart, ownerOf } from './ownership.ts';
import { RESTARTED_AT, templateDigest } from './pod-template.ts';
import { markedUnsafe } from './revisions.ts';

export function podCounts(kind: WorkloadKind, workload: Workload): Replicas & { updated: number } {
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

/** What reasoners and verbs know of a workload. It holds no environment values, which may be secrets. */
export function stateOf(
  ref: WorkloadRef,
  workload: Workload,
  pods: Pod[],
  autoscaler: Autoscaler | undefined,
  now: Time,
): WorkloadState {
  const { metadata, spec } = workload;
  const problems = new Map<PodProblem, WorkloadState['problems'][number]>();
  const nodes = new Set<string>();
  for (const pod of pods)
    for (const { problem, container } of podProblems(pod, now)) {
      const first = problems.get(problem) ?? {
        problem,
        pods: 0,
        example: pod.metadata.name,
        container,
      };
      problems.set(problem, { ...first, pods: first.pods + 1 });
      if (pod.spec?.nodeName) nodes.add(pod.spec.nodeName);
    }
  return {
    uid: metadata.uid,
    replicas: replicasOf(ref.kind, workload),
    problems: [...problems.values()],
    troubledNodes: [...nodes].sort().slice(0, 20),
    containers: spec.template.spec.containers.map(({ name }) => name),
    defaultContainer: defaultContainer(workload),
    template: templateDigest(spec.template),
    restartedAt: spec.template.metadata?.annotations?.[RESTARTED_AT] ?? null,
    rolloutsHeld: rolloutsHeld(workload),
    waitsForPod: waitsForPod(ref, workload, pods),
    unsafeToRollBack: markedUnsafe(metadata),
    gitDeclaresRestart: gitDeclaresRestart(metadata) || undefined,
    autoscaler: autoscaler && {
      name: autoscaler.metadata.name,
      uid: autoscaler.metadata.uid,
      min: autoscaler.spec.minReplicas ?? 1,
      max: autoscaler.spec.maxReplicas,
      owner: ownerOf(
        { ...autoscaler.metadata, kind: 'HorizontalPodAutoscaler' },
        autoscaler.metadata,
      ),
    },
  };
}
