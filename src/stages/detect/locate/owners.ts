import type { WorkloadRef } from '../../../core/api/v1/refs.ts';
import type { Time } from '../../../core/base/time.ts';
import { unlessRefused } from '../../../core/kinds/cluster-reader.ts';
import { isPastDeadline, refusalOf } from '../../../core/kinds/define-workload.ts';
import { podProblems, type Pod } from '../../../core/kinds/definitions/pod.ts';
import { rolloutCanTakeOver } from '../../../core/kinds/definitions/rollout.ts';
import { namedBy } from '../../../core/kinds/pod-references.ts';
import {
  couldOwn,
  likelyOwners,
  mayBeCut,
  POD_OWNERS,
} from '../../../core/kinds/generated-names.ts';
import { findKind } from '../../../core/kinds/kinds.ts';
import {
  controllerOf,
  distinctRefs,
  selects,
  type LabelSelector,
  type ObjectRef,
} from '../../../core/kinds/objects.ts';
import type { Reads } from './reads.ts';

/** Owners are written by whoever made the object, and could form a loop. */
const MAX_DEPTH = 4;

export async function firstThatExists<R extends ObjectRef>(
  reads: Reads,
  refs: R[],
): Promise<R | undefined> {
  for (const ref of refs) {
    const read = reads.get(ref);
    // Where a custom kind is not installed, nobody has thought to grant this.
    if (await (findKind(ref.kind)?.custom ? unlessRefused(read, undefined) : read)) return ref;
  }
  return undefined;
}

/** Whatever exists and would have given an object its name. Once a pod's is cut, there may be several. */
async function ownersByName(reads: Reads, ref: ObjectRef): Promise<ObjectRef[]> {
  const { namespace, name } = ref;
  if (ref.kind !== 'Pod' || !mayBeCut(name))
    return distinctRefs([await firstThatExists(reads, likelyOwners(ref))]);
  const [found, refusals] = [new Map<string, ObjectRef>(), [] as Error[]];
  for (const kind of POD_OWNERS)
    for (const { metadata } of await unlessRefused(reads.list(kind, namespace), [], refusals)) {
      const owner = { kind, namespace, name: metadata.name };
      const isTakenOver = rolloutCanTakeOver(kind) && found.has(`Rollout ${owner.name}`);
      if (!isTakenOver && couldOwn(owner, name)) found.set(`${kind} ${owner.name}`, owner);
    }
  if (found.size === 0 && refusals[0]) throw refusals[0];
  return [...found.values()];
}

/**
 * What an object belongs to in the end, which may be itself. Nothing, if it is gone without a trace,
 * and several, if it is gone and each could have given it that name.
 */
export async function ownersOf(reads: Reads, ref: ObjectRef, depth = 0): Promise<ObjectRef[]> {
  const { partOfOwner, pods } = findKind(ref.kind) ?? {};
  if (!partOfOwner || depth > MAX_DEPTH) return [ref];
  const object = await reads.get(ref);
  const above = object
    ? distinctRefs([controllerOf(object.metadata)])
    : await ownersByName(reads, ref);
  if (above.length > 0) return ownersOfAll(reads, above, depth + 1);
  // What runs to an end is still the subject once it has been cleared away.
  return pods?.finish || (object && ref.kind !== 'Pod') ? [ref] : [];
}

async function ownersOfAll(reads: Reads, refs: ObjectRef[], depth = 0): Promise<ObjectRef[]> {
  return distinctRefs((await Promise.all(refs.map((ref) => ownersOf(reads, ref, depth)))).flat());
}

export function ownersOfPods(reads: Reads, pods: Pod[]): Promise<ObjectRef[]> {
  return ownersOfAll(reads, distinctRefs(pods.map(({ metadata }) => controllerOf(metadata))));
}

/** A backup that has finished says nothing about whose volume it is. */
function isLive({ status }: Pod): boolean {
  return !['Succeeded', 'Failed'].includes(status?.phase ?? '');
}

/** Whatever has a pod that mounts the volume claim. With no such pod, the workloads whose pods would. */
export async function usersOfVolumeClaim(
  reads: Reads,
  { namespace, name }: ObjectRef,
): Promise<ObjectRef[]> {
  const pods = (await reads.list('Pod', namespace)).filter(({ spec }) =>
    namedBy(spec, 'PersistentVolumeClaim').includes(name),
  );
  if (pods.some(isLive)) return ownersOfPods(reads, pods.filter(isLive));
  const stem = /^(.+)-\d+$/.exec(name)?.[1];
  const users = (await reads.workloads(namespace)).filter(
    ({ ref, spec }) =>
      namedBy(spec.template.spec, 'PersistentVolumeClaim').includes(name) ||
      spec.volumeClaimTemplates?.some(({ metadata }) => `${metadata.name}-${ref.name}` === stem),
  );
  return users.length > 0 ? users.map(({ ref }) => ref) : ownersOfPods(reads, pods);
}

/**
 * Whatever has, or wants, pods that the selector selects. Pods count as well as templates, since
 * controllers add labels. A workload that is scaled to nothing counts only if there is no other.
 */
export async function selectedBy(
  reads: Reads,
  namespace: string,
  selector: LabelSelector,
): Promise<ObjectRef[]> {
  const pods = (await reads.list('Pod', namespace)).filter(
    (pod) =>
      selects(selector, pod.metadata.labels) &&
      isLive(pod) &&
      // A chart's jobs often carry the labels of its server, and serve nothing.
      !findKind(controllerOf(pod.metadata)?.kind ?? '')?.pods?.finish,
  );
  const workloads = (await reads.workloads(namespace)).filter(({ spec }) =>
    selects(selector, spec.template.metadata?.labels),
  );
  const active = distinctRefs([
    ...(await ownersOfPods(reads, pods)),
    ...workloads.filter(({ spec }) => spec.replicas !== 0).map(({ ref }) => ref),
  ]);
  return active.length > 0 ? active : workloads.map(({ ref }) => ref);
}

/** Whether the cluster itself shows a fault, which a pod that is merely being replaced is not. */
export async function isFailing(reads: Reads, ref: WorkloadRef, now: Time): Promise<boolean> {
  const workload = await reads.get(ref);
  if (!workload) return false;
  if (refusalOf(workload) || isPastDeadline(workload)) return true;
  const failing = (await reads.list('Pod', ref.namespace)).filter(
    (pod) =>
      selects(workload.spec.selector, pod.metadata.labels) && podProblems(pod, now).length > 0,
  );
  const owners = await ownersOfPods(reads, failing);
  return owners.some(({ kind, name }) => kind === ref.kind && name === ref.name);
}
