import type { Diagnosis, Hypothesis } from '../api/v1/diagnosis.ts';
import type { CommandEvent, ServiceRef } from '../api/v1/incident.ts';
import { MINUTE, type Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { modeOf } from '../config/services.ts';
import { reshapedAt } from '../incident/cascade.ts';
import { isInFlight, needsReconciling, type Attempt, type Incident } from '../incident/fold.ts';
import { mutedUntil } from '../incident/mute.ts';
import { beganAt, isHeard, resolveCommand, signalsSeenBy } from '../incident/status.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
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

type Cause = Pick<Hypothesis, 'target' | 'change'>;

export interface Tried {
  action: string;
  service: ServiceRef;
  cause?: Cause;
}

function triedIn({ diagnosis, execution, outcome }: Attempt): Tried[] {
  if (!execution || !outcome?.written) return [];
  const [{ action, service }, blamed] = [execution.proposal, diagnosis?.hypotheses[0]];
  return [{ action, service, cause: blamed && { target: blamed.target, change: blamed.change } }];
}

/** The attempts of other incidents that had not ended when this one's alerts began. */
function alongside(incident: Incident, open: Incident[]): (Attempt & { incident: string })[] {
  const began = beganAt(incident);
  return open
    .filter(({ path, attempts }) => path !== incident.path && attempts.length > 0)
    .flatMap(({ id, attempts }) =>
      attempts
        .filter((attempt) => isInFlight(attempt) || (attempt.outcome?.at ?? -Infinity) >= began)
        .map((attempt) => ({ ...attempt, incident: id })),
    );
}

/** With the `open` incidents, also what they ran meanwhile, since one fault can open several. */
export function triedActions(incident: Incident, open: Incident[] = []): Tried[] {
  return [...incident.attempts, ...alongside(incident, open)].flatMap(triedIn);
}

/** The same change if both blame one, and otherwise the same object. */
export function isSameCulprit(a: Omit<Tried, 'action'>, b: Omit<Tried, 'action'>): boolean {
  const [one, other] = [a.cause?.change, b.cause?.change];
  return one !== undefined && other !== undefined
    ? one === other
    : sameRef(a.cause?.target ?? a.service.workload, b.cause?.target ?? b.service.workload);
}

/** Equal for hypotheses that say the same. */
export function causeKey({ failureClass, service, target, change }: Hypothesis): string {
  return [failureClass, describeRef(target ?? service.workload), change].join(' ');
}

/** Why the fix of an attempt is not to be offered again by another incident, if it is not. */
function answerTo({ outcome, undo }: Attempt): string | undefined {
  if (outcome?.result === 'rejected' || undo) return 'was turned down';
  return outcome?.result === 'dry-run' ? 'had its dry run' : undefined;
}

/** Two incidents can lead to one cause. It gets one pull request, and a person's answer to that stands. */
export function withoutDuplicate<D extends Pick<Diagnosis, 'hypotheses' | 'choice' | 'declined'>>(
  diagnosis: D,
  incident: Incident,
  open: Incident[],
): D {
  const [cause] = diagnosis.hypotheses;
  if (!diagnosis.choice || !cause) return diagnosis;
  const { service, target = service.workload } = cause;
  const [reason] = alongside(incident, open).flatMap((attempt) => {
    const other = attempt.diagnosis?.hypotheses[0];
    if (!other) return [];
    const { workload, name } = other.service;
    const collides =
      sameRef(workload, service.workload) || sameRef(other.target ?? workload, target);
    if (collides && isInFlight(attempt))
      return `${attempt.incident} already has a change to ${name} under way`;
    const answer = causeKey(other) === causeKey(cause) && !requestOf(incident) && answerTo(attempt);
    return answer ? `the fix for this cause ${answer} in ${attempt.incident}` : [];
  });
  return reason
    ? { ...diagnosis, choice: undefined, declined: { code: 'duplicate', reason } }
    : diagnosis;
}

/** The retry or propose command that no diagnosis has answered yet. */
function requestOf({ attempts, events }: Incident): CommandEvent | undefined {
  return events
    .slice(attempts.findLast(({ diagnosis }) => diagnosis)?.diagnosis?.eventsSeen ?? 0)
    .filter((event) => event.kind === 'command')
    .findLast(({ command }) => command.name === 'retry' || command.name === 'propose');
}

/** Why Pullcord makes no more attempts by itself, if it does not. */
export function whySpent(incident: Incident): string | undefined {
  if (triedActions(incident).length >= MAX_RUNS)
    return `${MAX_RUNS} changes have not ended the trouble`;
  return incident.attempts.length >= MAX_ATTEMPTS
    ? `${MAX_ATTEMPTS} attempts have come to nothing`
    : undefined;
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
  // A symptom has outlasted the fix. If it only lags, the live evidence shows nothing, and that diagnosis declines.
  const isLeftOver =
    outcome.result === 'partly-fixed' ||
    (outcome.result === 'unmeasured' && outcome.measured !== undefined);
  if (isLeftOver) return outcome.at;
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
  const { attempts, opening } = incident;
  if (incident.resolution ?? resolveCommand(incident)) return undefined;
  if (attempts.some(needsReconciling)) return undefined;
  const last = attempts.findLast(({ diagnosis }) => diagnosis);

  const request = requestOf(incident);
  if (request) return { at: Math.min(request.at, now), request };

  if (!incident.signals.some(isHeard) || attempts.some(isInFlight)) return undefined;
  if (last?.diagnosis?.declined?.code === 'attempts-spent') return undefined;
  const due = last
    ? (followUpAt(last, incident, config) ??
      (last.diagnosis && reshapedAt(incident, last.diagnosis, config)))
    : opening.at + config.settings.detection.groupWait;
  if (due === undefined) return undefined;
  const at = Math.max(unlessAhead(due, incident, now), mutedUntil(incident));
  const spent = whySpent(incident);
  return spent === undefined ? { at } : { at, spent };
}
