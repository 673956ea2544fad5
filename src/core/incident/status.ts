import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Command } from '../api/v1/command.ts';
import type { CommandEvent, LinkedEvent, Signal } from '../api/v1/incident.ts';
import { maxOf } from '../base/lists.ts';
import { isMoreSevere, SEVERITIES, type Severity } from '../base/severity.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { sameRef, type ObjectRef } from '../kinds/objects.ts';
import { needsReconciling, phaseOf, type Attempt, type Incident } from './fold.ts';
import { quietOf, wasNeverHeard } from './mute.ts';
import {
  backgroundOf,
  foregroundOf,
  ownSignals,
  problemSince,
  turnsBackgroundAt,
} from './problem.ts';
import { isRequest, requestEndsAt } from './request.ts';
import { latestSignals } from './signals.ts';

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
export function signalsSeenBy(
  { opening, events }: Incident,
  { eventsSeen }: Diagnosis,
): Incident['signals'] {
  return latestSignals(opening, events.slice(0, eventsSeen));
}

/** Its own signals that are heard. Only these ask for a diagnosis. */
export function heard(incident: Incident): Incident['signals'] {
  return ownSignals(incident).filter(isHeard);
}

/** Background dates no incident, so one that has nothing else goes by when it opened. */
export function beganAt(incident: Incident): Time {
  return problemSince(incident) ?? incident.opening.at;
}

/** A person's request does not, nor does what was kept quiet throughout, or background that led to no proposal. */
export function countsAsIncident(incident: Incident): boolean {
  if (isRequest(incident) || wasNeverHeard(incident)) return false;
  const isProposed = incident.attempts.some(({ diagnosis }) => diagnosis?.choice);
  return isProposed || problemSince(incident) !== undefined;
}

/** When the last of its own signals ended, by its sender's word. */
export function lastEndedAt(incident: Incident): Time {
  return maxOf(ownSignals(incident), ({ endedAt = 0 }) => endedAt);
}

/** When the last end of its own signals was recorded. Nothing, while one fires. */
function clearedAt(incident: Incident): Time | undefined {
  const own = ownSignals(incident);
  if (own.some(({ endedAt }) => endedAt === undefined)) return undefined;
  return maxOf(own, ({ recordedAt }) => recordedAt);
}

/** Whether it stopped firing only because a source was switched off. */
export function wentUnwatched(incident: Incident): boolean {
  const at = clearedAt(incident);
  return ownSignals(incident).some(({ unwatched, recordedAt }) => unwatched && recordedAt === at);
}

/** When the last of its own signals was seen to end. Silence is not recovery: each must have said so. */
export function recoveredAt(incident: Incident): Time | undefined {
  return wentUnwatched(incident) ? undefined : clearedAt(incident);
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

/** When its own signals are over, if nothing fires again first. Waiting is what absorbs a flap. */
export function endsAt(incident: Incident, config: Config): Time | undefined {
  const ended = clearedAt(incident);
  const resolved = incident.resolution ?? resolveCommand(incident);
  if (resolved) return resolved.at;
  if (isRequest(incident)) return requestEndsAt(incident);
  return ended === undefined ? undefined : ended + config.settings.detection.settle;
}

/** When it has only background left, though some of that was its own. A fix may still be wanted for it. */
export function lapsesAt(incident: Incident, config: Config): Time | undefined {
  // People must hear of what outlasts planned work or a silence.
  if (quietOf(incident).length > 0) return undefined;
  const ends = ownSignals(incident).filter(({ endedAt }) => endedAt !== undefined);
  const ended = maxOf(ends, ({ recordedAt }) => recordedAt);
  const at = turnsBackgroundAt(incident);
  return at === undefined ? undefined : Math.max(at, ended + config.settings.detection.settle);
}

/** The background that has outlasted an incident. It stays there until it ends, so that it opens no other. */
export function leftFiring(incident: Incident): Incident['signals'] {
  const { recovery, resolution, signals } = incident;
  const over = recovery ?? resolution;
  const resolved = lastCommand(incident, 'resolve');
  // To resolve a closed incident is to say that its background is over too.
  if (!over || (resolved && resolution && resolved.at > resolution.at)) return [];
  // A person can close one over signals that are not background, and those are let go.
  const background = resolved && new Set(backgroundOf(incident, over.at));
  return signals.filter(
    (signal) =>
      signal.endedAt === undefined &&
      (!background || background.has(signal) || signal.recordedAt > over.at),
  );
}

/** The most severe signal that is not background, preferring those that still fire until it is closed. */
export function leadSignal(incident: { signals: Signal[]; resolution?: object }): Signal {
  const rank = ({ endedAt, severity }: Signal): number =>
    SEVERITIES.indexOf(severity) +
    (endedAt === undefined || incident.resolution ? 0 : SEVERITIES.length);
  return foregroundOf(incident.signals).reduce((lead, signal) =>
    rank(signal) < rank(lead) ? signal : lead,
  );
}

/** The most severe signal that has joined since a diagnosis, if it is worse than all that it saw. */
export function worseSince(
  incident: Incident,
  diagnosis: Diagnosis,
): { signal: Signal; at: Time } | undefined {
  let worst = leadSignal({ signals: signalsSeenBy(incident, diagnosis) });
  let found;
  for (const event of incident.events.slice(diagnosis.eventsSeen)) {
    for (const signal of event.kind === 'signals' ? event.signals.filter(isHeard) : []) {
      if (isMoreSevere(signal.severity, worst.severity))
        [worst, found] = [signal, { signal, at: event.at }];
    }
  }
  return found;
}

export function worstFirst(incidents: Incident[]): Incident[] {
  return incidents
    .map((incident) => {
      const rank = SEVERITIES.indexOf(leadSignal(incident).severity);
      return { incident, rank, at: beganAt(incident) };
    })
    .sort(
      (a, b) => a.rank - b.rank || a.at - b.at || a.incident.path.localeCompare(b.incident.path),
    )
    .map(({ incident }) => incident);
}

/** The severity at which an incident's work is taken. A merged fix, or its revert, is never noise. */
export function severityOfWork(incident: Incident): Severity {
  if (incident.attempts.some(needsReconciling)) return 'critical';
  const { severity } = leadSignal(incident);
  // With no service it can get no fix, so it makes way for those of its severity that can.
  if (incident.opening.service) return severity;
  return severity === 'critical' ? 'warning' : 'info';
}
