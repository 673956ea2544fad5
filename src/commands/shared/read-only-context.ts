import type { ServiceRef, Signal } from '../../core/api/v1/incident.ts';
import type { WorkloadRef } from '../../core/api/v1/refs.ts';
import { groupBy } from '../../core/base/lists.ts';
import type { Config } from '../../core/config/config.ts';
import { serviceOf } from '../../core/config/services.ts';
import { workloadPath } from '../../core/evidence/changes/names.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { onsetOf } from '../../core/incident/problem.ts';
import { firingOn } from '../../core/incident/status.ts';
import { remembered } from '../../core/reason/tried.ts';
import type { Models } from '../../ports/model.ts';
import { listServices, pickService } from '../../runtime/services.ts';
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

function named(services: ServiceRef[]): ServiceRef[] {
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
  const { services, unlisted } = await listServices(records, Promise.resolve(sources));

  const signalsOn = (workload: WorkloadRef): Signal[] =>
    incidents.flatMap((incident) => firingOn(incident, workload));
  return {
    snapshot,
    config,
    incidents,
    unlisted,
    services: named(services),
    modelAccess: {
      clock: sources.clock,
      mcp: sources.mcp,
      models: context.models,
      account: await singleAccount(sources.clock, config.settings.models.limits),
      read: (path) => readPrompt(snapshot, path),
    },
    questionAbout(service) {
      const incident = incidents.find((each) => firingOn(each, service.workload).length > 0);
      const signals = signalsOn(service.workload);
      return { environment, service, signals, ...remembered(incident, incidents) };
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
  const alerted = incidents.find(({ id }) => id === name)?.opening.service;
  const all = services.map(({ workload }) => serviceOf(config, workload));
  return alerted
    ? serviceOf(config, alerted.workload)
    : pickService({ services: all, unlisted }, name);
}
