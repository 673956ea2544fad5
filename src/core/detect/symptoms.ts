import type { Signal } from '../api/v1/incident.ts';
import type { WorkloadKind } from '../api/v1/refs.ts';
import { formatDuration, MINUTE, toTime, type Duration, type Time } from '../base/time.ts';
import type { KubernetesSettings } from '../config/alert-sources.ts';
import { replicasOf } from '../kinds/health.ts';
import {
  describeRef,
  type ContainerStatus,
  type Objects,
  type Pod,
  type Workload,
} from '../kinds/objects.ts';

/** What one object shows. Those with the same name and owner are one signal. */
export interface Symptom {
  name: string;
  /** The object, or for a pod its controller, since the pod may be replaced by another as sick. */
  owner: string;
  /** Left out, it raises nothing, but is no recovery either. */
  raises?: Pick<Signal, 'severity' | 'summary' | 'labels' | 'facts'> & { after: Duration };
  /** When it stops counting, even if the object does not change. */
  until?: Time;
  /** While this changes, the wait starts again. */
  progress?: string;
}

/** The kubelet itself forgets a container's crashes once it has run this long. */
const STEADY = 10 * MINUTE;

/** One crash can be a service that started before its database. */
const LEAST_RESTARTS = 2;

const WAITING = new Map<string | undefined, string>([
  ['ImagePullBackOff', 'ImagePullFailing'],
  ['ErrImagePull', 'ImagePullFailing'],
  ['ErrImageNeverPull', 'ImagePullFailing'],
  ['InvalidImageName', 'ImagePullFailing'],
  ['CreateContainerConfigError', 'ContainerMisconfigured'],
]);

const POD_TROUBLES = ['CrashLooping', 'Unschedulable', ...new Set(WAITING.values())];

interface Seen {
  name: string;
  /** Completes "Pod shop/cart-0 …". Left out, it only holds a signal open. */
  says?: string;
  facts?: Signal['facts'];
  until?: Time;
}

function inContainer({ name, state, lastState, restartCount, ready }: ContainerStatus): Seen[] {
  const reason = state?.waiting?.reason;
  const stuck = WAITING.get(reason);
  const seen: Seen[] = stuck
    ? [{ name: stuck, says: `cannot start ${name}: ${reason ?? ''}`, facts: { container: name } }]
    : [];
  const [exit, before] = [state?.terminated ?? lastState?.terminated, lastState?.terminated];
  const endOf = (which: typeof exit): Time => toTime(which?.finishedAt ?? '') || 0;
  const until = endOf(exit) + STEADY;
  const facts = { container: name, restarts: restartCount, exitCode: exit?.exitCode ?? 0 };
  if (exit?.reason === 'OOMKilled')
    seen.push({ name: 'OOMKilled', says: `ran out of memory in ${name}`, facts, until });

  // Between back-offs a crashing container shows as running, or as terminated.
  const crashedAgain = Boolean(state?.terminated?.exitCode) && endOf(exit) - endOf(before) < STEADY;
  if (restartCount >= LEAST_RESTARTS && (reason === 'CrashLoopBackOff' || crashedAgain))
    seen.push({ name: 'CrashLooping', says: `keeps restarting ${name}`, facts });
  // An init container that has got through is done with, and counts as ready.
  else if (exit && !(state?.terminated && ready)) seen.push({ name: 'CrashLooping', until });
  return seen;
}

export function podSymptoms(pod: Pod, settings: KubernetesSettings, now: Time): Symptom[] {
  const { metadata, status = {} } = pod;
  const { conditions = [], containerStatuses = [], initContainerStatuses = [] } = status;
  if (metadata.deletionTimestamp || ['Failed', 'Succeeded'].includes(status.phase ?? '')) return [];
  const seen = [...initContainerStatuses, ...containerStatuses]
    .flatMap(inContainer)
    .filter(({ until = Infinity }) => until > now);
  const unplaced = conditions.find(({ reason }) => reason === 'Unschedulable');
  if (unplaced) {
    const says = `fits on no node: ${unplaced.message?.slice(0, 300) ?? 'no reason is given'}`;
    seen.push({ name: 'Unschedulable', says });
  }
  // A pod that has yet to start does not show that its forerunner's trouble is over.
  if (status.phase === 'Pending' && seen.length === 0)
    seen.push(...POD_TROUBLES.map((name) => ({ name })));

  const { namespace, name: own, uid, ownerReferences } = metadata;
  const controller = ownerReferences?.find((owner) => owner.controller);
  const owner = describeRef({ kind: 'Pod', name: own, ...controller, namespace });
  const waits: Record<string, Duration> = { OOMKilled: 0, Unschedulable: settings.pendingFor };
  return seen.map(({ name, says, facts, until }) => ({
    ...{ name, owner, until },
    ...(says !== undefined && {
      raises: {
        after: waits[name] ?? settings.for,
        severity: 'warning',
        summary: `Pod ${namespace}/${own} ${says}`,
        labels: { namespace, pod: own, uid },
        facts,
      },
    }),
  }));
}

export function workloadSymptoms(
  kind: WorkloadKind,
  workload: Workload,
  settings: KubernetesSettings,
): Symptom[] {
  const { metadata, spec, status = {} } = workload;
  const { wanted, ready, rolledOut } = replicasOf(kind, workload);
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  const heldBack = spec.paused === true || type === 'OnDelete' || Boolean(rollingUpdate?.partition);
  if (heldBack || metadata.deletionTimestamp) return [];

  const overdue = status.conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded');
  if (rolledOut && !overdue) return [];
  const symptom = { name: 'RolloutStuck', owner: describeRef({ ...metadata, kind }) };
  const observed = (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  if (kind === 'Deployment' && !(overdue && observed)) return [symptom];

  const updated = status.updatedReplicas ?? status.updatedNumberScheduled ?? 0;
  const [after, why] =
    kind === 'Deployment'
      ? [0, 'is past its progress deadline']
      : [settings.stuckAfter, `has not moved for ${formatDuration(settings.stuckAfter)}`];
  const raises = {
    after,
    severity: 'warning',
    summary: `The rollout of ${symptom.owner} ${why}`,
    labels: { namespace: metadata.namespace, [kind.toLowerCase()]: metadata.name },
    facts: { wanted, updated, ready },
  } as const;
  const progress = kind === 'Deployment' ? undefined : `${metadata.generation ?? 0} ${updated}`;
  return [{ ...symptom, raises, progress }];
}

export function nodeSymptoms(
  { metadata, spec, status }: Objects['Node'],
  settings: KubernetesSettings,
  now: Time,
): Symptom[] {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.status === 'True') return [];
  const symptom = { name: 'NodeNotReady', owner: `Node ${metadata.name}` };
  // Whoever cordons or deletes a node expects it to go down.
  if (spec?.unschedulable === true || metadata.deletionTimestamp) return [symptom];
  const joining = now - toTime(metadata.creationTimestamp) < settings.pendingFor;
  const raises = {
    after: joining ? settings.pendingFor : settings.for,
    severity: 'critical',
    summary: `${symptom.owner} is not ready: ${ready?.message?.slice(0, 300) ?? 'it has not reported'}`,
    labels: { node: metadata.name },
  } as const;
  return [{ ...symptom, raises }];
}
