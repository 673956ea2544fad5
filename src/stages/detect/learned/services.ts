import type { ServiceRef } from '../../../core/api/v1/incident.ts';
import type { WorkloadRef } from '../../../core/api/v1/refs.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { MINUTE, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { locate, serviceOf } from '../../../core/config/services.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { workloadBehind } from '../../../core/kinds/definitions/service.ts';
import { sharingPodNames } from '../../../core/kinds/generated-names.ts';
import { WORKLOAD_KINDS } from '../../../core/kinds/kinds.ts';
import { describeRef, sameRef } from '../../../core/kinds/objects.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Telemetry } from '../../../ports/telemetry.ts';
import type { Store } from '../../../store/store.ts';
import { Reads } from '../locate/reads.ts';

const REFRESH = MINUTE;
/** Limit: An SLO, a golden signal or a log source reads this many services, and reports that it leaves out the rest. */
const MAX_SERVICES = 500;

export interface Scope {
  config: Config;
  /** Without a list, all of them. */
  namespaces?: string[];
  services?: string[];
}

export interface Listed {
  services: ServiceRef[];
  kubeServices?: KubeServices;
  problems: string[];
  /** Neither the cluster nor the catalog has it in this scope. Never true while the cluster is unread. */
  isGone: (service: ServiceRef) => boolean;
}

/** With `promql`, it also finds what that template's placeholders need. */
type ListServices = (scope: Scope, promql?: string) => Promise<Listed>;

/** Two namespaces may each have a service of one name. */
export function keyOf({ workload: { namespace, kind, name } }: ServiceRef): string {
  return `${namespace}/${kind}/${name}`;
}

export function someOf(names: string[]): string {
  const more = names.length > 5 ? ` and ${names.length - 5} more` : '';
  return names.slice(0, 5).join(', ') + more;
}

/** By `describeRef` of each workload, the names of the Kubernetes Services whose requests are its own. */
export type KubeServices = Map<string, string[]>;

async function readKubeServices(
  cluster: ClusterReader,
  namespaces: string[] | undefined,
): Promise<KubeServices> {
  const reads = new Reads(cluster, namespaces);
  const [services, workloads] = [await reads.list('Service'), await reads.workloads()];
  const found: KubeServices = new Map(workloads.map(({ ref }) => [describeRef(ref), []]));
  for (const service of services) {
    const near = workloads.filter(({ ref }) => ref.namespace === service.metadata.namespace);
    const workload = workloadBehind(service, near);
    if (workload) found.get(describeRef(workload.ref))?.push(service.metadata.name);
  }
  return found;
}

/** Where the catalog alone says that services run. */
function declared({ config, namespaces }: Scope): WorkloadRef[] {
  return config.services
    .flatMap(({ name, workload }) => {
      const namespace =
        workload.namespace ?? (namespaces?.length === 1 ? namespaces[0] : undefined);
      return namespace === undefined ? [] : (locate(config, name, namespace)?.workload ?? []);
    })
    .filter(({ namespace }) => namespaces?.includes(namespace) ?? true);
}

/** The watched workloads and the catalog's services. All the sources share one listing a minute. */
export function serviceLister(cluster: ClusterReader, clock: Clock): ListServices {
  let known: WorkloadRef[] = [];
  let listing:
    { of: string; at: Time; failure: Promise<string[]>; fronts?: Promise<string[]> } | undefined;
  let kubeServices: KubeServices | undefined;

  async function refresh(namespaces: string[]): Promise<string[]> {
    try {
      const found: WorkloadRef[] = [];
      for (const namespace of namespaces)
        for (const kind of WORKLOAD_KINDS)
          for (const { metadata } of await cluster.list(kind, namespace))
            found.push({ kind, namespace: metadata.namespace, name: metadata.name });
      known = found;
      return [];
    } catch (error) {
      return [`The workloads could not be listed, so new ones are missed: ${messageOf(error)}`];
    }
  }

  async function refreshFronts(namespaces: string[] | undefined): Promise<string[]> {
    try {
      kubeServices = await readKubeServices(cluster, namespaces);
      return [];
    } catch (error) {
      return [
        `The Kubernetes Services could not be listed, so some may be missed: ${messageOf(error)}`,
      ];
    }
  }

  return async (scope, promql = '') => {
    const { config, namespaces = [''], services: wanted } = scope;
    if (listing?.of !== namespaces.join() || clock.now() >= listing.at + REFRESH)
      listing = { of: namespaces.join(), at: clock.now(), failure: refresh(namespaces) };
    const fronts = promql.includes('{{kubeServices}}')
      ? (listing.fronts ??= refreshFronts(scope.namespaces))
      : [];
    const failure = await listing.failure;
    const problems = [...failure, ...(await fronts)];

    const running = known.map((workload) => serviceOf(config, workload));
    const names = new Set(running.map(({ name }) => name));
    const others = declared(scope)
      .map((workload) => serviceOf(config, workload))
      .filter(({ name }) => !names.has(name));
    const all = [...running, ...others].filter(({ name }) => wanted?.includes(name) ?? true);

    const missing = wanted?.filter((name) => !all.some((service) => service.name === name)) ?? [];
    if (missing.length > 0) problems.push(`No watched workload is the service ${someOf(missing)}.`);
    if (all.length > MAX_SERVICES)
      problems.push(`Only ${MAX_SERVICES} of ${all.length} services are read. List "services".`);
    const twins = promql.includes('{{pods}}') ? sharingPodNames(known) : [];
    const mixed = all.filter(({ workload }) => twins.some((twin) => sameRef(twin, workload)));
    if (mixed.length > 0)
      problems.push(
        `Kubernetes cuts the pod names of ${someOf(mixed.map(({ name }) => name))} to another's, so they are not measured.`,
      );
    const services = all.filter((service) => !mixed.includes(service)).slice(0, MAX_SERVICES);
    const isGone = (service: ServiceRef): boolean =>
      failure.length === 0 && !all.some((other) => keyOf(other) === keyOf(service));
    return { services, kubeServices, problems, isGone };
  };
}

export interface LearnedPorts {
  environment: string;
  clock: Clock;
  telemetry: Telemetry;
  store: Pick<Store, 'latest'>;
  listServices: ListServices;
}

export function runsIn(
  environment: string,
  { environments }: { environments?: string[] },
): boolean {
  return environments?.includes(environment) ?? true;
}
