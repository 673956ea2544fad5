import { MINUTE, type Time } from '../../base/time.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import { wasUsual, type LogPattern } from '../../evidence/log-patterns.ts';
import { resultsOf } from '../../evidence/results.ts';
import { samplesOf } from '../../evidence/series.ts';
import { wasWell } from '../../evidence/tools/baselines.ts';
import { PASSED_ON } from '../anomaly.ts';
import { isOngoing, rises } from '../harm.ts';
import { freshErrors, RECENT_CHANGE, resultOf } from '../investigation.ts';
import { WOULD_HAVE_SHOWN } from './alibis.ts';
import { assess } from './assess.ts';
import {
  blamesDependency,
  firstHarm,
  follows,
  onlyFollowed,
  WEIGHTS,
  type Assessed,
} from './clues.ts';
import { overlap, type SeenChange, type Timeline } from './timeline.ts';

// A change that is made while a service is in trouble is either a try at a fix, or a second fault.

/** A measure has jumped when it is this many times what it was. An average over minutes climbs more slowly. */
const JUMP = 10;

/** The time between two samples of a measure. */
const SAMPLED = MINUTE;

/** Signals about pods end with those pods, and begin again this soon with the next ones. */
const LULL = 5 * MINUTE;

/** The last time that a measure which has since jumped was low. With none, it is `-Infinity`. */
function lastLowAt(view: ServiceView): Time {
  const times = resultsOf(view.observations, 'query').flatMap((reading) => {
    const samples = samplesOf(reading);
    const present = samples.at(-1)?.value ?? 0;
    return samples.findLast(({ value }) => present > JUMP * value)?.at ?? [];
  });
  return Math.max(...times);
}

/** Whether a measure jumped after a change, before the service can be said to have run well with it. */
export function neverRanWell({ at }: SeenChange, view: ServiceView): boolean {
  return Math.abs(lastLowAt(view) - at) <= SAMPLED;
}

/** When the first alert after the change began, on the service or on a caller. */
function alertedAfter({ from }: SeenChange, view: ServiceView): Time | undefined {
  const starts = [view, ...view.calledBy()]
    .flatMap((each) => resultOf(each, 'alerts')?.data ?? [])
    .flatMap(({ startedAt }) => (startedAt >= from ? startedAt : []));
  return starts.length > 0 ? Math.min(...starts) : undefined;
}

/** A baseline can miss failing pods that the change replaced at once, but their rollout never finished. */
function werePodsWell({ at, from }: SeenChange, view: ServiceView): boolean | undefined {
  const earlier = (resultOf(view, 'rollouts')?.data ?? []).filter(
    (each) => each.rolledOutAt < from,
  );
  const wasStuck = earlier.slice(1).some(({ serving }) => serving);
  return wasStuck ? false : wasWell(resultOf(view, 'baselines')?.data ?? [], at);
}

/** Whether a change that was blamed for the trouble has been undone, and so leaves it unexplained. */
function isLeftOver({ guilty = [] }: ServiceView, { changes }: Timeline): boolean {
  return changes.some(
    ({ entry, undoneAt }) =>
      undoneAt !== undefined && guilty.some(({ change }) => change === entry?.id),
  );
}

/**
 * When the harm of a change began, if it is a second fault. Harm that merely goes on after it shows
 * nothing, so something must have been well until it was made. `isAlone` says that no other is suspect.
 */
export function secondFaultAt(
  change: Assessed,
  view: ServiceView,
  timeline: Timeline,
  isAlone: boolean,
): Time | undefined {
  const { at, clues, accountsFor, failsPods, plain } = change;
  const errors = freshErrors(view);
  if (!plain && blamesDependency(errors)) return undefined;
  const podsWereWell = werePodsWell(change, view);
  const harms = clues.flatMap((clue) => clue.harms);
  const isNew = (pattern: LogPattern): boolean =>
    wasUsual(pattern, at) === false && isOngoing(pattern, view);
  const fromStart = clues
    .filter(({ kind }) => kind === 'from-start' && change.sort === 'rollout')
    .flatMap((clue) => clue.harms.flatMap(({ pattern }) => pattern ?? []));
  const earlier = errors.filter((pattern) => !follows(pattern, change));
  const crashesAnew =
    failsPods === true && !onlyFollowed(clues) && !earlier.some(({ crashed }) => crashed);
  const isOwn =
    (crashesAnew && podsWereWell === true) ||
    [...accountsFor, ...fromStart].some(isNew) ||
    (isAlone && (plain || crashesAnew) && isLeftOver(view, timeline));
  if (isOwn) return Number.isFinite(firstHarm(clues)) ? Math.max(at, firstHarm(clues)) : at;

  // With less than that, it takes a new alert too, and no other change that could be its cause.
  const isFresh =
    plain ||
    lastLowAt(view) >= change.from - SAMPLED ||
    rises(view, PASSED_ON).some(({ since = 0 }) => since >= change.from) ||
    harms.some(({ pattern }) => pattern && isNew(pattern));
  const mayBeOwn = isAlone && isFresh && earlier.length === 0 && podsWereWell !== false;
  return mayBeOwn ? alertedAfter(change, view) : undefined;
}

