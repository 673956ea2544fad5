import type { CommandEvent, ServiceRef } from '../api/v1/incident.ts';
import { MINUTE, type Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { modeOf } from '../config/services.ts';
import { reshapedAt } from '../incident/cascade.ts';
import { isInFlight, needsReconciling, type Attempt, type Incident } from '../incident/fold.ts';
import { isHeard, mutedUntil, resolveCommand, signalsSeenBy } from '../incident/status.ts';
import { isMiss } from '../predict/verification.ts';

/** Limit: Pullcord makes this many changes for one incident, and then leaves it to people. */
const MAX_RUNS = 3;

/** Limit: An incident gets this many attempts, counting proposals that expire unread and retries of a source that stays down. */
const MAX_ATTEMPTS = 12;

const RETRY_FAILED_SOURCE = 2 * MINUTE;

/** How far another replica's clock may be ahead without anything being wrong. */
const CLOCK_SKEW = MINUTE / 2;

export interface Due {
  at: Time;
  /** The retry or propose command that asks for it. */
  request?: CommandEvent;
  /** Set when the attempt should only record that Pullcord has stopped trying. */
  spent?: string;
}

export function triedActions(incident: Incident): { action: string; service: ServiceRef }[] {
  return incident.attempts
    .flatMap(({ execution, outcome }) => (execution && outcome?.written ? execution.proposal : []))
    .map(({ action, service }) => ({ action, service }));
}

function followUpAt(
  { diagnosis, outcome, execution }: Attempt,
  incident: Incident,
  config: Config,
): Time | undefined {
  const known = new Set(diagnosis && signalsSeenBy(incident, diagnosis).map(({ name }) => name));
  const news = incident.signals.find((signal) => isHeard(signal) && !known.has(signal.name));
  const afterNews = news && news.recordedAt + config.settings.detection.groupWait;
  if (!outcome)
    return (
      afterNews ??
      (diagnosis?.declined?.code === 'source-failed'
        ? diagnosis.at + RETRY_FAILED_SOURCE
        : undefined)
    );

  if (isMiss(outcome.result) || outcome.result === 'stale' || outcome.result === 'blocked')
    return outcome.at;
  if (outcome.result === 'dry-run' && execution) {
    const { environment, service } = execution.proposal;
    const policy = config.policies.get(environment);
    return policy && modeOf(policy, environment, service.name) === 'live' ? outcome.at : undefined;
  }
  // An alert that comes back after it had cleared is looked at again. A person's no stands.
  const returned = incident.signals.find(
    (signal) => isHeard(signal) && signal.startedAt > outcome.at,
  );
  return outcome.result === 'fixed' || outcome.result === 'withdrawn'
    ? returned?.recordedAt
    : undefined;
}

/** A wait that counts from a record of the future, as after a clock is set back, is taken as over. */
function unlessAhead(due: Time, { opening, events, attempts }: Incident, now: Time): Time {
  const last = attempts.findLast(({ diagnosis }) => diagnosis);
  // Only what is newer than the last diagnosis, so that each record cuts one wait short.
  const news = [
    last?.diagnosis ?? opening,
    last?.outcome,
    ...events.slice(last?.diagnosis?.eventsSeen),
  ];
  return news.some((record) => record && record.at > now + CLOCK_SKEW) ? now : due;
}

/** When the incident next needs a diagnosis, if it does. */
export function nextDiagnosis(
  incident: Incident,
  config: Config,
  now: Time = Infinity,
): Due | undefined {
  const { attempts, events, opening } = incident;
  if (incident.resolution ?? resolveCommand(incident)) return undefined;
  if (attempts.some(needsReconciling)) return undefined;
  const last = attempts.findLast(({ diagnosis }) => diagnosis);

  const request = events
    .slice(last?.diagnosis?.eventsSeen ?? 0)
    .filter((event) => event.kind === 'command')
    .findLast(({ command }) => command.name === 'retry' || command.name === 'propose');
  if (request) return { at: Math.min(request.at, now), request };

  if (!incident.signals.some(isHeard) || attempts.some(isInFlight)) return undefined;
  if (last?.diagnosis?.declined?.code === 'attempts-spent') return undefined;
  const due = last
    ? (followUpAt(last, incident, config) ??
      (last.diagnosis && reshapedAt(incident, last.diagnosis, config)))
    : opening.at + config.settings.detection.groupWait;
  if (due === undefined) return undefined;
  const at = Math.max(unlessAhead(due, incident, now), mutedUntil(incident));
  if (triedActions(incident).length >= MAX_RUNS)
    return { at, spent: `${MAX_RUNS} changes have not ended the trouble` };
  return attempts.length >= MAX_ATTEMPTS
    ? { at, spent: `${MAX_ATTEMPTS} attempts have come to nothing` }
    : { at };
}
