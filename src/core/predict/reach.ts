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
import {
  CLOCKS,
  firingsIn,
  FOLLOWS_WITHIN,
  symptomsAt,
  type Firing,
  type Symptom,
} from './symptoms.ts';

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

type Call = [caller: ServiceRef, callee: ServiceRef];

/** The calls that a diagnosis found in settings, or followed from an alert to its cause. */
function callsSeen({ opening }: Incident, diagnosis: Diagnosis, config: Config): Call[] {
  const configured = resultsOf(diagnosis.observations, 'references').flatMap((seen) =>
    seen.data.calls
      .flatMap(({ workloads }) => workloads)
      .map((to): Call => [serviceOf(config, seen.arguments), serviceOf(config, to)]),
  );
  const [alerted, blamed] = [opening.service, diagnosis.hypotheses[0]?.service];
  if (!alerted || !blamed || abstained(diagnosis) || sameService(alerted, blamed))
    return configured;
  // A caller can be at fault too, as in a storm of retries.
  return callsIn(config)(blamed, alerted) ? configured : [...configured, [alerted, blamed]];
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

export function seriousFirings(incidents: Incident[]): Firing[] {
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

/** Something besides the fix that bears on where it is measured. */
export interface Interference {
  /** As a clause. */
  what: string;
  /** Since when it has been a fault of its own: an alert began after somebody's change, and still fires. */
  faultSince?: Time;
}

/** Others' changes since the fix was proposed, and trouble in what it calls. Faults come first. */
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
  const going = firings.filter(({ endedAt }) => endedAt === undefined);
  // An alert that only moves on to new pods is no news.
  const starts = [claimedAt, ...later.map(({ from }) => from - CLOCKS)];
  const older = new Map(starts.map((at) => [at, symptomsAt(at, firings)]));
  const beganAfter = (at: Time, alert: Firing): boolean => !older.get(at)?.has(symptomKey(alert));
  const began = ({ name, service }: Firing): string => `${name} began on ${service.name}`;

  const faults = going.flatMap((alert) => {
    const change = changeBehind(alert, later);
    if (!change || !beganAfter(change.from - CLOCKS, alert)) return [];
    return { what: `${change.what}, and then ${began(alert)}`, faultSince: alert.startedAt };
  });
  const near = later
    .filter(({ at }) => at >= claimedAt - CLOCKS)
    .filter((change) => judgedOn.some((service) => sameService(service, change.service)));
  // A callee that the fix was predicted to disturb may be its doing.
  const below = going
    .filter((alert) => calls(proposal.service, alert.service) && beganAfter(claimedAt, alert))
    .filter(
      ({ service }) => !proposal.prediction.disturbed.some((its) => its.service === service.name),
    )
    .map((alert) => ({ what: `${began(alert)}, which it calls` }));
  return [...faults, ...near, ...below];
}