/** An error is over once it has been absent for this many times its usual pause. */
const PAUSES = 5;

/** Why an edit is not the cause, if it has been overwritten and the errors that spoke of it are over. */
export function whyMended(
  change: Assessed,
  view: ServiceView,
  { changes }: Timeline,
): string | undefined {
  const now = resultOf(view, 'logs')?.at ?? 0;
  const isOver = (pattern?: LogPattern): boolean =>
    pattern !== undefined &&
    !pattern.crashed &&
    !isOngoing(pattern, view) &&
    now - pattern.lastAt > (PAUSES * (pattern.lastAt - pattern.firstAt)) / pattern.count;
  const plainly = change.clues.filter(({ kind }) => WEIGHTS[kind] >= WEIGHTS.effect);
  const isMended =
    change.plain &&
    change.sort === 'config' &&
    changes.some((later) => later.at > change.at && overlap(later, change)) &&
    plainly.every(({ harms }) => harms.every(({ pattern }) => isOver(pattern)));
  return isMended ? 'it has been changed again, and its errors have stopped' : undefined;
}

/** Whether an alert came with a release and went with the next, though no diagnosis may have seen it. */
function failedUntil(release: SeenChange, next: SeenChange, view: ServiceView): boolean {
  const { service, guilty = [], endedAlerts = [] } = view;
  // Pods that another change has broken fail anew with each release.
  const wasBroken = guilty.some(
    ({ at, until = Infinity }) => at < release.from && until >= next.from,
  );
  const isIts = ({ at, until }: (typeof endedAlerts)[number]): boolean =>
    at > release.at &&
    at <= Math.min(next.at, release.at + WOULD_HAVE_SHOWN) &&
    until >= next.from &&
    until <= next.at + LULL;
  const alerts = endedAlerts.filter((alert) => alert.service === service.name);
  return release.sort === 'rollout' && !wasBroken && alerts.some(isIts);
}

/**
 * Puts the blame for a failed hotfix's harm on the change that it was to mend, if that is known to have
 * failed and its trouble had not ended. So the fix never goes back to a state that is known to be bad.
 */
export function pastHotfixes(change: Assessed, view: ServiceView, timeline: Timeline): Assessed {
  const { clues, strength, plain, failsPods, onlyTiming, harms, accountsFor, began } = change;
  const mayBeHotfix =
    !(plain || change.isSecondFault) && secondFaultAt(change, view, timeline, false) === undefined;
  // Work that went on long after the last diagnosis was no hotfix, and may have been well.
  const previous = timeline.changes.find((other) => other.at < change.at && overlap(other, change));
  const wasToMend = (earlier: SeenChange): boolean =>
    (earlier === previous && failedUntil(earlier, change, view)) ||
    (view.guilty ?? []).some(
      ({ change: id, at, until = Infinity }) =>
        id === earlier.entry?.id &&
        until >= change.from &&
        (previous?.at ?? 0) <= at + RECENT_CHANGE &&
        (overlap(earlier, change) || (mayBeHotfix && began - until <= LULL)),
    );
  const first = timeline.changes.findLast(
    (earlier) => earlier.at < change.at && earlier.undoneAt === undefined && wasToMend(earlier),
  );
  if (!first) return change;
  const guilty = assess(first, view, timeline);
  const shows = `${guilty.what}, and the trouble that followed has outlasted a later change`;
  const ties = { clues, strength, plain, failsPods, onlyTiming, harms, accountsFor, began };
  const evidence = { ...guilty.evidence, shows };
  return pastHotfixes({ ...guilty, ...ties, evidence }, view, timeline);
}
