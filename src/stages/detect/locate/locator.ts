import { messageOf } from '../../../core/base/errors.ts';
import { unique } from '../../../core/base/lists.ts';
import type { Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { serviceOf } from '../../../core/config/services.ts';
import type { Location } from '../../../core/detect/intake.ts';
import { describeDoubt, namedCluster } from '../../../core/detect/named-cluster.ts';
import {
  isWithin,
  runsExporter,
  subjectOf,
  type Candidate,
  type Subject,
} from '../../../core/detect/subject.ts';
import { unlessRefused, type ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { ANY_WORKLOAD, findKind, isWorkload } from '../../../core/kinds/kinds.ts';
import { describeRef, type ObjectRef } from '../../../core/kinds/objects.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Telemetry } from '../../../ports/telemetry.ts';
import { Finder } from './finder.ts';
import { ownClusterJudge } from './own-cluster.ts';
import { isFailing, ownersOfPods } from './owners.ts';
import { Reads } from './reads.ts';

type Labels = Record<string, string>;

/** Finds the services of one batch of alerts. */
export interface Search {
  /** Nothing, if it belongs where the environment does not watch. It throws while the cluster is down. */
  find(labels: Labels): Promise<Location | undefined>;
  /** What to record when the cluster has been down too long. */
  giveUp(labels: Labels, error: unknown): Location;
}

interface Lookup {
  reads: Reads;
  config: Config;
  now: Time;
}

/** What people call the candidates that are no Kubernetes objects. */
const WORDS: Partial<Record<string, string>> = {
  url: 'Address',
  application: 'Application',
  traefik: 'Traefik service',
  canonical: 'Canonical service',
  service: 'Service',
  workload: 'Service',
};

function refOf({ kind, name, namespace = '', roams }: Candidate): ObjectRef {
  // A path may hold a token, and this name is not redacted.
  const [shown = ''] = name.slice(0, 253).split('/');
  return { kind: WORDS[kind] ?? kind, namespace: roams ? '' : namespace, name: shown };
}

function serviceNames(owners: ObjectRef[], config: Config): string[] | undefined {
  const names = owners.filter(isWorkload).map((workload) => serviceOf(config, workload).name);
  return names.length > 0 ? unique(names).sort() : undefined;
}

function belongsTo(owner: ObjectRef, subject: ObjectRef, config: Config): Location {
  if (isWorkload(owner)) return { service: serviceOf(config, owner) };
  const what =
    describeRef(owner) === describeRef(subject)
      ? `it is about ${describeRef(owner)}`
      : `${describeRef(subject)} belongs to ${describeRef(owner)}`;
  return { about: owner, unmatched: `${what}, which is no ${ANY_WORKLOAD}` };
}

/** A node is one incident, whatever runs on it. */
function onNode(name: string, affects?: string[]): Location {
  const unmatched = `it is about Node ${name}, and no one service`;
  return { about: { kind: 'Node', namespace: '', name }, affects, unmatched };
}

async function filter<T>(items: T[], keep: (item: T) => Promise<boolean>): Promise<T[]> {
  const kept = await Promise.all(items.map(keep));
  return items.filter((_item, index) => kept[index]);
}

/** Of several that share a Service, a route, a budget or an application: the one that fails, or else its namesake. */
async function narrowed(
  { reads, now }: Lookup,
  candidate: Candidate,
  owners: ObjectRef[],
): Promise<ObjectRef[]> {
  // A volume is not one user's for failing, and namesakes in two namespaces share nothing.
  const isShared =
    !['PersistentVolumeClaim', 'Pod'].includes(candidate.kind) &&
    new Set(owners.map(({ namespace }) => namespace)).size === 1;
  if (owners.length < 2 || !isShared) return owners;
  const failing = await filter(
    owners,
    async (owner) => isWorkload(owner) && unlessRefused(isFailing(reads, owner, now), false),
  );
  if (failing.length === 1) return failing;
  const namesakes = owners.filter(({ name }) => name === candidate.name);
  return candidate.kind === 'service' && namesakes.length === 1 ? namesakes : owners;
}

async function isSubject(
  { reads }: Lookup,
  { scraped }: Candidate,
  owner: ObjectRef,
): Promise<boolean> {
  if (!scraped || !isWorkload(owner) || !reads.watches(owner.namespace)) return true;
  const workload = await unlessRefused(reads.get(owner), undefined);
  return !workload || !runsExporter(workload.spec.template);
}

/** Why a candidate led nowhere. A name that nothing has is not worth telling of. */
function deadEnd(candidate: Candidate): Location | undefined {
  const about = refOf(candidate);
  if (['service', 'workload'].includes(candidate.kind) || candidate.scraped) return undefined;
  if (candidate.kind === 'PersistentVolumeClaim')
    return { about, unmatched: `no workload mounts ${describeRef(about)}` };
  const { partOfOwner, pods } = findKind(candidate.kind) ?? {};
  const verb = partOfOwner && !pods?.finish ? 'owns' : 'is behind';
  const unmatched = `no ${ANY_WORKLOAD} ${verb} ${describeRef(about)}`;
  // Pods come and go, and each must not open an incident of its own.
  return verb === 'owns' ? { unmatched } : { about, unmatched };
}

async function nodeLocation(
  { reads, config }: Lookup,
  { node }: Subject,
): Promise<Location | undefined> {
  const pod = node?.exporter && (await unlessRefused(reads.get(node.exporter), undefined));
  const name = pod?.spec?.nodeName ?? node?.name;
  if (name === undefined) return undefined;
  const owners = reads.podsOn(name).then((pods) => ownersOfPods(reads, pods));
  // Without permission to look, the node is still named.
  return onNode(name, serviceNames(await unlessRefused(owners, []), config));
}

async function locate(lookup: Lookup, subject: Subject): Promise<Location | undefined> {
  const { reads, config } = lookup;
  if (!isWithin(subject, reads.watched, true)) return undefined;
  const finder = new Finder(reads, config);
  let miss: Location | undefined;
  for (const candidate of subject.candidates) {
    const found = await filter(await finder.follow(candidate), (owner) =>
      isSubject(lookup, candidate, owner),
    );
    const watched = found.filter(({ namespace }) => namespace === '' || reads.watches(namespace));
    if (found.length > 0 && watched.length === 0) return undefined;
    const [owner, ...others] = await narrowed(lookup, candidate, watched);
    if (owner && others.length === 0) return belongsTo(owner, refOf(candidate), config);
    if (owner) {
      const [about, affects] = [refOf(candidate), serviceNames(watched, config)];
      const which = watched.slice(0, 5).map(describeRef).join(', ');
      const unmatched = `${describeRef(about)} leads to more than one workload (${which})`;
      return { about, affects, unmatched };
    }
    miss ??= deadEnd(candidate);
  }
  const node = await nodeLocation(lookup, subject);
  if (node) return node;
  const [refusal] = finder.refusals;
  if (refusal) {
    const advice = 'Apply what pullcord rbac prints';
    return { ...miss, unmatched: `the cluster could not be read: ${refusal.message}. ${advice}` };
  }
  if (!isWithin(subject, reads.watched, false)) return undefined;
  return miss ?? { unmatched: 'its labels name no pod, workload or known service' };
}

export function alertLocator(
  cluster: ClusterReader,
  telemetry: Telemetry,
  clock: Clock,
): (config: Config, environment: string) => Search {
  const judges = new Map<string, ReturnType<typeof ownClusterJudge>>();
  return (config, environment) => {
    const { settings } = config;
    const { namespaces, context = '' } = settings.environments[environment] ?? {};
    const reads = new Reads(cluster, namespaces);
    // What was learned of one cluster says nothing of the next that the environment is pointed at.
    const judge = judges.get(context) ?? ownClusterJudge(telemetry, clock);
    judges.set(context, judge);
    const [isOwn, bySubject] = [judge(reads), new Map<string, Location | undefined>()];

    return {
      async find(labels) {
        const subject = subjectOf(labels, settings.detection.labels);
        const key = JSON.stringify(subject);
        if (!bySubject.has(key))
          bySubject.set(key, await locate({ reads, config, now: clock.now() }, subject));
        const location = bySubject.get(key);
        const named = location?.service && namedCluster(labels, settings, environment);
        if (!location?.service || !named) return location;
        const pod = subject.candidates.find(({ kind }) => kind === 'Pod')?.name;
        return (await isOwn({ named, labels, pod, workload: location.service.workload }))
          ? location
          : { unmatched: describeDoubt(named, environment) };
      },
      giveUp(labels, error) {
        const node = subjectOf(labels, settings.detection.labels).node?.name;
        return {
          ...(node !== undefined && onNode(node)),
          unmatched: `the cluster could not be read: ${messageOf(error)}`,
        };
      },
    };
  };
}
