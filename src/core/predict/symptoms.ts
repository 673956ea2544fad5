import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Execution } from '../api/v1/execution.ts';
import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Criterion } from '../api/v1/proposal.ts';
import { uniqueBy } from '../base/lists.ts';
import { highestSeverity, isMoreSevere } from '../base/severity.ts';
import { HOUR, MINUTE, parseDuration, SECOND, type Duration, type Time } from '../base/time.ts';
import { CHANGES } from '../detect/harm.ts';
import { RECENT, RECENT_WINDOWS } from '../detect/slo.ts';
import { sameService } from '../incident/cascade.ts';
import { causeNamedBy } from '../incident/cause.ts';
import type { Incident } from '../incident/fold.ts';
import { foregroundOf, symptomKey } from '../incident/problem.ts';
import { isRequest } from '../incident/request.ts';
import { allReported } from '../incident/signals.ts';

// A fix is judged on its symptoms: the signals that began with its cause.

/** A change and an alert are dated by different clocks. */
export const CLOCKS = 5 * SECOND;

/** Limit: When a fix is judged, an alert belongs with a change, or with an earlier alert, if it began within this long. */
export const FOLLOWS_WITHIN = 15 * MINUTE;

/** One of the alerts or other signals that a fix is meant to end. */
export interface Symptom {
  /** Such as `HighErrorRate on cart`. */
  name: string;
  service: ServiceRef;
  startedAt: Time;
  /** When its end was recorded. Left out, it still fires, or nothing watches it any more. */
  goneAt?: Time;
  unwatched?: boolean;
  /** It is known to be going on now. An alert may only be lagging. */
  current?: boolean;
  lag?: Duration;
  /** It is about the changed workload's own pods, which their readiness shows sooner. */
  ofPods?: boolean;
  /** It may have another cause, since it is older than the guilty change, or milder than another symptom. */
  doubtful?: boolean;
}

export type Firing = Signal & { service: ServiceRef };

/** Every time that an alert fired in these incidents, oldest first, with the last word on it. */
export function firingsIn(incidents: Pick<Incident, 'opening' | 'events'>[]): Firing[] {
  const words = incidents.flatMap(({ opening, events }) =>
    allReported(opening, events).flatMap(({ service = opening.service, ...signal }) =>
      service ? { ...signal, service } : [],
    ),
  );
  const firings = uniqueBy(words, ({ fingerprint, startedAt }) => `${fingerprint} ${startedAt}`);
  return firings.sort((a, b) => a.startedAt - b.startedAt);
}

/** The symptoms that were there already at that time, by `symptomKey`. */
export function symptomsAt(at: Time, firings: Firing[]): Set<string> {
  const going = firings.filter(
    ({ startedAt, endedAt = Infinity }) => startedAt < at && endedAt > at,
  );
  return new Set(going.map(symptomKey));
}

/** The earliest that an alert can have begun because of the guilty change. */
function harmFrom(diagnosis?: Diagnosis): Time {
  return (causeNamedBy(diagnosis)?.change?.at ?? -Infinity) - CLOCKS;
}

function firingsSeenBy({ opening, events }: Incident, diagnosis?: Diagnosis): Firing[] {
  return firingsIn([{ opening, events: events.slice(0, diagnosis?.eventsSeen) }]);
}

/**
 * What a diagnosis saw, less the background and what was firing when the guilty change was made. If
 * nothing began after that change, there is still only the incident's problem to judge a fix on.
 */
export function firingsOfCause(incident: Incident, diagnosis?: Diagnosis): Firing[] {
  if (isRequest(incident)) return [];
  const seen = foregroundOf(firingsSeenBy(incident, diagnosis));
  const from = harmFrom(diagnosis);
  const older = symptomsAt(from, seen);
  const caused = seen.filter((firing) => !older.has(symptomKey(firing)));
  return caused.some(({ startedAt }) => startedAt >= from) ? caused : seen;
}

/** A range such as `[30m]` or `[1h:5m]`, in the address at which Prometheus shows an alert's rule. */
const RANGE = /(?:\[|%5B)(\d\w{1,12})(?=[\]:]|%5D|%3A)/gi;

/** A pod is crash-looping until it has run for this long. */
const POD_LAG = 10 * MINUTE;

/** How long a signal may go on after its trouble has ended, as far as that is known. */
export function lagOf({ source, links }: Signal): Duration {
  if (source === 'kubernetes') return POD_LAG;
  if (source.startsWith('slo/')) return RECENT * RECENT_WINDOWS;
  const ranges = [...(links?.source ?? '').matchAll(RANGE)];
  return Math.max(0, ...ranges.map(([, range = '']) => parseDuration(range) ?? 0));
}

/** Limit: Before an undo, an alert gets as long to clear as its rule looks back, up to this. With a longer one, the fix stays. */
const LONGEST_LAG = HOUR;

/** How long alerts get to clear before a fix is undone for them alone. Nothing, if that is too long to wait. */
export function patienceFor(
  { window, sustain }: Criterion,
  lags: Duration[],
): Duration | undefined {
  const lag = lags.reduce((longest, next) => Math.max(longest, next), 0);
  if (lag > Math.max(window, LONGEST_LAG)) return undefined;
  return lag === 0 ? window : Math.max(window, lag + sustain);
}

/**
 * What a fix has to end, as it stands now. A signal counts by its name and service, since one with a
 * pod among its labels comes back as another.
 */
export function symptomsOf(
  incident: Incident,
  { at: claimedAt, proposal }: Execution,
  diagnosis?: Diagnosis,
): Symptom[] {
  const nameOf = ({ name, service }: Firing): string => `${name} on ${service.name}`;
  const [caused, from] = [firingsOfCause(incident, diagnosis), harmFrom(diagnosis)];
  const others = new Set(firingsSeenBy(incident, diagnosis).map(symptomKey));
  for (const firing of caused) others.delete(symptomKey(firing));
  const isOwn = (firing: Firing): boolean => !others.has(symptomKey(firing));

  // A slower alert of the same fault comes while the pull request waits.
  const onset = Math.max(from, caused[0]?.startedAt ?? Infinity);
  const slower = firingsIn([incident])
    .filter((firing) => firing.severity !== 'info' && isOwn(firing))
    .filter(({ startedAt }) => startedAt >= onset && startedAt <= onset + FOLLOWS_WITHIN)
    .filter(({ startedAt }) => startedAt < claimedAt);
  const names = new Set([...caused, ...slower].map(nameOf));

  const symptoms = incident.signals.flatMap(({ service = incident.opening.service, ...signal }) => {
    const firing = service && { ...signal, service };
    return firing && names.has(nameOf(firing)) && isOwn(firing) ? firing : [];
  });
  const alerts = symptoms.filter(
    ({ source, endedAt = Infinity }) => source !== 'kubernetes' && endedAt > claimedAt,
  );
  const worst = highestSeverity(alerts.map(({ severity }) => severity));
  return symptoms.map((firing) => {
    const { source, service, severity, startedAt, endedAt, unwatched, recordedAt } = firing;
    return {
      name: nameOf(firing),
      service,
      startedAt,
      goneAt: endedAt === undefined || unwatched ? undefined : recordedAt,
      unwatched,
      current: source === CHANGES && endedAt === undefined,
      lag: lagOf(firing),
      ofPods: source === 'kubernetes' && sameService(service, proposal.service),
      doubtful: source !== CHANGES && (startedAt < from || isMoreSevere(worst, severity)),
    };
  });
}
