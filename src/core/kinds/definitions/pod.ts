import type { Signal } from '../../api/v1/incident.ts';
import type { PodProblem } from '../../api/v1/workload.ts';
import { textAt } from '../../base/select.ts';
import { MINUTE, SECOND, toTime, type Duration, type Time } from '../../base/time.ts';
import type { KindDefinition, Symptom, Waits } from '../definition.ts';
import {
  controllerOf,
  describeRef,
  type Condition,
  type KubeObject,
  type PodTemplate,
} from '../objects.ts';

interface ContainerState {
  running?: { startedAt?: string };
  waiting?: { reason?: string; message?: string };
  terminated?: { reason?: string; exitCode?: number; startedAt?: string; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  ready: boolean;
  restartCount: number;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface Pod extends KubeObject {
  spec?: PodTemplate['spec'] & { nodeName?: string };
  status?: {
    phase?: string;
    conditions?: (Condition & { lastTransitionTime?: string })[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export const pod: KindDefinition<'Pod', Pod> = {
  kind: 'Pod',
  description: 'Containers that run together on a node.',
  api: { group: '', version: 'v1', plural: 'pods' },
  reads: ['get', 'list'],
  partOfOwner: true,
  pods: { template: '' },
  alerts: { configurable: true },
  symptoms,
};

export function isReady({ status }: Pod): boolean {
  return (
    status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false
  );
}

export function createdAt({ metadata }: Pod): Time {
  return toTime(metadata.creationTimestamp);
}

/** When it last became ready, or stopped being so. */
export function readinessChangedAt(pod: Pod): Time {
  const condition = pod.status?.conditions?.find(({ type }) => type === 'Ready');
  return toTime(condition?.lastTransitionTime ?? '') || createdAt(pod);
}

/** Something that a pod's status shows to be wrong. Diagnoses and signals both go by these. */
interface Fault {
  problem: PodProblem;
  /** A diagnosis counts what is `likely` too. What is `past` only keeps a signal from ending. */
  certainty: 'sure' | 'likely' | 'past';
  /** Completes "Pod shop/cart-0 …". */
  says: string;
  /** In the words of the scheduler or the kubelet. */
  message?: string;
  container?: string;
  facts?: Signal['facts'];
  /** Given where it rests on an exit that is over, and so counts only for a while. */
  exitedAt?: Time;
}

const CANNOT_START = new Map<string | undefined, PodProblem>([
  ['ImagePullBackOff', 'image-pull-failing'],
  ['ErrImagePull', 'image-pull-failing'],
  ['ErrImageNeverPull', 'image-pull-failing'],
  ['InvalidImageName', 'image-pull-failing'],
  ['CreateContainerConfigError', 'misconfigured'],
]);

/** The kubelet itself forgets a container's crashes once it has run this long. */
const STEADY = 10 * MINUTE;

/** How long a container's last exit stays relevant to a diagnosis. */
const RECENT_EXIT = 15 * MINUTE;

/** One crash can be a service that started before its database. */
const LEAST_RESTARTS = 2;

/** A pod has this long to start, beyond what its probes allow for. */
const STARTING = 2 * MINUTE;

/** A pod that was serving may miss its probes for this long, as in a pause to collect garbage. */
const STUMBLE = 10 * SECOND;

function endOf(exit: ContainerState['terminated']): Time {
  return toTime(exit?.finishedAt ?? '') || 0;
}

function containerFaults(container: ContainerStatus): Fault[] {
  const { name, state, lastState, restartCount, ready } = container;
  const reason = state?.waiting?.reason;
  const exit = state?.terminated ?? lastState?.terminated;
  const exitedAt = endOf(exit);
  const facts = { container: name, restarts: restartCount, exitCode: exit?.exitCode ?? 0 };
  const faults: Fault[] = [];

  const problem = CANNOT_START.get(reason);
  if (problem) {
    const says = `cannot start ${name}: ${reason ?? ''}`;
    const { message } = state?.waiting ?? {};
    faults.push({ problem, certainty: 'sure', says, message, facts: { container: name } });
  }
  const crash = { problem: 'crash-looping', says: `keeps restarting ${name}`, facts } as const;
  const repeated = restartCount >= LEAST_RESTARTS;
  const backingOff = reason === 'CrashLoopBackOff';
  if (backingOff) faults.push({ ...crash, certainty: repeated ? 'sure' : 'likely' });
  if (exit?.reason === 'OOMKilled') {
    const says = `ran out of memory in ${name}`;
    faults.push({ problem: 'oom-killed', certainty: 'sure', says, facts, exitedAt });
  }
  // An init container that has got through is done with, and counts as ready.
  if (backingOff || !exit || (state?.terminated && ready)) return faults;

  // Between back-offs a crashing container shows as running, or as terminated.
  const crashedAgain =
    state?.terminated?.exitCode && exitedAt - endOf(lastState?.terminated) < STEADY;
  if (repeated && crashedAgain) return [...faults, { ...crash, certainty: 'sure' }];
  const failing = exit.exitCode !== 0 && restartCount > 0 && !ready;
  return [...faults, { ...crash, certainty: failing ? 'likely' : 'past', exitedAt }];
}

function faultsOf({ status = {} }: Pod): Fault[] {
  const { conditions = [], containerStatuses = [], initContainerStatuses = [] } = status;
  const unplaced = conditions.find(({ reason }) => reason === 'Unschedulable');
  if (!unplaced)
    return [...initContainerStatuses, ...containerStatuses].flatMap((each) =>
      containerFaults(each).map((fault) => ({ ...fault, container: each.name })),
    );
  const says = `fits on no node: ${unplaced.message?.slice(0, 300) ?? 'no reason is given'}`;
  return [{ problem: 'unschedulable', certainty: 'sure', says, message: unplaced.message }];
}

/** Evicted pods linger as Failed long after they were replaced. */
function isGone({ metadata, status }: Pod): boolean {
  return Boolean(metadata.deletionTimestamp) || status?.phase === 'Failed';
}

export function livePods(pods: Pod[]): Pod[] {
  return pods.filter((pod) => !isGone(pod));
}

function latest(instants: string[]): Time {
  return Math.max(...instants.map((each) => toTime(each)));
}

/** When the last of its running containers started, or else when it was created. */
function startOf({ metadata, status }: Pod): Time {
  const starts = status?.containerStatuses?.flatMap(({ state }) => state?.running?.startedAt ?? []);
  return latest([metadata.creationTimestamp, ...(starts ?? [])]);
}

/** When it last read what is only read at a start: its creation, or the latest restart of a container. */
export function lastStartOf(pod: Pod): Time[] {
  const starts = (pod.status?.containerStatuses ?? []).flatMap(
    ({ restartCount, state, lastState }) =>
      restartCount > 0
        ? ((state?.running ?? state?.terminated ?? lastState?.terminated)?.startedAt ?? [])
        : [],
  );
  return isGone(pod) ? [] : [latest([pod.metadata.creationTimestamp, ...starts])];
}

function timeToStart({ spec }: Pod): Duration {
  const allowed = (spec?.containers ?? []).map((container) => {
    const seconds = (field: string, usual = 0): number => Number(textAt(container, field) ?? usual);
    const tries = container.startupProbe ? seconds('startupProbe.failureThreshold', 3) : 0;
    return (
      seconds('startupProbe.initialDelaySeconds') +
      tries * seconds('startupProbe.periodSeconds', 10) +
      seconds('readinessProbe.initialDelaySeconds')
    );
  });
  return STARTING + Math.max(0, ...allowed) * SECOND;
}

type Problem = Pick<Fault, 'problem' | 'container' | 'message'> & {
  certainty?: Fault['certainty'];
  since?: Time;
  neverReady?: true;
};

/** A pod is marked unready before its containers start, so a later mark means that it had been ready. */
function unreadiness(pod: Pod): Pick<Problem, 'since' | 'neverReady'> {
  const marked = pod.status?.conditions?.find(({ type }) => type === 'Ready')?.lastTransitionTime;
  if (!marked) return {};
  const since = toTime(marked);
  return since > startOf(pod) + SECOND ? { since } : { neverReady: true };
}

/** Each problem once, with the first container that has it. */
export function podProblems(pod: Pod, now: Time): Problem[] {
  if (isGone(pod)) return [];
  const faults = faultsOf(pod).filter(
    ({ certainty, exitedAt = now }) => certainty !== 'past' && now - exitedAt <= RECENT_EXIT,
  );
  if (faults.length > 0)
    return faults.filter((one) => one === faults.find(({ problem }) => problem === one.problem));
  if (pod.status?.phase !== 'Running' || isReady(pod)) return [];
  const { since, neverReady } = unreadiness(pod);
  const dueAt = since === undefined ? startOf(pod) + timeToStart(pod) : since + STUMBLE;
  return now >= dueAt ? [{ problem: 'running-but-unready', since, neverReady }] : [];
}

/** Not ready yet, with nothing wrong, and with time left. */
export function isStarting(pod: Pod, now: Time): boolean {
  if (isGone(pod) || isReady(pod) || podProblems(pod, now).length > 0) return false;
  const hadServed = pod.status?.phase === 'Running' && unreadiness(pod).since !== undefined;
  return !hadServed && now < startOf(pod) + timeToStart(pod);
}

const SIGNALS: Partial<Record<PodProblem, { name: string; wait?: keyof Waits }>> = {
  'crash-looping': { name: 'CrashLooping', wait: 'for' },
  unschedulable: { name: 'Unschedulable', wait: 'pendingFor' },
  'image-pull-failing': { name: 'ImagePullFailing', wait: 'for' },
  misconfigured: { name: 'ContainerMisconfigured', wait: 'for' },
  'oom-killed': { name: 'OOMKilled' },
};

function symptoms(pod: Pod, waits: Waits, now: Time): Symptom[] {
  const { metadata, status } = pod;
  if (isGone(pod) || status?.phase === 'Succeeded') return [];
  const { namespace, name: own, uid } = metadata;
  const owner = describeRef({ kind: 'Pod', name: own, ...controllerOf(metadata), namespace });
  const found = faultsOf(pod).flatMap(
    ({ problem, certainty, says, facts, exitedAt }): Symptom[] => {
      const { name, wait } = SIGNALS[problem] ?? {};
      const until = exitedAt === undefined ? undefined : exitedAt + STEADY;
      if (name === undefined || (until ?? Infinity) <= now) return [];
      if (certainty !== 'sure') return [{ name, owner, until }];
      const raises = {
        after: wait ? waits[wait] : 0,
        severity: 'warning',
        summary: `Pod ${namespace}/${own} ${says}`,
        labels: { namespace, pod: own, uid },
        facts,
      } as const;
      return [{ name, owner, until, raises }];
    },
  );
  if (found.length > 0 || status?.phase !== 'Pending') return found;
  // A pod that has yet to start does not show that what kept its forerunner from running is over.
  return Object.values(SIGNALS).flatMap(({ name, wait }) => (wait ? { name, owner } : []));
}
