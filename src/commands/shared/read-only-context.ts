import type { ServiceRef, Signal } from '../../core/api/v1/incident.ts';
import type { WorkloadRef } from '../../core/api/v1/refs.ts';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { groupBy, uniqueBy } from '../../core/base/lists.ts';
import { truncate } from '../../core/base/text.ts';
import type { Config } from '../../core/config/config.ts';
import { isWatched, locate, serviceOf } from '../../core/config/services.ts';
import { workloadPath } from '../../core/evidence/changes/names.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { onsetOf } from '../../core/incident/problem.ts';
import { firingOn } from '../../core/incident/status.ts';
import { EVERY_NAMESPACE } from '../../core/kinds/cluster-reader.ts';
import { WORKLOAD_KINDS } from '../../core/kinds/kinds.ts';
import { describeRef } from '../../core/kinds/objects.ts';
import { triedActions } from '../../core/reason/attempts.ts';
import type { Models } from '../../ports/model.ts';
import { openToolbox, type Sources } from '../../runtime/toolbox.ts';
import type { Question } from '../../stages/reason/investigate.ts';
import type { ModelAccess } from '../../stages/reason/model/consult.ts';
import { singleAccount } from '../../stages/reason/model/ledger.ts';
import { readPrompt } from '../../store/documents.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { View } from '../../store/store.ts';

/** What the commands that only look are given. Nothing in it can write. */
export interface ReadOnlyContext {
  environment: string;
  sources(): Promise<Sources>;
  models: Models;
  /** The default branch, as it is now. */
  latest(): Promise<Snapshot>;
}

/** One environment at one moment. */
export interface EnvironmentView {
  snapshot: Snapshot;
  config: Config;
  /** Those that are open. */
  incidents: Incident[];
  /** A name that two of them share is written NAMESPACE/KIND/NAME. */
  services: ServiceRef[];
  /** Why `services` may lack some. */
  unlisted?: string;
  /** A command may spend what one incident may. It keeps no count, since it changes nothing. */
  modelAccess: ModelAccess;
  /** What an incident on this service would ask. */
  questionAbout(service: ServiceRef): Required<Omit<Question, 'asked'>>;
  toolsFor(workload: WorkloadRef): Tools;
}

async function listWorkloads(
  sources: Sources,
  environment: string,
  config: Config,
): Promise<{ found: WorkloadRef[]; unlisted?: string }> {
  const namespaces = config.settings.environments[environment]?.namespaces ?? [EVERY_NAMESPACE];
  const lists = await Promise.allSettled(
    namespaces.flatMap((within) =>
      WORKLOAD_KINDS.map(async (kind) => {
        const objects = await sources.cluster.list(kind, within);
        return objects.map(({ metadata: { namespace, name } }) => ({ kind, namespace, name }));
      }),
    ),
  );
  const failure = lists.find((list) => list.status === 'rejected');
  return {
    found: lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : [])),
    unlisted:
      failure && `The cluster's workloads could not be listed: ${messageOf(failure.reason)}`,
  };
}

function named(workloads: WorkloadRef[], config: Config): ServiceRef[] {
  const services = uniqueBy(workloads, describeRef).map((workload) => serviceOf(config, workload));
  const byName = groupBy(services, ({ name }) => name);
  return services.map(({ name, workload }) => ({
    name: byName.get(name)?.length === 1 ? name : workloadPath(workload),
    workload,
  }));
}

export async function readEnvironment(context: ReadOnlyContext): Promise<EnvironmentView> {
  const { environment } = context;
  const sources = await context.sources();
  const snapshot = await context.latest();
  const records = new View(snapshot, environment);
  const { config } = await records.rules();
  const incidents = await records.openIncidents();
  const { found, unlisted } = await listWorkloads(sources, environment, config);
  // The records and the catalog still name services while the cluster cannot be reached.
  const declared = (unlisted === undefined ? [] : config.services).flatMap(({ name, workload }) =>
    workload.namespace === undefined
      ? []
      : (locate(config, name, workload.namespace)?.workload ?? []),
  );
  const alerted = incidents.flatMap(({ opening }) => opening.service?.workload ?? []);
  const watched = [...alerted, ...found, ...declared].filter(({ namespace }) =>
    isWatched(config, environment, namespace),
  );

  const signalsOn = (workload: WorkloadRef): Signal[] =>
    incidents.flatMap((incident) => firingOn(incident, workload));
  return {
    snapshot,
    config,
    incidents,
    unlisted,
    services: named(watched, config),
    modelAccess: {
      clock: sources.clock,
      mcp: sources.mcp,
      models: context.models,
      account: await singleAccount(sources.clock, config.settings.models.limits),
      read: (path) => readPrompt(snapshot, path),
    },
    questionAbout(service) {
      const incident = incidents.find((each) => firingOn(each, service.workload).length > 0);
      const tried = incident ? triedActions(incident) : [];
      return { environment, service, signals: signalsOn(service.workload), tried };
    },
    toolsFor: (workload) =>
      openToolbox(sources, config, {
        environment,
        snapshot,
        incidents,
        since: onsetOf(signalsOn(workload)),
      }),
  };
}

/** By a service's name, or the id of its open incident. */
export function findService(
  { services, incidents, unlisted, config }: EnvironmentView,
  name: string,
): ServiceRef {
  const { workload } =
    services.find((service) => service.name === name) ??
    incidents.find(({ id }) => id === name)?.opening.service ??
    {};
  if (workload) return serviceOf(config, workload);
  const namesakes = services.filter((service) => serviceOf(config, service.workload).name === name);
  const names = (some: ServiceRef[]): string =>
    truncate(some.map((service) => service.name).join(', '), 400);
  if (namesakes.length > 0) throw new UserError(`Name one of these: ${names(namesakes)}.`);
  throw new UserError(
    unlisted ?? `There is no service ${name}. The services are: ${names(services) || 'none'}.`,
  );
}
