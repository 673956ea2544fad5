import type { Signal } from '../../api/v1/incident.ts';
import type { PodProblem } from '../../api/v1/workload.ts';
import { MINUTE, toTime, type Time } from '../../base/time.ts';
import type { KindDefinition, Symptom, Waits } from '../definition.ts';
import {
  controllerOf,
  describeRef,
  type Condition,
  type KubeObject,
  type PodTemplate,
} from '../objects.ts';

interface ContainerState {
  running?: object;
  waiting?: { reason?: string };
  terminated?: { reason?: string; exitCode?: number; finishedAt?: string };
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
    conditions?: Condition[];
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

/** Something that a pod's status shows to be wrong. Diagnoses and signals both go by these. */
interface Fault {
  problem: PodProblem;
  /** A diagnosis counts what is `likely` too. What is `past` only keeps a signal from ending. */
  certainty: 'sure' | 'likely' | 'past';
  /** Completes "Pod shop/cart-0 …". */
  says: string;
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

/** A pod younger than this may simply be starting. */
const STARTING = 2 * MINUTE;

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
    faults.push({ problem, certainty: 'sure', says, facts: { container: name } });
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
  return [{ problem: 'unschedulable', certainty: 'sure', says }];
}

/** Evicted pods linger as Failed long after they were replaced. */
function isGone({ metadata, status }: Pod): boolean {
  return Boolean(metadata.deletionTimestamp) || status?.phase === 'Failed';
}

/** Each problem once, with the first container that has it. */
export function podProblems(pod: Pod, now: Time): Pick<Fault, 'problem' | 'container'>[] {
  if (isGone(pod)) return [];
  const faults = faultsOf(pod).filter(
    ({ certainty, exitedAt = now }) => certainty !== 'past' && now - exitedAt <= RECENT_EXIT,
  );
  if (faults.length > 0)
    return faults.filter((one) => one === faults.find(({ problem }) => problem === one.problem));
  const starting = now - toTime(pod.metadata.creationTimestamp) < STARTING;
  const unready = pod.status?.phase === 'Running' && !isReady(pod);
  return unready && !starting ? [{ problem: 'running-but-unready' }] : [];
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
