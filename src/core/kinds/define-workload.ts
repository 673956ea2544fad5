import type { Replicas } from '../api/v1/workload.ts';
import { formatDuration } from '../base/time.ts';
import type { KindDefinition, PodNames, Symptom, Waits, WorkloadTraits } from './definition.ts';
import { annotationPath, describeRef, type Condition, type Workload } from './objects.ts';

type Given<K extends string> = Pick<
  KindDefinition<K, Workload>,
  'kind' | 'description' | 'api' | 'custom' | 'restore' | 'references'
> & {
  podNames: PodNames;
  workload: WorkloadTraits;
  /** The annotations that its controller keeps on it. */
  counters?: string[];
};

/** A workload is what runs a service, and what verbs act on. This fills in what they all share. */
export function defineWorkload<K extends string>(given: Given<K>): KindDefinition<K, Workload> {
  const { podNames, counters = [], ...own } = given;
  return {
    restore: {},
    ...own,
    reads: ['get', 'list'],
    editable: true,
    discovery: 'required',
    alerts: { labels: [given.kind.toLowerCase()], configurable: true },
    pods: { template: 'spec.template', names: podNames },
    journal: { notes: 'fields', routine: () => counters.map(annotationPath) },
    symptoms: (workload, waits) => stuckRollout(given, workload, waits),
  };
}

function isObserved({ metadata, status }: Workload): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

export type PodCounts = Replicas & { updated: number };

export function countPods(traits: WorkloadTraits, workload: Workload): PodCounts {
  const { spec, status = {} } = workload;
  const counts = traits.counts?.(workload) ?? {
    wanted: spec.replicas ?? 1,
    total: status.replicas,
    updated: status.updatedReplicas,
    ready: status.readyReplicas,
  };
  const { wanted = 0, total = 0, updated = 0, ready = 0 } = counts;
  const rolledOut = isObserved(workload) && updated >= wanted && total <= updated;
  return { wanted, ready, rolledOut, updated };
}

/** Why a change to its pod template would not reach all of its pods. */
export function rolloutsHeld({ spec: { paused, updateStrategy } }: Workload): string | undefined {
  if (paused) return 'its rollouts are paused';
  if (updateStrategy?.type === 'OnDelete')
    return 'its pods are replaced only when someone deletes them';
  return updateStrategy?.rollingUpdate?.partition ? 'its rollouts stop at a partition' : undefined;
}

export function isPastDeadline({ status }: Workload): boolean {
  return status?.conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded') ?? false;
}

/** What its controller says while the API server refuses it a pod. */
export function refusalOf({ status }: Pick<Workload, 'status'>): Condition | undefined {
  return status?.conditions?.find(
    ({ type, status }) => type === 'ReplicaFailure' && status === 'True',
  );
}

function stuckRollout(given: Given<string>, workload: Workload, waits: Waits): Symptom[] {
  const { kind, workload: traits } = given;
  const { metadata } = workload;
  if (rolloutsHeld(workload) || metadata.deletionTimestamp) return [];
  const { wanted, updated, ready, rolledOut } = countPods(traits, workload);
  if (rolledOut && !isPastDeadline(workload)) return [];

  const symptom = { name: 'RolloutStuck', owner: describeRef({ ...metadata, kind }) };
  const { hasDeadline } = traits.rollout;
  if (hasDeadline && !(isPastDeadline(workload) && isObserved(workload))) return [symptom];
  const [after, why] = hasDeadline
    ? [0, 'is past its progress deadline']
    : [waits.stuckAfter, `has not moved for ${formatDuration(waits.stuckAfter)}`];
  const raises = {
    after,
    severity: 'warning',
    summary: `The rollout of ${symptom.owner} ${why}`,
    labels: { namespace: metadata.namespace, [kind.toLowerCase()]: metadata.name },
    facts: { wanted, updated, ready },
  } as const;
  const progress = hasDeadline ? undefined : `${metadata.generation ?? 0} ${updated}`;
  return [{ ...symptom, raises, progress }];
}
