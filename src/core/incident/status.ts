import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Command } from '../api/v1/command.ts';
import type { CommandEvent, LinkedEvent, Signal } from '../api/v1/incident.ts';
import { uniqueBy } from '../base/lists.ts';
import { SEVERITIES, type Severity } from '../base/severity.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { sameRef, type ObjectRef } from '../kinds/objects.ts';
import { needsReconciling, phaseOf, type Attempt, type Incident } from './fold.ts';

export function firing(incident: Incident): Signal[] {
  return incident.signals.filter(({ endedAt }) => endedAt === undefined);
}

/** Firing, and not silenced. */
export function isHeard({ endedAt, silenced }: Signal): boolean {
  return endedAt === undefined && !silenced;
}

/** In a cascade, an incident's signals are about several services. */
export function firingOn(incident: Incident, workload: ObjectRef): Signal[] {
  return firing(incident).filter(
    ({ service = incident.opening.service }) => service && sameRef(service.workload, workload),
  );
}

/** The latest word on each signal when a diagnosis was made. */
export function signalsSeenBy({ opening, events }: Incident, { eventsSeen }: Diagnosis): Signal[] {
  const reports = [opening, ...events.slice(0, eventsSeen)];
  const signals = reports.flatMap((report) => ('signals' in report ? report.signals : []));
  return uniqueBy(signals, ({ fingerprint }) => fingerprint);
}

export function beganAt(incident: Incident): Time {
  return Math.min(...incident.opening.signals.map(({ startedAt }) => startedAt));
}

function lastEndAt(incident: Incident): Time | undefined {
  if (firing(incident).length > 0) return undefined;
  return incident.signals.reduce((latest, { recordedAt }) => Math.max(latest, recordedAt), 0);
}

/** Whether it stopped firing only because a source was switched off. */
export function wentUnwatched(incident: Incident): boolean {
  const at = lastEndAt(incident);
  return incident.signals.some(({ unwatched, recordedAt }) => unwatched && recordedAt === at);
}

/** When the last signal was seen to end. Silence is not recovery: each must have said so. */
export function recoveredAt(incident: Incident): Time | undefined {
  return wentUnwatched(incident) ? undefined : lastEndAt(incident);
}

export function lastCommand(incident: Incident, name: Command['name']): CommandEvent | undefined {
  return incident.events
    .filter((event) => event.kind === 'command')
    .findLast(({ command }) => command.name === name);
}

/** The linked pull request that an attempt last had to wait for, while it still runs or is undone. */
export function awaitedLink({ events }: Incident, attempt: Attempt): LinkedEvent | undefined {
  const phase = phaseOf(attempt);
  const link = events
    .filter((event) => event.kind === 'linked')
    .findLast((event) => event.attempt === attempt.number);
  return phase === 'running' || (phase === 'to-undo' && link?.direction === 'undo')
    ? link
    : undefined;
}

/** A person's word that the incident is over, unless something new has fired since. */
export function resolveCommand(incident: Incident): CommandEvent | undefined {
  const command = lastCommand(incident, 'resolve');
  const since = incident.events.slice(command ? incident.events.indexOf(command) : 0);
  const news = since.some((event) => event.kind === 'signals' && event.signals.some(isHeard));
  return news ? undefined : command;
}

/** When the incident is over, if nothing fires again first. Waiting is what absorbs a flap. */
export function endsAt(incident: Incident, config: Config): Time | undefined {
  const ended = lastEndAt(incident);
  const resolved = incident.resolution ?? resolveCommand(incident);
  if (resolved) return resolved.at;
  return ended === undefined ? undefined : ended + config.settings.detection.settle;
}

/** The most severe signal, preferring those that still fire. */
export function leadSignal(incident: { signals: Signal[] }): Signal {
  const rank = ({ endedAt, severity }: Signal): number =>
    SEVERITIES.indexOf(severity) + (endedAt === undefined ? 0 : SEVERITIES.length);
  return incident.signals.reduce((lead, signal) => (rank(signal) < rank(lead) ? signal : lead));
}

export function worstFirst(incidents: Incident[]): Incident[] {
  const rank = (incident: Incident): number => SEVERITIES.indexOf(leadSignal(incident).severity);
  return incidents.toSorted(
    (a, b) => rank(a) - rank(b) || beganAt(a) - beganAt(b) || a.path.localeCompare(b.path),
  );
}

/** The severity at which an incident's work is taken. A merged fix, or its revert, is never noise. */
export function severityOfWork(incident: Incident): Severity {
  if (incident.attempts.some(needsReconciling)) return 'critical';
  const { severity } = leadSignal(incident);
  // With no service it can get no fix, so it makes way for those of its severity that can.
  if (incident.opening.service) return severity;
  return severity === 'critical' ? 'warning' : 'info';
}
