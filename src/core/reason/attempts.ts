import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { CommandEvent } from '../api/v1/incident.ts';
import { present, unique } from '../base/lists.ts';
import { oncePerObject } from '../base/once.ts';
import { HOUR, MINUTE, SECOND, type Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { resultsOf } from '../evidence/results.ts';
import { sameService, servicesOf } from '../incident/cascade.ts';
import {
  abstained,
  causeNamedBy,
  causeOfHypothesis,
  isLaterChange,
  isSameCause,
  type Findings,
} from '../incident/cause.ts';
import { isInFlight, needsReconciling, type Attempt, type Incident } from '../incident/fold.ts';
import { heardAgainAt, mutedUntil, quietOf } from '../incident/mute.ts';
import { ownSignals, SAME_ONSET, symptomKey } from '../incident/problem.ts';
import { beganAt, heard, resolveCommand, signalsSeenBy } from '../incident/status.ts';
import { isMiss } from '../predict/verification.ts';
import { isLiveAfterDryRun, whySpent } from './tried.ts';

// An incident that is still firing is never left unwatched. Where someone waits for an answer, a
// diagnosis is due, and it is recorded whatever it finds. In any other state the incident is looked at
// whenever something happens, and at growing intervals, and a look is recorded only if it is news.

const SOONEST = 5 * SECOND;
/** Limit: An incident that is still firing is looked at again at least this often. */
const LONGEST_PAUSE = HOUR;
const RETRY_FAILED_SOURCE = 2 * MINUTE;

/** Limit: An incident is declined this many times unasked, and after that a look is recorded only if it finds a fix. */
const MAX_DECLINES = 12;

/** Limit: A symptom that begins this long after the last diagnosis is told of, even if the diagnosis is the same. */
const LATE_SYMPTOM = 10 * MINUTE;

/** How far another replica's clock may be ahead without anything being wrong. */
const CLOCK_SKEW = MINUTE / 2;

export interface Due {
  at: Time;
  /** The retry or propose command that asks for it. */
  request?: CommandEvent;
  /** Set when the attempt should only record that Pullcord has stopped trying. */
  spent?: string;
}

type Diagnosed = Attempt & { diagnosis: Diagnosis };

function lastDiagnosed({ attempts }: Incident): Diagnosed | undefined {
  return attempts.findLast((attempt): attempt is Diagnosed => attempt.diagnosis !== undefined);
}

/** The retry or propose command that no diagnosis has answered yet. */
function requestOf(incident: Incident): CommandEvent | undefined {
  return incident.events
    .slice(lastDiagnosed(incident)?.diagnosis.eventsSeen)
    .filter((event) => event.kind === 'command')
    .findLast(({ command }) => command.name === 'retry' || command.name === 'propose');
}

function isOpenToWork(incident: Incident): boolean {
  const isOver = incident.resolution ?? resolveCommand(incident);
  return !isOver && !incident.attempts.some(needsReconciling);
}

function hasGivenUp(incident: Incident): boolean {
  const code = lastDiagnosed(incident)?.diagnosis.declined?.code;
  return code === 'no-service' || (code === 'attempts-spent' && whySpent(incident) !== undefined);
}

/** When people are owed word of what comes next, since an attempt came to nothing that they chose. */
function followUpAt(attempt: Attempt, incident: Incident, config: Config): Time | undefined {
  if (!attempt.outcome) return undefined;
  const { at, result } = attempt.outcome;
  if (result === 'fixed') {
    const left = heard(incident);
    const returned = left.find(({ startedAt }) => startedAt > at);
    // What the fix was not judged on may only lag behind.
    return returned?.recordedAt ?? (left[0] && at + config.settings.detection.settle);
  }
  const isOwed =
    isMiss(result) ||
    ['stale', 'blocked', 'withdrawn', 'partly-fixed', 'unmeasured'].includes(result) ||
    isLiveAfterDryRun(attempt, config);
  return isOwed ? at : undefined;
}

/** A wait that counts from a record of the future, as after a clock is set back, is taken as over. */
function unlessAhead(due: Time, incident: Incident, now: Time): Time {
  const { diagnosis, outcome } = lastDiagnosed(incident) ?? {};
  // Only what is newer than the last diagnosis, so that each record cuts one wait short.
  const news = [
    diagnosis ?? incident.opening,
    outcome,
    ...incident.events.slice(diagnosis?.eventsSeen),
  ];
  return news.some((record) => record && record.at > now + CLOCK_SKEW) ? now : due;
}

/** When someone is next owed a diagnosis, if anyone is. */
export function nextDiagnosis(
  incident: Incident,
  config: Config,
  now: Time = Infinity,
): Due | undefined {
  if (!isOpenToWork(incident)) return undefined;
  const request = requestOf(incident);
  if (request) return { at: Math.min(request.at, now), request };
  if (heard(incident).length === 0 || incident.attempts.some(isInFlight)) return undefined;
  const last = lastDiagnosed(incident);
  const spent = whySpent(incident);
  if (spent !== undefined) return hasGivenUp(incident) ? undefined : { at: 0, spent };
  const due = last
    ? followUpAt(last, incident, config)
    : incident.opening.at + config.settings.detection.groupWait;
  return due === undefined ? undefined : { at: unlessAhead(due, incident, now) };
}

/** The attempt that an incident stands at, if it is still firing and no diagnosis is due. */
export function watchedAttempt(incident: Incident, config: Config): Diagnosed | undefined {
  const isWatched =
    isOpenToWork(incident) &&
    heard(incident).length > 0 &&
    !hasGivenUp(incident) &&
    !nextDiagnosis(incident, config);
  return isWatched ? lastDiagnosed(incident) : undefined;
}

/** Whether a later problem on one of its services has an open incident, which then has the fix. */
export function isOvertaken(incident: Incident, open: Incident[]): boolean {
  const own = servicesOf(incident.signals);
  return open
    .filter((other) => beganAt(other) > beganAt(incident) + SAME_ONSET)
    .flatMap((other) => servicesOf(heard(other)))
    .some((service) => own.some((each) => sameService(each, service)));
}

/** What is heard now, and was not when the last diagnosis was made. Each wake asks it of each incident. */
export const newSymptoms = oncePerObject((incident: Incident) => {
  const { diagnosis } = lastDiagnosed(incident) ?? {};
  const seen = diagnosis ? signalsSeenBy(incident, diagnosis) : [];
  const known = new Set(seen.filter(({ silenced }) => !silenced).map(symptomKey));
  return heard(incident).filter((signal) => !known.has(symptomKey(signal)));
});

/** The times at which the records give cause for a look. Some may lie ahead. */
export function happenings(
  incident: Incident,
  { diagnosis, outcome, undo }: Diagnosed,
  open: Incident[],
  config: Config,
): Time[] {
  const { groupWait, settle } = config.settings.detection;
  const began = newSymptoms(incident).map(({ recordedAt }) => recordedAt + groupWait);
  // Callers recover a little after what they call. One that does not has a fault of its own.
  const ended = ownSignals(incident).flatMap((one) => (one.endedAt ? one.recordedAt + settle : []));
  const twins = diagnosis.declined?.code === 'duplicate' ? open : [];
  return [
    ...present(outcome?.at, undo?.at, heardAgainAt(incident), mutedUntil(incident)),
    ...unique([...began, ...ended]),
    ...twins.flatMap(({ attempts }) => attempts.flatMap((twin) => twin.outcome?.at ?? [])),
  ].filter((at) => at > diagnosis.at);
}

/**
 * When to look next. The pause is half the time since the diagnosis, or since the last thing that
 * happened if that is later: a change's harm takes time to appear too.
 */
export function nextLookAt(
  { at, declined }: Pick<Diagnosis, 'at' | 'declined'>,
  lookedAt: Time,
  happenedAt: Time,
): Time {
  // Changes that never cease must not put the look off for ever.
  if (happenedAt > lookedAt) return Math.min(happenedAt, lookedAt + SOONEST);
  const longest = declined?.code === 'source-failed' ? RETRY_FAILED_SOURCE : LONGEST_PAUSE;
  const age = lookedAt - Math.max(at, happenedAt);
  return lookedAt + Math.min(longest, Math.max(SOONEST, age / 2));
}

/** A model that doubted this cause is not asked again until there is more to show it. */
function wasDoubted(found: Findings, last: Diagnosis): boolean {
  const doubted = (last.model && abstained(last) ? last.hypotheses : []).find((each) =>
    isSameCause(causeOfHypothesis(each, last.observations), causeNamedBy(found)),
  );
  const shown = doubted?.evidence.map(({ handle }) => handle);
  const cited = found.hypotheses[0]?.evidence ?? [];
  return shown !== undefined && cited.every(({ handle }) => shown.includes(handle));
}

/** What a change does so long after all of these symptoms began opens an incident of its own. */
function isAnotherProblem(found: Findings, incident: Incident): boolean {
  const changedAt = causeNamedBy(found)?.change?.at ?? 0;
  return heard(incident).every(({ startedAt }) => changedAt > startedAt + SAME_ONSET);
}

/** Whether a look has found a fix, or something that people have not been told. */
export function isNews(found: Findings, incident: Incident): boolean {
  const earlier = incident.attempts.flatMap(({ diagnosis }) => diagnosis ?? []);
  const last = earlier.at(-1);
  if (!last) return true;
  if (wasDoubted(found, last) || isAnotherProblem(found, incident)) return false;
  if (found.choice) return true;
  if (earlier.filter(({ declined }) => declined).length >= MAX_DECLINES) return false;
  const symptoms = newSymptoms(incident);
  if (symptoms.some(({ startedAt }) => startedAt >= last.at + LATE_SYMPTOM)) return true;

  const cause = causeNamedBy(found);
  if (cause) {
    const isLeftOver = last.choice !== undefined && found.declined?.code !== 'answered';
    return isLeftOver || !earlier.some((each) => isSameCause(causeNamedBy(each), cause));
  }
  const [was, is] = [last.declined, found.declined];
  if (was?.reason === is?.reason) return false;
  const hasChanged = resultsOf(found.observations, 'changes').some(({ data }) =>
    data.changes.some(({ at, own }) => !own && at > last.at),
  );
  const isBack = was?.code === 'source-failed' && is?.code !== 'source-failed';
  return isBack || symptoms.length > 0 || (hasChanged && !abstained(last));
}

/** Whether a look has found a later change to blame, whose fix must not wait behind this proposal. */
export function supersedes(found: Findings, proposed: Diagnosis, incident: Incident): boolean {
  // A proposal that is held back has no pull request, so any other fix goes before it.
  const isLater =
    isLaterChange(causeNamedBy(found), causeNamedBy(proposed)) || quietOf(incident).length > 0;
  return isLater && !proposed.request && !!found.choice && !isAnotherProblem(found, incident);
}
