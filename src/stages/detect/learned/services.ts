import type { ServiceRef } from '../../../core/api/v1/incident.ts';
import type { WorkloadRef } from '../../../core/api/v1/refs.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { someOf } from '../../../core/base/text.ts';
import { MINUTE, type Duration, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { locate, serviceOf } from '../../../core/config/services.ts';
import { fillTemplate } from '../../../core/detect/query-template.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { workloadBehind } from '../../../core/kinds/definitions/service.ts';
import { sharingPodNames } from '../../../core/kinds/generated-names.ts';
import { describeRef, sameRef } from '../../../core/kinds/objects.ts';
import type { Clock } from '../../../ports/clock.ts';
import { Reads } from '../locate/reads.ts';
import type { SourcePorts } from '../source.ts';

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
  /** The template, filled in for one of them. */
  queryFor: (service: ServiceRef, window: Duration) => string;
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

/** By `describeRef` of each workload, the names of the Kubernetes Services whose requests are its own. */
type KubeServices = Map<string, string[]>;

const NO_WORKLOADS = 'The workloads could not be listed, so new ones are missed';
const NO_SERVICES = 'The Kubernetes Services could not be listed, so some may be missed';

type Problems = Promise<string[]>;

function problemsIn(listing: Promise<void>, failure: string): Problems {
  return listing.then(
    () => [],
    (error: unknown) => [`${failure}: ${messageOf(error)}`],
  );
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
  let kubeServices: KubeServices | undefined;
  let listing: { of: string; at: Time; workloads: Problems; kubeServices?: Problems } | undefined;

  async function listKnown(namespaces: string[] | undefined): Promise<void> {
    known = (await new Reads(cluster, namespaces).workloads()).map(({ ref }) => ref);
  }

  async function listKubeServices(namespaces: string[] | undefined): Promise<void> {
    const reads = new Reads(cluster, namespaces);
    const [services, workloads] = [await reads.list('Service'), await reads.workloads()];
    const found: KubeServices = new Map(workloads.map(({ ref }) => [describeRef(ref), []]));
    for (const service of services) {
      const near = workloads.filter(({ ref }) => ref.namespace === service.metadata.namespace);
      const workload = workloadBehind(service, near);
      if (workload) found.get(describeRef(workload.ref))?.push(service.metadata.name);
    }
    kubeServices = found;
  }

  return async (scope, promql = '') => {
    const { config, namespaces = [''], services: wanted } = scope;
    if (listing?.of !== namespaces.join() || clock.now() >= listing.at + REFRESH) {
      const workloads = problemsIn(listKnown(scope.namespaces), NO_WORKLOADS);
      listing = { of: namespaces.join(), at: clock.now(), workloads };
    }
    const ofKubeServices = promql.includes('{{kubeServices}}')
      ? (listing.kubeServices ??= problemsIn(listKubeServices(scope.namespaces), NO_SERVICES))
      : [];
    const failure = await listing.workloads;
    const problems = [...failure, ...(await ofKubeServices)];

    const running = known.map((workload) => serviceOf(config, workload));
    const names = new Set(running.map(({ name }) => name));
    const others = declared(scope)
      .map((workload) => serviceOf(config, workload))
      .filter(({ name }) => !names.has(name));
    const all = [...running, ...others].filter(({ name }) => wanted?.includes(name) ?? true);

    const missing = wanted?.filter((name) => !all.some((service) => service.name === name)) ?? [];
    if (missing.length > 0)
      problems.push(`No watched workload is the service ${someOf(missing, 5)}.`);
    if (all.length > MAX_SERVICES)
      problems.push(`Only ${MAX_SERVICES} of ${all.length} services are read. List "services".`);
    const twins = promql.includes('{{pods}}') ? sharingPodNames(known) : [];
    const mixed = all.filter(({ workload }) => twins.some((twin) => sameRef(twin, workload)));
    if (mixed.length > 0)
      problems.push(
        `Kubernetes cuts the pod names of ${someOf(
          mixed.map(({ name }) => name),
          5,
        )} to another's, so they are not measured.`,
      );
    const services = all.filter((service) => !mixed.includes(service)).slice(0, MAX_SERVICES);
    const isGone = (service: ServiceRef): boolean =>
      failure.length === 0 && !all.some((other) => keyOf(other) === keyOf(service));
    const queryFor: Listed['queryFor'] = (service, window) =>
      fillTemplate(promql, service, window, kubeServices?.get(describeRef(service.workload)));
    return { services, queryFor, problems, isGone };
  };
}

export type LearnedPorts = SourcePorts & { listServices: ListServices };

export function runsIn(
  environment: string,
  { environments }: { environments?: string[] },
): boolean {
  return environments?.includes(environment) ?? true;
}
