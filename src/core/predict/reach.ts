import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Execution } from '../api/v1/execution.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { serviceOf } from '../config/services.ts';
import { resultsOf } from '../evidence/results.ts';
import { callsIn, sameService, servicesOf, type Calls } from '../incident/cascade.ts';
import { abstained } from '../incident/cause.ts';
import type { Incident } from '../incident/fold.ts';
import { symptomKey } from '../incident/problem.ts';
import { CLOCKS, firingsIn, FOLLOWS_WITHIN, type Firing, type Symptom } from './symptoms.ts';

// Other things happen while a fix is watched. It answers only for the services that it can reach,
// and only for what no other change accounts for.

/** Somebody else's change, which bears on a service. */
export interface OtherChange {
  service: ServiceRef;
  /** The earliest and the latest that it can have been made. */
  from: Time;
  at: Time;
  /** Such as `ConfigMap shop/flags was edited by helm`. */
  what: string;
}

export interface Surroundings {
  /** All that were open at any time since the claim. */
  incidents: Incident[];
  calls: Calls;
  changes: OtherChange[];
}

/** The calls that a diagnosis found in settings, or followed from an alert to its cause. */
function callsSeen(
  { opening }: Incident,
  diagnosis: Diagnosis,
  config: Config,
): [ServiceRef, ServiceRef][] {
  const configured = resultsOf(diagnosis.observations, 'references').flatMap((seen) =>
    seen.data.calls
      .flatMap(({ workloads }) => workloads)
      .map((to): [ServiceRef, ServiceRef] => [
        serviceOf(config, seen.arguments),
        serviceOf(config, to),
      ]),
  );
  const blamed = !abstained(diagnosis) && diagnosis.hypotheses[0]?.service;
  return opening.service && blamed ? [...configured, [opening.service, blamed]] : configured;
}

/** The calls that the catalog knows, and those that the diagnoses of these incidents saw. */
export function callsAmong(incidents: Incident[], config: Config): Calls {
  const seen = incidents.flatMap((incident) =>
    incident.attempts.flatMap(({ diagnosis }) =>
      diagnosis ? callsSeen(incident, diagnosis, config) : [],
    ),
  );
  const edges = seen.map(([from, to]) => ({
    from: from.name,
    to: to.name,
    source: 'env' as const,
  }));
  const calls = callsIn({ ...config, edges: [...config.edges, ...edges] });
  // An edge has only names, so it cannot lead to another namespace unless its callee is declared.
  const far = seen.filter(([from, to]) => from.workload.namespace !== to.workload.namespace);
  return (caller, callee) =>
    calls(caller, callee) ||
    far.some(([from, to]) => sameService(from, caller) && sameService(to, callee));
}

function isOrCalls(caller: ServiceRef, callee: ServiceRef, calls: Calls): boolean {
  return sameService(caller, callee) || calls(caller, callee);
}

/** Whether the fix changes that service, or something that it calls or is tied to. */
function isDownstream({ proposal }: Execution, other: ServiceRef, calls: Calls): boolean {
  const { service, prediction } = proposal;
  const sharers = prediction.disturbed
    .filter(({ as }) => as === 'sharer')
    .map(({ service: name }) => ({ ...service, name }));
  return (
    isOrCalls(other, service, calls) ||
    sharers.some((sharer) => sharer.name === other.name || calls(other, sharer))
  );
}

function canReach(execution: Execution, other: ServiceRef, calls: Calls): boolean {
  return isDownstream(execution, other, calls) || calls(execution.proposal.service, other);
}

function seriousFirings(incidents: Incident[]): Firing[] {
  return firingsIn(incidents).filter(({ severity }) => severity !== 'info');
}

/** The services whose changes could bear on the verdict, the changed one first. */
export function servicesAround(
  execution: Execution,
  { incidents, calls }: Omit<Surroundings, 'changes'>,
): ServiceRef[] {
  const firings = seriousFirings(incidents).filter(
    ({ endedAt = Infinity }) => endedAt >= execution.at,
  );
  return servicesOf([execution.proposal, ...firings]).filter((service) =>
    canReach(execution, service, calls),
  );
}

/** A change to its service that came shortly before it. */
function changeBehind(
  { service, startedAt }: Firing,
  changes: OtherChange[],
): OtherChange | undefined {
  return changes.find(
    (change) =>
      sameService(change.service, service) &&
      startedAt >= change.from - CLOCKS &&
      startedAt <= change.at + FOLLOWS_WITHIN,
  );
}

/** Of the alerts that began meanwhile, those that the fix could have set off and nothing else explains. */
export function ownDoing(
  execution: Execution,
  news: Firing[],
  { calls, changes }: Surroundings,
): Firing[] {
  const faulty = servicesOf(
    news.filter(
      (firing) => !canReach(execution, firing.service, calls) || changeBehind(firing, changes),
    ),
  );
  return news.filter(({ service }) => !faulty.some((other) => isOrCalls(service, other, calls)));
}

/**
 * Leaves out the symptoms on other services that the fix cannot end, or that have a change of their
 * own to blame. With none left to judge it on, all of them stand.
 */
export function withinReach(
  execution: Execution,
  symptoms: Symptom[],
  { calls, changes }: Surroundings,
): Symptom[] {
  const hasOwnChange = ({ service, startedAt }: Symptom): boolean =>
    changes.some(
      (change) => sameService(change.service, service) && change.at >= startedAt - FOLLOWS_WITHIN,
    );
  const kept = symptoms.filter(
    (symptom) =>
      sameService(symptom.service, execution.proposal.service) ||
      (isDownstream(execution, symptom.service, calls) && !hasOwnChange(symptom)),
  );
  return kept.length > 0 ? kept : symptoms;
}

/** Somebody else's change since the fix was proposed, with an alert that it set off and that still fires. */
export interface Interference {
  change: OtherChange;
  alert?: Firing;
}

/** The changes that bear on where the fix is measured. Those that set off an alert come first. */
export function interferenceWith(
  { at: claimedAt, proposal }: Execution,
  symptoms: Symptom[],
  { incidents, calls, changes }: Surroundings,
): Interference[] {
  // A service that raised no alert of its own is judged by its callers'.
  const alerted = servicesOf(symptoms);
  const isSilent = !alerted.some((service) => sameService(service, proposal.service));
  const judgedOn = [proposal.service, ...(isSilent ? alerted : [])];
  const later = changes
    .filter(({ at }) => at >= proposal.proposedAt)
    .filter((change) => judgedOn.some((service) => isOrCalls(service, change.service, calls)));
  const firings = seriousFirings(incidents);
  // An alert that only moves on to a change's new pods is not that change's doing.
  const wasFiring = (alert: Firing, at: Time): boolean =>
    firings.some(
      (other) =>
        other.startedAt < at &&
        (other.endedAt ?? Infinity) > at &&
        symptomKey(other) === symptomKey(alert),
    );
  const harmful = firings.flatMap((alert) => {
    const change = alert.endedAt === undefined && changeBehind(alert, later);
    return change && !wasFiring(alert, change.from) ? { change, alert } : [];
  });
  const near = later
    .filter(({ at }) => at >= claimedAt - CLOCKS)
    .filter((change) => judgedOn.some((service) => sameService(service, change.service)));
  return [...harmful, ...near.map((change) => ({ change }))];
}
