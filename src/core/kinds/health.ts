import type { WorkloadKind } from '../api/v1/refs.ts';
import { PodProblem, Replicas } from '../api/v1/workload.ts';
import { MINUTE, toTime, type Time } from '../base/time.ts';
import type { ContainerStatus, Pod, Workload } from './objects.ts';

export function replicasOf(
  kind: WorkloadKind,
  { metadata, spec, status = {} }: Workload,
): Replicas {
  const [wanted = 0, total = 0, updated = 0, ready = 0] =
    kind === 'DaemonSet'
      ? [
          status.desiredNumberScheduled,
          status.currentNumberScheduled,
          status.updatedNumberScheduled,
          status.numberReady,
        ]
      : [spec.replicas ?? 1, status.replicas, status.updatedReplicas, status.readyReplicas];
  const observed = (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  return { wanted, ready, rolledOut: observed && updated >= wanted && total <= updated };
}

export function updatedPods({ status = {} }: Workload): number {
  return status.updatedReplicas ?? status.updatedNumberScheduled ?? 0;
}

/** Pods of an unfinished rollout say nothing for the change, and no pods at all is not health. */
export function readyShare({ wanted, ready, rolledOut }: Replicas): number {
  return rolledOut && wanted > 0 ? Math.min(1, ready / wanted) : 0;
}

const WAITING_REASONS = new Map<string | undefined, PodProblem>([
  ['CrashLoopBackOff', 'crash-looping'],
  ['ImagePullBackOff', 'image-pull-failing'],
  ['ErrImagePull', 'image-pull-failing'],
  ['ErrImageNeverPull', 'image-pull-failing'],
  ['InvalidImageName', 'image-pull-failing'],
  ['CreateContainerConfigError', 'misconfigured'],
]);

/** How long a container's last exit stays relevant. */
const RECENT_EXIT = 15 * MINUTE;

/** A pod younger than this may simply be starting. */
const STARTING = 2 * MINUTE;

function containerProblems(container: ContainerStatus, now: Time): PodProblem[] {
  const waiting = WAITING_REASONS.get(container.state?.waiting?.reason);
  const problems = waiting ? [waiting] : [];
  const exit = container.state?.terminated ?? container.lastState?.terminated;
  if (!exit?.finishedAt || now - toTime(exit.finishedAt) > RECENT_EXIT) return problems;
  if (exit.reason === 'OOMKilled') problems.push('oom-killed');
  // Between back-offs a crashing container shows as running or terminated.
  if (exit.exitCode !== 0 && container.restartCount > 0 && !container.ready)
    problems.push('crash-looping');
  return problems;
}

export function podProblems(pod: Pod, now: Time): PodProblem[] {
  const { metadata, status = {} } = pod;
  const { conditions = [], containerStatuses = [], initContainerStatuses = [] } = status;
  // Evicted pods linger as Failed long after they were replaced.
  if (metadata.deletionTimestamp || status.phase === 'Failed') return [];
  if (conditions.some(({ reason }) => reason === 'Unschedulable')) return ['unschedulable'];
  const problems = [...initContainerStatuses, ...containerStatuses].flatMap((container) =>
    containerProblems(container, now),
  );
  if (problems.length > 0) return [...new Set(problems)];
  const starting = now - toTime(metadata.creationTimestamp) < STARTING;
  return status.phase === 'Running' && !isReady(pod) && !starting ? ['running-but-unready'] : [];
}

export function isReady({ status }: Pod): boolean {
  return (
    status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false
  );
}
