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

/** Whether the write reaches pods of the workload that are running. */
export function noticesAtOnce(workload: WorkloadRef, object: Rewound, ties: Ties): boolean {
  const { target } = object.entry;
  return ties
    .waysOf(workload, target)
    .some((way) => !way.atStart && (target.kind !== 'ConfigMap' || readsWhatChanges(way, object)));
}

/** Whether its controller adds and replaces no pods until one of them is ready. */
function isWaitingForPod({ ref, workload, pods }: Consumer, now: Time): boolean {
  return (
    traitsOf(ref.kind).waitsForEachPod?.(workload) === true &&
    pods.some((pod) => !isReady(pod) || podProblems(pod, now).length > 0)
  );
}

/** Its controller has been refused a pod, and waits longer before each new try. */
function lacksPods(consumer: Consumer, now: Time): boolean {
  const { ref, workload, pods } = consumer;
  if (isWaitingForPod(consumer, now)) return false;
  return pods.length < podCounts(ref.kind, workload).wanted || refusalOf(workload) !== undefined;
}

/** Whether its pods would go on as they are once the object is back. Those that only wait to try again `perhaps` would. */
type Lag = 'for-good' | 'perhaps' | undefined;

function lagBehindAdmission(consumer: Consumer, object: Rewound, now: Time): Lag {
  const { pods, troubledSince } = consumer;
  const { target, at, notBefore = at } = object.entry;
  if (lacksPods(consumer, now)) return 'perhaps';
  // A quota leaves no mark on a pod that it lets in.
  if (target.kind === 'ResourceQuota') return undefined;
  // What admission writes into a pod, such as a default limit, stays for as long as the pod does.
  // So does its token, which is void once its account has been deleted.
  const since = target.kind === 'ServiceAccount' && !object.now ? 0 : notBefore;
  const admitted = pods.filter(({ metadata }) => toTime(metadata.creationTimestamp) >= since);
  const isHarmed = (pod: Pod): boolean =>
    troubledSince !== undefined || podProblems(pod, now).length > 0;
  return admitted.some(isHarmed) ? 'for-good' : undefined;
}

function lagBehindConfig({ pods, troubledSince }: Consumer, object: Rewound, ways: Tie[]): Lag {
  const { at, notBefore = at } = object.entry;
  const reads = ways.filter((way) => readsWhatChanges(way, object));
  if (reads.length === 0) return undefined;
  // The kubelet never updates the files of an immutable one, even once it has been made anew.
  const isReadOnce = object.now?.immutable === true || reads.some(({ atStart }) => atStart);
  // Nothing says whether a program reads a mounted file again, except trouble that began with no start.
  const until = isReadOnce ? Infinity : (troubledSince ?? -Infinity);
  const running = pods.filter(({ status }) => status?.phase === 'Running');
  if (running.flatMap(startsOf).some((start) => start >= notBefore && start <= until))
    return 'for-good';
  const isFailing = (pod: Pod): boolean => !isReady(pod) && Math.max(...startsOf(pod)) >= notBefore;
  // Once a hotfix has replaced the pods that the trouble began in, that is no longer known.
  const isSuccessor = ({ metadata }: Pod): boolean =>
    toTime(metadata.creationTimestamp) > Math.max(notBefore, troubledSince ?? Infinity);
  const mayLag = pods.some(isFailing) || (running.length > 0 && running.every(isSuccessor));
  return mayLag ? 'perhaps' : undefined;
}

function lagOf(consumer: Consumer, object: Rewound, now: Time): Lag {
  const { target } = object.entry;
  const ways = consumer.ties.waysOf(consumer.ref, target);
  if (ways.length === 0) return undefined;
  if (target.kind === 'ConfigMap') return lagBehindConfig(consumer, object, ways);
  return definitionOf(target.kind).restore?.admitsPods
    ? lagBehindAdmission(consumer, object, now)
    : undefined;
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
  const own = plan.find(({ entry }) => sameRef(entry.target, consumer.ref));
  if (own?.goal === null) return [];
  const rollsOut = own !== undefined && replacesTemplate(own);
  const lags = rollsOut ? [] : plan.flatMap((object) => lagOf(consumer, object, now) ?? []);
  const forGood = lags.includes('for-good') || undefined;
  const restart = lags.length > 0 ? [{ pods: 'all' as const, forGood }] : [];
  const isStuck = (rollsOut || restart.length > 0) && isWaitingForPod(consumer, now);
  return isStuck ? [...restart, { pods: 'stuck' }] : restart;
}
