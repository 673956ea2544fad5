import type { ToolArguments, ToolData } from '../core/api/v1/observation.ts';
import type { WorkloadRef } from '../core/api/v1/refs.ts';
import { same } from '../core/base/json.ts';
import { describePath, valueAt } from '../core/base/path.ts';
import { HOUR, toTime, type Time } from '../core/base/time.ts';
import { readField } from '../core/edit/swap.ts';
import { TextError } from '../core/edit/yaml-text.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import { autoscalerOf } from '../core/kinds/definitions/autoscaler.ts';
import type { ClusterEvent } from '../core/kinds/definitions/event.ts';
import { podProblems, type Pod } from '../core/kinds/definitions/pod.ts';
import { familyOf, findOwner, podsOf } from '../core/kinds/family.ts';
import { couldOwn, likelyOwners, mayBeCut } from '../core/kinds/generated-names.ts';
import { WORKLOAD_KINDS } from '../core/kinds/kinds.ts';
import { describeRef } from '../core/kinds/objects.ts';
import { templateDigest } from '../core/kinds/pod-template.ts';
import { summariseRevisions, templateOf } from '../core/kinds/revisions.ts';
import { stateOf } from '../core/kinds/state.ts';
import { redactAndCap } from '../core/redact/redact-and-cap.ts';
import { isSecretName } from '../core/redact/secret-patterns.ts';
import { diffTemplates } from './changes.ts';

export { findOwner, podsOf, revisionsOf } from '../core/kinds/family.ts';

/** How many of the newest revisions come with their diff. */
const DIFFS = 3;

export async function readWorkload(
  cluster: ClusterReader,
  ref: WorkloadRef,
  now: Time,
): Promise<ToolData<'workload'> | undefined> {
  const workload = await cluster.get(ref);
  if (!workload) return undefined;
  const [pods, autoscalers, owner] = await Promise.all([
    podsOf(cluster, ref, workload),
    cluster.list('HorizontalPodAutoscaler', ref.namespace),
    findOwner(cluster, ref, workload.metadata),
  ]);
  const [oldestTroubledPod] = pods
    .filter((pod) => podProblems(pod, now).length > 0)
    .map(({ metadata }) => toTime(metadata.creationTimestamp))
    .sort((a, b) => a - b);
  const state = stateOf(ref, workload, pods, autoscalerOf(ref, autoscalers), now);
  return { ...state, oldestTroubledPod, owner };
}

/** A before-state goes into git for ever, so one that may be a secret is withheld, and with it the action. */
export async function readOneField(
  cluster: ClusterReader,
  { object: ref, path, within }: NonNullable<ToolArguments['field']>,
  patterns: string[],
): Promise<ToolData<'field'> | undefined> {
  const object = await cluster.get(ref);
  if (!object) return undefined;
  const common = {
    uid: object.metadata.uid,
    owner: await findOwner(cluster, ref, object.metadata),
  };
  const withhold = (withheld: string): ToolData<'field'> => ({ ...common, before: null, withheld });
  if (valueAt(object, path.with(-1, 'valueFrom')) !== null)
    return withhold('that variable takes its value from elsewhere');
  try {
    const { before, creates, spelling } = readField(object, { path, within });
    const names = [...path.slice(-2), ...(within ?? [])].map((segment) =>
      typeof segment === 'string' ? segment : (segment.name ?? ''),
    );
    const { value, cut } = await redactAndCap(before, patterns);
    if (cut) return withhold('its present value is too long to keep; name a path inside it');
    if (names.some(isSecretName) || !same(value, before))
      return withhold('its present value may be a secret, which must stay out of git');
    return { ...common, before, creates, spelling };
  } catch (error) {
    if (error instanceof TextError)
      return withhold(`${describeRef(ref)}, ${describePath(path)}: ${error.message}`);
    throw error;
  }
}

export async function readRollouts(
  cluster: ClusterReader,
  ref: WorkloadRef,
): Promise<ToolData<'rollouts'> | undefined> {
  const workload = await cluster.get(ref);
  if (!workload) return undefined;
  const { revisions, pods } = await familyOf(cluster, ref, workload);
  const summaries = summariseRevisions(revisions, pods);
  const templates = new Map(revisions.map(templateOf).map((each) => [templateDigest(each), each]));
  return summaries.map((revision, index) => {
    const [before, after] = [summaries[index + 1], revision].map(
      (each) => each && templates.get(each.digest),
    );
    const diff = before && after && index < DIFFS ? diffTemplates(before, after) : [];
    return diff.length > 0 ? { ...revision, diff } : revision;
  });
}

function isAbout({ involvedObject: { kind, name = '' } }: ClusterEvent, ref: WorkloadRef): boolean {
  if (kind === 'Pod') return couldOwn(ref, name);
  if (kind !== 'ReplicaSet') return kind === ref.kind && name === ref.name;
  return likelyOwners({ kind, namespace: ref.namespace, name }).some(
    (owner) => owner.kind === ref.kind && owner.name === ref.name,
  );
}

/** Leaves out events of a pod whose cut name could be another workload's, unless the pod is there to say. */
async function withoutNamesakes(
  cluster: ClusterReader,
  ref: WorkloadRef,
  events: ClusterEvent[],
): Promise<ClusterEvent[]> {
  const cutName = ({ involvedObject: { kind, name = '' } }: ClusterEvent): string | undefined =>
    kind === 'Pod' && mayBeCut(name) ? name : undefined;
  if (!events.some(cutName)) return events;
  const rivals: { kind: string; name: string }[] = [];
  let own: Pod[] = [];
  for (const kind of WORKLOAD_KINDS)
    for (const workload of await cluster.list(kind, ref.namespace)) {
      const { name } = workload.metadata;
      if (kind === ref.kind && name === ref.name) own = await podsOf(cluster, ref, workload);
      else rivals.push({ kind, name });
    }
  return events.filter((event) => {
    const pod = cutName(event);
    return (
      pod === undefined ||
      own.some(({ metadata }) => metadata.name === pod) ||
      !rivals.some((rival) => couldOwn(rival, pod))
    );
  });
}

/** The last hour's warnings, newest first, with one entry for each reason. */
export async function readEvents(
  cluster: ClusterReader,
  ref: WorkloadRef,
  now: Time,
): Promise<ToolData<'events'>> {
  const warnings = (await cluster.list('Event', ref.namespace)).filter(
    (event) => event.type === 'Warning' && isAbout(event, ref),
  );
  const events = (await withoutNamesakes(cluster, ref, warnings))
    .map(({ reason = '', message = '', count = 1, lastTimestamp, eventTime, metadata }) => ({
      reason,
      message,
      count,
      at: toTime(lastTimestamp ?? eventTime ?? metadata.creationTimestamp),
    }))
    .filter(({ at }) => at > now - HOUR)
    .sort((a, b) => b.at - a.at);
  return events
    .filter((event, index) => events.findIndex(({ reason }) => reason === event.reason) === index)
    .map((event) => ({
      ...event,
      count: events.reduce(
        (sum, { reason, count }) => sum + (reason === event.reason ? count : 0),
        0,
      ),
    }));
}
