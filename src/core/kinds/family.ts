import type { Owner, WorkloadRef } from '../api/v1/refs.ts';
import { Refusal } from '../base/errors.ts';
import type { ClusterReader } from './cluster-reader.ts';
import type { Metadata, ObjectRef, Pod, Workload } from './objects.ts';
import { ownerOf } from './ownership.ts';
import { ownedBy, type RevisionObject } from './revisions.ts';

export async function revisionsOf(
  cluster: ClusterReader,
  ref: WorkloadRef,
  workload: Workload,
): Promise<RevisionObject[]> {
  const kind = ref.kind === 'Deployment' ? 'ReplicaSet' : 'ControllerRevision';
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

/** Who would put back a change to the object. */
export async function findOwner(
  cluster: ClusterReader,
  ref: ObjectRef,
  metadata: Metadata,
): Promise<Owner | undefined> {
  // Where Argo Rollouts is not installed, nobody has thought to grant this.
  const rollouts =
    ref.kind === 'Deployment'
      ? await cluster.list('Rollout', ref.namespace).catch((error: unknown) => {
          if (error instanceof Refusal) return [];
          throw error;
        })
      : [];
  return ownerOf(ref, metadata, rollouts);
}

export async function podsOf(
  cluster: ClusterReader,
  ref: WorkloadRef,
  workload: Workload,
): Promise<Pod[]> {
  return (await familyOf(cluster, ref, workload)).pods;
}
