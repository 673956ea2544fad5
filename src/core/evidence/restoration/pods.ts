import type { Tie } from '../../api/v1/change.ts';
import type { WorkloadRef } from '../../api/v1/refs.ts';
import type { LaggingPods } from '../../api/v1/restoration.ts';
import { same } from '../../base/json.ts';
import { valueAt } from '../../base/path.ts';
import { textsAt } from '../../base/select.ts';
import { toTime, type Time } from '../../base/time.ts';
import { TEMPLATE } from '../../edit/edit.ts';
import { editsBetween } from '../../journal/swaps.ts';
import { refusalOf } from '../../kinds/define-workload.ts';
import { isReady, podProblems, type Pod } from '../../kinds/definitions/pod.ts';
import { definitionOf, traitsOf } from '../../kinds/kinds.ts';
import { sameRef, type Workload } from '../../kinds/objects.ts';
import type { Ties } from '../../kinds/ties.ts';
import { podCounts } from '../../kinds/workload-state.ts';
import type { Rewound } from './plan.ts';

/** One workload that a restore may concern. */
export interface Consumer {
  ref: WorkloadRef;
  workload: Workload;
  /** Those that are not on their way out. */
  pods: Pod[];
  ties: Ties;
  /** When its trouble began. It is known only for the service that the fix is for. */
  troubledSince?: Time;
}

/** A container reads its variables and its `subPath` files each time that it starts. */
function startsOf(pod: Pod): Time[] {
  const statuses = 'status.containerStatuses|initContainerStatuses.*';
  const starts = textsAt(pod, `${statuses}.state|lastState.running|terminated.startedAt`);
  return [pod.metadata.creationTimestamp, ...starts].map(toTime);
}

function readsWhatChanges({ keys }: Tie, { now, goal }: Rewound): boolean {
  return editsBetween(now, goal).some(({ path: [field, key] }) =>
    field === 'data' || field === 'binaryData'
      ? (keys?.includes(key as string) ?? true)
      : field === undefined,
  );
}

/** Its controller has been refused a pod, and waits longer before each new try. */
function lacksPods({ ref, workload, pods }: Consumer): boolean {
  return pods.length < podCounts(ref.kind, workload).wanted || refusalOf(workload) !== undefined;
}

/** How long its pods would go on as they are once the object is back, if they would at all. */
function lagOf(
  consumer: Consumer,
  object: Rewound,
  now: Time,
): 'for-good' | 'back-off' | undefined {
  const { ref, pods, ties, troubledSince } = consumer;
  const { target, at, notBefore = at } = object.entry;
  const ways = ties.waysOf(ref, target);
  if (ways.length === 0) return undefined;
  const starts = pods.filter(({ status }) => status?.phase === 'Running').flatMap(startsOf);
  const failing = pods.filter((pod) => !isReady(pod) && Math.max(...startsOf(pod)) >= notBefore);

  if (definitionOf(target.kind).restore?.admitsPods) {
    // What admission writes into a pod, such as a default limit, stays for as long as the pod does.
    // So does its token, which is void once its account has been deleted.
    const since = target.kind === 'ServiceAccount' && !object.now ? 0 : notBefore;
    const admitted = pods.filter(({ metadata }) => toTime(metadata.creationTimestamp) >= since);
    const isHarmed = (pod: Pod): boolean =>
      troubledSince !== undefined || podProblems(pod, now).length > 0;
    if (lacksPods(consumer)) return 'back-off';
    return admitted.some(isHarmed) ? 'for-good' : undefined;
  }
  const reads = ways.filter((way) => readsWhatChanges(way, object));
  if (target.kind !== 'ConfigMap' || reads.length === 0) return undefined;
  // Nothing says whether a program reads a mounted file again, except trouble that began with no start.
  const until = reads.some(({ atStart }) => atStart) ? Infinity : (troubledSince ?? -Infinity);
  if (starts.some((start) => start >= notBefore && start <= until)) return 'for-good';
  return failing.length > 0 ? 'back-off' : undefined;
}

export function replacesTemplate({ now, goal }: Rewound): boolean {
  return !same(valueAt(now, TEMPLATE), valueAt(goal, TEMPLATE));
}

/** What it takes for a workload's pods to follow these objects. */
export function replacementsFor(
  consumer: Consumer,
  plan: Rewound[],
  now: Time,
): Pick<LaggingPods, 'pods' | 'forGood'>[] {
  const { ref, workload, pods } = consumer;
  const own = plan.find(({ entry }) => sameRef(entry.target, ref));
  if (own?.goal === null) return [];
  const rollsOut = own !== undefined && replacesTemplate(own);
  const lags = rollsOut ? [] : plan.flatMap((object) => lagOf(consumer, object, now) ?? []);
  const forGood = lags.includes('for-good') || undefined;
  const restart = lags.length > 0 ? [{ pods: 'all' as const, forGood }] : [];
  const waits =
    traitsOf(ref.kind).waitsForEachPod?.(workload) &&
    pods.some((pod) => !isReady(pod) || podProblems(pod, now).length > 0);
  return waits && (rollsOut || restart.length > 0) ? [...restart, { pods: 'stuck' }] : restart;
}
