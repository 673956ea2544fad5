import { describeRef, WORKLOAD_KINDS, type WorkloadRef } from '../../core/cluster/objects.ts';
import { isWorkload, type AnyRef, type Subject } from '../../core/cluster/subject.ts';
import type { Config } from '../../core/config/config.ts';
import { Refusal } from '../../core/errors.ts';
import type { Location } from '../../core/intake.ts';
import { declarationOf, serviceOf } from '../../core/services.ts';
import type { ClusterReader } from '../../ports/cluster-reader.ts';
import { firstThatExists, ownerOf, tenantsOf, usersOfClaim } from './old-owners.ts';

function workloadsCalled(
  name: string,
  alertNamespace: string | undefined,
  config: Config,
): WorkloadRef[] {
  const declared = declarationOf(config, name)?.workload;
  const namespace = alertNamespace ?? declared?.namespace;
  if (namespace === undefined) return [];
  return (declared?.kind ? [declared.kind] : WORKLOAD_KINDS).map((kind) => ({
    kind,
    namespace,
    name: declared?.name ?? name,
  }));
}

function serviceNames(owners: AnyRef[], config: Config): string[] | undefined {
  const names = owners.filter(isWorkload).map((workload) => serviceOf(config, workload).name);
  return names.length > 0 ? [...new Set(names)].sort() : undefined;
}

function belongsTo(owner: AnyRef, subject: AnyRef, config: Config): Location {
  if (isWorkload(owner)) return { service: serviceOf(config, owner) };
  const what =
    describeRef(owner) === describeRef(subject)
      ? `it is about ${describeRef(owner)}`
      : `${describeRef(subject)} belongs to ${describeRef(owner)}`;
  return { about: owner, unmatched: `${what}, which is no Deployment, StatefulSet or DaemonSet` };
}

async function locateObject(
  cluster: ClusterReader,
  config: Config,
  object: AnyRef,
): Promise<Location> {
  if (object.kind === 'PersistentVolumeClaim') {
    const users = await usersOfClaim(cluster, object);
    const [user, ...others] = users;
    if (user && others.length === 0) return belongsTo(user, object, config);
    const unmatched = `${user ? 'more than one workload' : 'no workload'} mounts ${describeRef(object)}`;
    return { about: object, affects: serviceNames(users, config), unmatched };
  }
  const owner = await ownerOf(cluster, object);
  return owner && owner.kind !== 'Pod'
    ? belongsTo(owner, object, config)
    : { unmatched: `no Deployment, StatefulSet or DaemonSet owns ${describeRef(object)}` };
}

/** A node is one incident, whatever runs on it. */
export function onNode(name: string, affects?: string[]): Location {
  const unmatched = `it is about Node ${name}, and no one service`;
  return { about: { kind: 'Node', namespace: '', name }, affects, unmatched };
}

async function nodeOf(cluster: ClusterReader, { node }: Subject): Promise<string | undefined> {
  const pod =
    node?.exporter &&
    (await cluster.get(node.exporter).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    }));
  return pod?.spec?.nodeName ?? node?.name;
}

/** Follows owners from what an alert names to its service. Names count only when it names no object. */
export async function locateSubject(
  cluster: ClusterReader,
  config: Config,
  environment: string,
  subject: Subject,
): Promise<Location> {
  const { object, names, namespace } = subject;
  if (object) return locateObject(cluster, config, object);
  const watched = config.settings.environments[environment]?.namespaces;
  const calledIn = (where: string | undefined): Promise<WorkloadRef | undefined> =>
    firstThatExists(
      cluster,
      names.flatMap((name) => workloadsCalled(name, where, config)),
    );
  let workload = await calledIn(namespace);
  if (!workload && namespace === undefined) {
    // With no namespace, a name counts only if just one of the environment's has it.
    const [only, rival] = (await Promise.all((watched ?? []).map(calledIn))).filter(Boolean);
    workload = rival ? undefined : only;
  }
  if (workload) return { service: serviceOf(config, workload) };

  const node = await nodeOf(cluster, subject);
  if (node === undefined) return { unmatched: 'its labels name no pod, workload or known service' };
  return onNode(node, serviceNames(await tenantsOf(cluster, node, watched), config));
}
