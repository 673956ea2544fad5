import type { ServiceRef } from '../core/api/v1/incident.ts';
import type { Scope } from '../core/api/v1/mute.ts';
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

/** By its name, or as NAMESPACE/KIND/NAME. */
function called(name: string, services: ServiceRef[]): ServiceRef | undefined {
  const path = name.toLowerCase();
  const found = services.filter((one) => one.name === name || workloadPath(one.workload) === path);
  if (found.length < 2) return found[0];
  throw new UserError(
    `Name one of these: ${list(found.map(({ workload }) => workloadPath(workload)))}.`,
  );
}

function noSuch(kind: string, name: string, names: string[]): UserError {
  const hint = names.length > 0 ? suggest(name, unique(names)) : 'The cluster has none.';
  return new UserError(`There is no ${kind} ${quote(name)}. ${hint}`);
}

export function pickService({ services, unlisted }: Listing, name: string): ServiceRef {
  const found = called(name, services);
  if (found) return found;
  const names = services.map((service) => service.name);
  throw unlisted === undefined ? noSuch('service', name, names) : new UserError(unlisted);
}

type Finder = Pick<CommandPorts, 'snapshot' | 'environment' | 'sourcesOf'>;

/** `names` are those of the kind that was looked for. */
type Search = Listing & { environment: string; names: string[] };

async function search(ports: Finder, environment: string, { kind, name }: Scope): Promise<Search> {
  const view = new View(ports.snapshot, environment);
  const { namespaces } = (await view.rules()).settings;
  const inRules = { environment: [environment], namespace: namespaces, service: undefined }[kind];
  if (inRules) return { environment, names: inRules, services: [] };
  const { services, unlisted } = await listServices(view, ports.sourcesOf(environment));
  const names = services.map((each) => (kind === 'service' ? each.name : each.workload.namespace));
  if (kind === 'service' && called(name, services)) names.push(name);
  return { environment, names, services, unlisted };
}

/** The one environment that has what a command names. One whose cluster cannot be read may have it. */
export async function findEnvironment(ports: Finder, scope: Scope): Promise<Search> {
  const { kind, name } = scope;
  const rules = await ports.snapshot.rules();
  if (!rules.ok) throw new UserError('The config is not valid. Run pullcord validate.');
  const all = ports.environment === undefined ? rules.config.policies.keys() : [ports.environment];
  const searches = await Promise.all([...all].map((each) => search(ports, each, scope)));
  const found = searches.filter(({ names, unlisted }) => unlisted ?? names.includes(name));
  const known = searches.flatMap(({ names }) => names);
  if (!found[0]) throw noSuch(kind, name, known);
  if (found.length === 1) return found[0];
  const environments = list(found.map(({ environment }) => environment));
  throw new UserError(`${name} could be in any of ${environments}. Name one with --environment.`);
}
