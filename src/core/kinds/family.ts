import type { Owner, WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import { unlessRefused, type ClusterReader } from './cluster-reader.ts';
import type { Pod } from './definitions/pod.ts';
import { rolloutCanTakeOver, type Rollout } from './definitions/rollout.ts';
import { traitsOf, WORKLOAD_KINDS } from './kinds.ts';
import { ownedBy, type Metadata, type ObjectRef, type Workload } from './objects.ts';
import { ownerOf } from './ownership.ts';
import type { RevisionObject } from './revisions.ts';

export type ListedWorkload = Workload & { ref: WorkloadRef };

/** Of every kind. */
export async function listWorkloads(
  list: (kind: WorkloadKind) => Promise<Workload[]>,
): Promise<ListedWorkload[]> {
  const found = [];
  for (const kind of WORKLOAD_KINDS)
    for (const workload of await list(kind)) {
      const { namespace, name } = workload.metadata;
      found.push({ ...workload, ref: { kind, namespace, name } });
    }
  return found;
}

export async function revisionsOf(
  cluster: ClusterReader,
  ref: WorkloadRef,
  workload: Workload,
): Promise<RevisionObject[]> {
  const kind = traitsOf(ref.kind).revisions;
  const objects = await cluster.list(kind, ref.namespace, workload.spec.selector.matchLabels);
  return objects.filter((object) => ownedBy(object, workload));
}

/** Selectors can overlap, so a pod counts only if its owners lead to this workload. */
export async function familyOf(
  cluster: ClusterReader,
  ref: WorkloadRef,
  workload: Workload,
): Promise<{ revisions: RevisionObject[]; pods: Pod[] }> {
  const [revisions, pods] = await Promise.all([
    revisionsOf(cluster, ref, workload),
    cluster.list('Pod', ref.namespace, workload.spec.selector.matchLabels),
  ]);
  return {
    revisions,
    pods: pods.filter((pod) => [workload, ...revisions].some((owner) => ownedBy(pod, owner))),
  };
}

/** Where Argo Rollouts is not installed, nobody has thought to grant this. */
export function rolloutsIn(cluster: ClusterReader, namespace: string): Promise<Rollout[]> {
  return unlessRefused(cluster.list('Rollout', namespace), []);
}

/** Who would put back a change to the object. */
export async function findOwner(
  cluster: ClusterReader,
  ref: ObjectRef,
  metadata: Metadata,
): Promise<Owner | undefined> {
  const rollouts = rolloutCanTakeOver(ref.kind) ? await rolloutsIn(cluster, ref.namespace) : [];
  return ownerOf(ref, metadata, rollouts);
}

export async function podsOf(
  cluster: ClusterReader,
  ref: WorkloadRef,
  workload: Workload,
): Promise<Pod[]> {
  return (await familyOf(cluster, ref, workload)).pods;
}
