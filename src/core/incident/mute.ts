import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Quiet, QuietEvent } from '../api/v1/mute.ts';
import type { Time } from '../base/time.ts';
import { aroseAt, causeNamedBy, serviceAtFault } from './cause.ts';
import type { Attempt, Incident } from './fold.ts';
import { ownSignals } from './problem.ts';
import { commandsAnswered } from './request.ts';

// Two things keep Pullcord quiet. A person's mute of an incident is for the cause that it had then.
// Planned work and Alertmanager's silences are for every cause, and `quiet` events copy them in.

type Findings = Parameters<typeof aroseAt>[1];

export function lastQuiet({ events }: Pick<Incident, 'events'>): QuietEvent | undefined {
  return events.findLast((event) => event.kind === 'quiet');
}

/** The planned work and the silences that hold the incident back now. */
export function quietOf(incident: Incident): Quiet[] {
  const last = lastQuiet(incident);
  return last?.held ? last.why : [];
}

/** Whether these findings would only propose again for the service whose mute holds the incident back. */
export function wouldBeHeld(
  incident: Incident,
  findings: Findings & Pick<Diagnosis, 'choice'>,
): boolean {
  const blamed = findings.choice && causeNamedBy(findings)?.service.name;
  return (
    quietOf(incident).length > 0 &&
    blamed !== undefined &&
    blamed === serviceAtFault(incident)?.name
  );
}

/** All of it began under planned work or a silence, and none has outlasted that. It is no incident. */
export function wasNeverHeard(incident: Incident): boolean {
  const signals = lastQuiet(incident) ? ownSignals(incident) : [];
  return signals.length > 0 && signals.every(({ heardAt }) => heardAt === Infinity);
}

/** When a signal was last heard after having been quiet. */
export function heardAgainAt({ events }: Incident): Time | undefined {
  return events.findLast((event) => event.kind === 'quiet' && event.heard.length > 0)?.at;
}

/** The end of a person's mute of the incident. With a diagnosis, only if the mute is for its cause. */
export function mutedUntil(incident: Incident, diagnosis?: Findings, asOf: Time = Infinity): Time {
  const mutes = incident.events.flatMap((event) =>
    event.kind === 'command' && event.command.name === 'mute' && event.at <= asOf
      ? { at: event.at, until: event.command.until }
      : [],
  );
  const last = mutes.at(-1);
  return last && (!diagnosis || aroseAt(incident, diagnosis) <= last.at) ? last.until : 0;
}

/**
 * The first moment from `at` on at which nothing keeps the attempt quiet. Planned work and silences can
 * be extended or cut short, so it is Infinity until their end is recorded.
 */
export function unmutedAt(incident: Incident, attempt: Attempt, at: Time): Time {
  const spells = incident.events.filter((event) => event.kind === 'quiet');
  const heardAt = spells.findLast((event) => event.at <= at)?.held
    ? (spells.find((event) => event.at > at && !event.held)?.at ?? Infinity)
    : at;
  const until = mutedUntil(incident, attempt.diagnosis, at);
  // A later mute takes the place of this one, and may end sooner.
  const replaced = incident.events.find(
    (event) => event.kind === 'command' && event.command.name === 'mute' && event.at > at,
  );
  const next = Math.max(heardAt, Math.min(until, replaced?.at ?? Infinity));
  return next === at || next === Infinity ? next : unmutedAt(incident, attempt, next);
}

/** Whether Pullcord keeps quiet about the attempt now, whatever the clock of whoever recorded that. */
export function isMuted(incident: Incident, attempt: Attempt, now: Time): boolean {
  return lastQuiet(incident)?.held === true || mutedUntil(incident, attempt.diagnosis) > now;
}

/** Whether the attempt answers a person's `retry` or `propose`. No mute keeps that answer from them. */
export function wasAskedFor(incident: Incident, attempt: Attempt): boolean {
  const commands = commandsAnswered(incident, attempt);
  return commands.some(({ command }) => ['retry', 'propose'].includes(command.name));
}

/** Whether the attempt's pull request, or the first word of it, has to wait for a mute to end. */
export function isHeldBack(incident: Incident, attempt: Attempt, now: Time): boolean {
  return isMuted(incident, attempt, now) && !wasAskedFor(incident, attempt);
}
