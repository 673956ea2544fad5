import type { ServiceRef } from '../core/api/v1/incident.ts';
import type { WorkloadRef } from '../core/api/v1/refs.ts';
import { messageOf, UserError } from '../core/base/errors.ts';
import { unique, uniqueBy } from '../core/base/lists.ts';
import type { Config } from '../core/config/config.ts';
import { list, quote, suggest } from '../core/config/mistake.ts';
import { isWatched, locate, serviceOf } from '../core/config/services.ts';
import { workloadPath } from '../core/evidence/changes/names.ts';
import { EVERY_NAMESPACE } from '../core/kinds/cluster-reader.ts';
import { WORKLOAD_KINDS } from '../core/kinds/kinds.ts';
import { describeRef } from '../core/kinds/objects.ts';
import { View } from '../store/store.ts';
import type { CommandPorts } from './commands/given.ts';
import type { Sources } from './toolbox.ts';

/** The services of an environment. */
export interface Listing {
  services: ServiceRef[];
  /** Why `services` may lack some. */
  unlisted?: string;
}

/** Those in the cluster. The records and the catalog still name services while it cannot be reached. */
export async function listServices(view: View, sources: Promise<Sources>): Promise<Listing> {
  const { environment } = view;
  const { config, settings } = await view.rules();
  const lists = await Promise.allSettled(
    (settings.namespaces ?? [EVERY_NAMESPACE]).flatMap((within) =>
      WORKLOAD_KINDS.map(async (kind): Promise<WorkloadRef[]> => {
        const objects = await (await sources).cluster.list(kind, within);
        return objects.map(({ metadata: { namespace, name } }) => ({ kind, namespace, name }));
      }),
    ),
  );
  const failure = lists.find((each) => each.status === 'rejected');
  const workloads = [
    ...(await view.openIncidents()).flatMap(({ opening }) => opening.service?.workload ?? []),
    ...lists.flatMap((each) => (each.status === 'fulfilled' ? each.value : [])),
    ...(failure ? declaredIn(config, settings.namespaces) : []),
  ];
  return {
    services: uniqueBy(workloads, describeRef)
      .filter(({ namespace }) => isWatched(config, environment, namespace))
      .map((workload) => serviceOf(config, workload)),
    unlisted:
      failure && `The cluster's workloads could not be listed: ${messageOf(failure.reason)}`,
  };
}

function declaredIn(config: Config, watched: string[] = []): WorkloadRef[] {
  const only = watched.length === 1 ? watched[0] : undefined;
  return config.services.flatMap(({ name, workload: { namespace = only } }) =>
    namespace === undefined ? [] : (locate(config, name, namespace)?.workload ?? []),
  );
}

function called(name: string, services: ServiceRef[]): ServiceRef[] {
  const path = name.toLowerCase();
  return services.filter((each) => each.name === name || workloadPath(each.workload) === path);
}

/** By its name, or as NAMESPACE/KIND/NAME. */
export function pickService({ services, unlisted }: Listing, name: string): ServiceRef {
  const found = called(name, services);
  const [only, ...others] = found;
  if (others.length > 0)
    throw new UserError(
      `Name one of these: ${list(found.map(({ workload }) => workloadPath(workload)))}.`,
    );
  if (only) return only;
  const names = unique(services.map((service) => service.name));
  const hint = names.length > 0 ? suggest(name, names) : 'The cluster has none.';
  throw new UserError(unlisted ?? `There is no service ${quote(name)}. ${hint}`);
}

/** Finds the service that a command names, in whichever environment has it. */
export async function locateService(
  ports: Pick<CommandPorts, 'snapshot' | 'environment' | 'sourcesOf'>,
  name: string,
): Promise<{ environment: string; service: ServiceRef }> {
  const { snapshot, environment: chosen } = ports;
  const rules = await snapshot.rules();
  const all = rules.ok ? [...rules.config.policies.keys()] : [''];
  const listings = await Promise.all(
    (chosen === undefined ? all : [chosen]).map(async (environment) => ({
      environment,
      ...(await listServices(new View(snapshot, environment), ports.sourcesOf(environment))),
    })),
  );
  // A cluster that cannot be read may have it too.
  const [found, ...others] = listings.filter(
    ({ services, unlisted }) => unlisted !== undefined || called(name, services).length > 0,
  );
  if (found && others.length > 0) {
    const names = list([found, ...others].map(({ environment }) => environment));
    throw new UserError(`${name} could be in any of ${names}. Name one with --environment.`);
  }
  const listing = found ?? { services: listings.flatMap(({ services }) => services) };
  return { service: pickService(listing, name), environment: found?.environment ?? '' };
}
