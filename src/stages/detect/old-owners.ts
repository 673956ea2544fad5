import {
  describeRef,
  WORKLOAD_KINDS,
  type Metadata,
  type ObjectRef,
  type PodTemplate,
} from '../../core/cluster/objects.ts';
import { isWorkload, likelyOwners, type AnyRef } from '../../core/cluster/subject.ts';
import { Refusal } from '../../core/errors.ts';
import type { ClusterReader } from '../../ports/cluster-reader.ts';

/** The kinds that stand between a subject and whatever it belongs to. */
const BETWEEN = ['Pod', 'ReplicaSet', 'Job', 'HorizontalPodAutoscaler'];

/** Owners are written by whoever made the object, and could form a loop. */
const MAX_DEPTH = 4;

async function exists(cluster: ClusterReader, ref: ObjectRef): Promise<boolean> {
  if (ref.kind !== 'Rollout') return (await cluster.get(ref)) !== undefined;
  // Listing works whether or not Argo Rollouts is installed.
  const rollouts = await cluster.list('Rollout', ref.namespace);
  return rollouts.some(({ metadata }) => metadata.name === ref.name);
}

export async function firstThatExists<R extends ObjectRef>(
  cluster: ClusterReader,
  refs: R[],
): Promise<R | undefined> {
  for (const ref of refs) if (await exists(cluster, ref)) return ref;
  return undefined;
}

function controllerOf({ ownerReferences, namespace }: Metadata): AnyRef | undefined {
  const owner = ownerReferences?.find(({ controller }) => controller);
  return (
    owner && {
      kind: owner.kind,
      namespace: owner.kind === 'Node' ? '' : namespace,
      name: owner.name,
    }
  );
}

/** What an object belongs to in the end, which may be itself. Nothing, if it is gone without a trace. */
export async function ownerOf(
  cluster: ClusterReader,
  ref: AnyRef,
  depth = 0,
): Promise<AnyRef | undefined> {
  if (isWorkload(ref) || !BETWEEN.includes(ref.kind) || depth > MAX_DEPTH) return ref;
  const object = await cluster.get(ref as ObjectRef);
  const scaled =
    object && 'spec' in object && object.spec && 'scaleTargetRef' in object.spec
      ? object.spec.scaleTargetRef
      : undefined;
  const above = object
    ? scaled
      ? { kind: scaled.kind, namespace: ref.namespace, name: scaled.name }
      : controllerOf(object.metadata)
    : await firstThatExists(cluster, likelyOwners(ref));
  if (above) return ownerOf(cluster, above, depth + 1);
  return object || ref.kind === 'Job' ? ref : undefined;
}

function distinct(refs: (AnyRef | undefined)[]): AnyRef[] {
  const found = refs.filter((ref) => ref !== undefined);
  return [...new Map(found.map((ref) => [describeRef(ref), ref])).values()];
}

async function ownersOf(cluster: ClusterReader, pods: { metadata: Metadata }[]): Promise<AnyRef[]> {
  const controllers = distinct(pods.map(({ metadata }) => controllerOf(metadata)));
  return distinct(await Promise.all(controllers.map((ref) => ownerOf(cluster, ref))));
}

/** Whatever has a pod that mounts the claim. With no such pod, the workloads whose pods would. */
export async function usersOfClaim(cluster: ClusterReader, claim: AnyRef): Promise<AnyRef[]> {
  const { namespace, name } = claim;
  const mounts = (spec: PodTemplate['spec'] | undefined): boolean =>
    spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === name) ?? false;
  const pods = (await cluster.list('Pod', namespace)).filter(({ spec }) => mounts(spec));
  // A backup that has finished says nothing about whose volume it is.
  const live = pods.filter(({ status }) => !['Succeeded', 'Failed'].includes(status?.phase ?? ''));
  if (live.length > 0) return ownersOf(cluster, live);

  const users: AnyRef[] = [];
  for (const kind of WORKLOAD_KINDS) {
    for (const { metadata, spec } of await cluster.list(kind, namespace)) {
      const claims = spec.volumeClaimTemplates?.map(
        (own) => `${own.metadata.name}-${metadata.name}`,
      );
      if (mounts(spec.template.spec) || claims?.includes(/^(.+)-\d+$/.exec(name)?.[1] ?? ''))
        users.push({ kind, namespace, name: metadata.name });
    }
  }
  return users.length > 0 ? users : ownersOf(cluster, pods);
}

/** Whatever has a pod on the node. Without the right to look, the node is still named. */
export async function tenantsOf(
  cluster: ClusterReader,
  node: string,
  namespaces: string[] = [''],
): Promise<AnyRef[]> {
  try {
    const pods = await Promise.all(namespaces.map((where) => cluster.list('Pod', where, {}, node)));
    return await ownersOf(cluster, pods.flat());
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}
