import type { WorkloadRef } from '../api/v1/refs.ts';
import type { PodProblem, WorkloadState } from '../api/v1/workload.ts';
import type { Time } from '../base/time.ts';
import { isReady, podProblems, replicasOf } from './health.ts';
import type { Autoscaler, Pod, Workload } from './objects.ts';
import { gitDeclaresRestart, ownerOf } from './ownership.ts';
import { markedUnsafe, RESTARTED_AT, templateDigest } from './revisions.ts';

function rolloutsHeld({ spec: { paused, updateStrategy } }: Workload): string | undefined {
  if (paused) return 'its rollouts are paused';
  if (updateStrategy?.type === 'OnDelete')
    return 'its pods are replaced only when someone deletes them';
  return updateStrategy?.rollingUpdate?.partition ? 'its rollouts stop at a partition' : undefined;
}

function waitsForPod({ kind }: WorkloadRef, { spec }: Workload, pods: Pod[]): string | undefined {
  if (kind !== 'StatefulSet' || spec.podManagementPolicy === 'Parallel') return undefined;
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
  const problems = new Map<PodProblem, string[]>();
  const troubledNodes = new Set<string>();
  for (const pod of pods) {
    for (const problem of podProblems(pod, now)) {
      problems.set(problem, [...(problems.get(problem) ?? []), pod.metadata.name]);
      if (pod.spec?.nodeName) troubledNodes.add(pod.spec.nodeName);
    }
  }
  return {
    uid: metadata.uid,
    replicas: replicasOf(ref.kind, workload),
    problems: [...problems].map(([problem, names]) => ({
      problem,
      pods: names.length,
      example: names[0] ?? '',
    })),
    troubledNodes: [...troubledNodes].sort().slice(0, 20),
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
