import type { Command } from '../api/v1/command.ts';
import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import { uniqueBy } from '../base/lists.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { dependenciesOf, edgesOf } from '../config/graph.ts';
import { declarationOf } from '../config/services.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
import { serviceAtFault } from './cause.ts';
import type { Incident } from './fold.ts';
import { heard, isHeard } from './status.ts';

// An incident's services always include one, its root, that all the others depend on. So one fault
// could explain all of it, and two broken services side by side never share an incident.

/** Whether the first service calls the second, directly or not. */
export type Calls = (caller: ServiceRef, callee: ServiceRef) => boolean;

export function callsIn(config: Config): Calls {
  const [edges, below] = [edgesOf(config), new Map<string, Set<string>>()];
  return (caller, callee) => {
    const reached =
      below.get(caller.name) ??
      new Set(dependenciesOf(edges, caller.name).map(({ service }) => service));
    below.set(caller.name, reached);
    if (!reached.has(callee.name)) return false;
    // One declaration can serve several namespaces, and each copy calls its own neighbours.
    const namespace = declarationOf(config, callee.name)?.workload.namespace;
    return callee.workload.namespace === (namespace ?? caller.workload.namespace);
  };
}

export function sameService(a: ServiceRef | undefined, b: ServiceRef | undefined): boolean {
  return a !== undefined && b !== undefined && sameRef(a.workload, b.workload);
}

/** Each once, in the order that they first appear. */
export function servicesOf(signals: Pick<Signal, 'service'>[]): ServiceRef[] {
  const services = signals.flatMap(({ service }) => service ?? []);
  return uniqueBy(services, ({ workload }) => describeRef(workload));
}

/** Whatever a service calls comes before it. */
export function deepestFirst(services: ServiceRef[], calls: Calls): ServiceRef[] {
  const below = (service: ServiceRef): number =>
    services.filter((other) => calls(service, other)).length;
  return services
    .map((service) => ({ service, below: below(service) }))
    .sort((a, b) => a.below - b.below)
    .map(({ service }) => service);
}

/** An open incident, as far as grouping cares. */
export interface Host {
  signals: Signal[];
  /** The services that it has chosen a change for. */
  targets: ServiceRef[];
}

/** Whether an alert that began on `service` at `startedAt` is part of the host's cascade. */
export function joins(
  { signals, targets }: Host,
  { service, startedAt }: { service: ServiceRef; startedAt: Time },
  calls: Calls,
  window: Duration,
): boolean {
  const near = servicesOf(
    signals.filter((signal) => isHeard(signal) && Math.abs(signal.startedAt - startedAt) < window),
  );
  if (!near.some((other) => calls(service, other) || calls(other, service))) return false;
  const [root] = deepestFirst(servicesOf(signals), calls);
  if (!root) return false;
  if (sameService(service, root) || calls(service, root)) return true;
  // A new root must not wait behind the review of a change that could not help it.
  return (
    calls(root, service) &&
    targets.every((target) => sameService(target, service) || calls(service, target))
  );
}

/** The incident as each alerting service would have it alone, deepest first. */
export function viewsOf(incident: Incident, config: Config, only?: string): Incident[] {
  const all = servicesOf(incident.signals);
  const cause = serviceAtFault(incident);
  // A cause that raised no alert of its own is judged by its callers'.
  if (cause && cause.name === only && !all.some(({ name }) => name === only))
    return [{ ...incident, opening: { ...incident.opening, service: cause } }];
  if (all.length < 2) return [incident];
  const wanted =
    only === undefined ? servicesOf(heard(incident)) : all.filter(({ name }) => name === only);
  return deepestFirst(wanted.length > 0 ? wanted : all, callsIn(config)).map((service) => ({
    ...incident,
    opening: { ...incident.opening, service },
    signals: incident.signals.filter((signal) => sameService(signal.service, service)),
  }));
}

/** An action that a person asks for is for the service that they named, or else for the cause. */
export function aimedAt(name: string | undefined, incident: Incident, command: Command): Command {
  const named = servicesOf(incident.signals).find((service) => service.name === name);
  const cause = serviceAtFault(incident);
  const isPlain = [named ?? cause, cause].every(
    (one) => one?.name === incident.opening.service?.name,
  );
  return command.name === 'propose' && !isPlain
    ? { ...command, service: (named ?? cause)?.name }
    : command;
}
