import type { PodProblem, Replicas } from '../api/v1/workload.ts';
import { unique } from '../base/lists.ts';
import { SECOND, toTime, type Duration, type Time } from '../base/time.ts';
import { KUBERNETES_FOR, type KubernetesSettings } from '../config/alert-sources.ts';
import type { Baseline } from '../evidence/baseline.ts';
import type { ClusterEvent } from '../kinds/definitions/event.ts';
import {
  createdAt,
  isReady,
  isStarting,
  livePods,
  podProblems,
  readinessChangedAt,
  type Pod,
} from '../kinds/definitions/pod.ts';
import type { SeenSymptom } from './episodes.ts';
import { harm, type Found, type Judging } from './harm.ts';

const NAME = 'PodsFailing';

/** A workload and its pods, as they are now. */
export interface PodsNow {
  replicas: Replicas;
  /** Those on their way out too. */
  pods: Pod[];
  /** Warnings about the workload, its revisions and its pods. They are read only while something is amiss. */
  warnings: ClusterEvent[];
}

/** A cluster autoscaler or a volume's provisioner may yet make room, and takes minutes to. */
const MAY_GET_ROOM =
  /Insufficient|Too many pods|unbound|anti-affinity|topology spread|free ports|volume count|not-ready/;
/** The server is up, and says that the probe asks for the wrong thing. */
const WRONG_PROBE = /^(?:Readiness|Startup) probe failed.*statuscode: 40[0-5]/;

export function isSettled({ replicas, pods }: Omit<PodsNow, 'warnings'>): boolean {
  return replicas.rolledOut && replicas.ready >= replicas.wanted && livePods(pods).every(isReady);
}

/** Whether pods are being replaced, which costs its callers a few requests. */
export function isRolling({ replicas, pods }: Omit<PodsNow, 'warnings'>, now: Time): boolean {
  const isMoving = (pod: Pod): boolean =>
    Boolean(pod.metadata.deletionTimestamp) || isStarting(pod, now);
  return replicas.wanted > 0 && (!replicas.rolledOut || pods.some(isMoving));
}

/** Until when at least half of its pods had yet to start: `now` if they still have. Pods that fail are not starting. */
export function startingUntil({ replicas, pods }: Omit<PodsNow, 'warnings'>, now: Time): Time {
  const live = livePods(pods);
  // One that crashes is ready anew after each restart.
  const startedAt = (pod: Pod): Time =>
    pod.status?.containerStatuses?.some(({ restartCount }) => restartCount > 0)
      ? createdAt(pod)
      : readinessChangedAt(pod);
  const readyAt = live
    .filter(isReady)
    .map(startedAt)
    .sort((a, b) => a - b);
  const isMakingWay = live.length === 0 && pods.some(({ metadata }) => metadata.deletionTimestamp);
  const isWaiting =
    replicas.wanted > 0 && (isMakingWay || live.some((pod) => isStarting(pod, now)));
  return readyAt[Math.floor(replicas.wanted / 2)] ?? (isWaiting ? now : -Infinity);
}

interface Fault {
  problem: PodProblem;
  says: string;
  after: Duration;
}

/** Whether it has had twice as long as those before it took to get ready, if that is known. */
function isLate(pod: Pod, { baselines, now }: Judging): boolean | undefined {
  const startups = baselines.flatMap(({ startup }) => startup ?? []);
  return startups.length > 0 ? now - createdAt(pod) > 2 * Math.max(...startups) : undefined;
}

function faultsOf(pod: Pod, seen: PodsNow, judging: Judging, pendingFor: Duration): Fault[] {
  const { now, wait, startingAt } = judging;
  const { ready, wanted } = seen.replicas;
  const faults = podProblems(pod, now).flatMap((found): Fault[] => {
    const { problem, certainty, message, neverReady } = found;
    const fault = { problem, says: `is ${problem}${message ? `: ${message}` : ''}`, after: wait };
    // One kill is the `kubernetes` source's to report, and repeated ones are a crash loop.
    if (problem === 'oom-killed' || (neverReady && isLate(pod, judging) === false)) return [];
    // A few pods drop out whenever a node is lost or busy, whether or not anything has changed.
    if (problem === 'running-but-unready' && !neverReady && ready > wanted / 2) return [];
    if (problem === 'unschedulable' && ready > 0 && MAY_GET_ROOM.test(message ?? ''))
      return [{ ...fault, after: pendingFor }];
    if (problem !== 'crash-looping') return [fault];
    // Its back-offs have been the wait. A pod may well crash until what it calls has started.
    return certainty === 'sure' && now - startingAt > wait ? [{ ...fault, after: 0 }] : [];
  });
  if (faults.length > 0 || isReady(pod)) return faults;

  // The status of such a pod is that of one which is merely slow.
  return seen.warnings
    .filter(({ involvedObject }) => involvedObject.uid === pod.metadata.uid)
    .flatMap(({ reason, message = '' }): Fault[] => {
      const says = `cannot start: ${message}`;
      const hasRun = pod.status?.containerStatuses?.some(({ state }) => !state?.waiting) ?? false;
      const isUnmounted = !hasRun && !isMounted(pod) && reason === 'FailedMount';
      if (isUnmounted && /not found|non-existent/.test(message))
        return [{ problem: 'misconfigured', says, after: wait }];
      // Some servers answer 404 until they have loaded their application.
      return isLate(pod, judging) && WRONG_PROBE.test(message)
        ? [{ problem: 'running-but-unready', says, after: wait }]
        : [];
    });
}

function isMounted({ status }: Pod): boolean {
  return (status?.conditions ?? []).some(
    ({ type, status }) => type === 'PodReadyToStartContainers' && status === 'True',
  );
}

/** Under a tight quota a rollout is refused pods all along, and gets on as each old one goes. */
function blockingRefusal({ replicas, pods, warnings }: PodsNow): ClusterEvent | undefined {
  const isWaiting = pods.some(
    (pod) => pod.metadata.deletionTimestamp ?? (!isReady(pod) && pod.status?.phase !== 'Failed'),
  );
  if (isWaiting || isSettled({ replicas, pods })) return undefined;
  const lastAt = ({ lastTimestamp, metadata }: ClusterEvent): Time =>
    toTime(lastTimestamp ?? metadata.creationTimestamp);
  return warnings
    .filter(({ reason }) => reason === 'FailedCreate')
    .sort((a, b) => lastAt(b) - lastAt(a))[0];
}

/** Pods that cannot be created, pulled, scheduled or started, that crash, or that do not get ready. */
export function podHarm(
  seen: PodsNow,
  judging: Judging,
  { pendingFor, for: tolerated }: Pick<KubernetesSettings, 'for' | 'pendingFor'>,
): SeenSymptom[] {
  const { baselines, wait } = judging;
  const faults = seen.pods.flatMap((pod) =>
    faultsOf(pod, seen, judging, pendingFor).map((fault) => ({ ...fault, pod })),
  );
  const lacked = ({ at, pods }: Baseline, { problem }: Fault): boolean => {
    const alike = unique(faults.flatMap((other) => (other.problem === problem ? other.pod : [])));
    const newer = alike.filter((pod) => createdAt(pod) >= at).length;
    if (!pods) return newer === alike.length;
    // One pod that always failed must not hide a release whose pods all do.
    return pods.ready > 0 && (!pods.problems.includes(problem) || newer > pods.total - pods.ready);
  };
  const found = faults.flatMap(({ pod, ...fault }): Found[] => {
    const { problem, says, after } = fault;
    const changedAt = baselines.findLast((baseline) => lacked(baseline, fault))?.at;
    const summary = `Pod ${pod.metadata.name} ${says}`;
    return changedAt === undefined ? [] : [{ summary, changedAt, facts: { problem }, after }];
  });

  const refusal = blockingRefusal(seen);
  const refusedAt = toTime(refusal?.metadata.creationTimestamp ?? '');
  const before = baselines.findLast(({ at }) => at <= refusedAt + SECOND);
  if (refusal && before)
    found.push({
      summary: `Its pods cannot be created: ${refusal.message ?? ''}`,
      changedAt: before.at,
      facts: { problem: 'not-created' },
      after: wait,
      progress: seen.pods.map(({ metadata }) => metadata.name).join(),
    });

  // Whoever has asked the `kubernetes` source for more patience with pods wants it here too.
  const least = tolerated > KUBERNETES_FOR ? tolerated : 0;
  const soonestFirst = found
    .sort((a, b) => a.after - b.after)
    .map((each) => ({ ...each, after: Math.max(least, each.after) }));
  if (found.length > 0) return [harm(NAME, judging, ...soonestFirst)];
  // A pod that has yet to get ready does not show that what kept its forerunner from running is over.
  const isRaised = judging.raised.some(({ name }) => name === NAME);
  return isRaised && !isSettled(seen) ? [harm(NAME, judging)] : [];
}
