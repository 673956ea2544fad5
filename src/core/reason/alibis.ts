import { formatDuration, MINUTE, SECOND } from '../base/time.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { speaksOfExhaustion, speaksOfOverload, wasUsual } from '../evidence/log-patterns.ts';
import { moreWork } from './anomaly.ts';
import { A_MOMENT, blamesDependency, firstHarm, isRead, served, type Assessed } from './clues.ts';
import { isSettled, problems, routineOf, warnings, type Harm } from './harm.ts';
import { freshErrors, resultOf } from './investigation.ts';
import { harmfulReferences } from './references.ts';

/** What bites at once, and has not in this long, did no harm. */
export const WOULD_HAVE_SHOWN = 10 * MINUTE;

/** Going back past an old release would undo all those since, so a release never waits. */
export function canWait({ sort, clues }: Assessed): boolean {
  return sort !== 'rollout' && clues.some(({ waits }) => waits);
}

/** Running out of something takes any time, so having served well clears no change of it. */
function isRunningOut(view: ServiceView): boolean {
  return problems(view, 'oom-killed').length > 0 || freshErrors(view).some(speaksOfExhaustion);
}

function isInLog({ clues }: Assessed): boolean {
  return clues.some(({ harms }) => harms.some(({ pattern }) => pattern));
}

function onlyFollowed({ clues }: Assessed): boolean {
  return clues.length > 0 && clues.every(({ kind }) => kind === 'followed');
}

/** While old pods are left, it may be they that served. */
function servedWith({ sort, tookEffect, began }: Assessed, view: ServiceView): number {
  const isMixed = sort === 'rollout' && !resultOf(view, 'workload')?.data.replicas.rolledOut;
  return isMixed ? 0 : served(view, tookEffect, began);
}

/** Errors that have been absent this long from a busy log, and for longer than they lasted, are over. */
const RECOVERED = 15 * SECOND;

type Alibi = (change: Assessed, view: ServiceView) => string | false;

const ALIBIS: Alibi[] = [
  // Of a change that nothing saw being made, only a plain clue can say that it came first.
  ({ began, from, at, plain, entry }) =>
    began < (entry?.notBefore === undefined || plain ? from : at) && 'the trouble began before it',

  ({ sort, from }, view) =>
    sort === 'rollout' &&
    (resultOf(view, 'workload')?.data.oldestTroubledPod ?? Infinity) < from &&
    'pods from before it are failing too',

  (change, view) =>
    change.atStart === true &&
    isRead(change) &&
    isSettled(view) &&
    (resultOf(view, 'workload')?.data.lastStart ?? Infinity) < change.from &&
    'pods read it when they start, and none has started since',

  (change, view) => {
    const [broken] = change.plain || isInLog(change) ? [] : harmfulReferences(view);
    return broken !== undefined && `it did not touch what is wrong: ${broken.reference.says}`;
  },

  ({ strength }, view) =>
    strength === 0 &&
    blamesDependency(freshErrors(view)) &&
    'the errors are about a dependency that it did not touch',

  ({ strength, at }, view) =>
    strength === 0 &&
    (resultOf(view, 'logs')?.data.patterns ?? []).some(
      (each) => each.trouble && wasUsual(each, at),
    ) &&
    'the errors were there before it',

  // As of a pod that was still warming up.
  (change, view) => {
    const lastWork = Math.max(...routineOf(view).map(({ lastAt }) => lastAt));
    const harms = change.clues.flatMap((clue) => clue.harms);
    const isOver = ({ pattern }: Harm): boolean =>
      pattern !== undefined &&
      lastWork - pattern.lastAt > Math.max(RECOVERED, pattern.lastAt - pattern.firstAt);
    return (
      !change.plain &&
      harms.length > 0 &&
      harms.every(isOver) &&
      'the errors that followed it have stopped'
    );
  },

  // New code can fail late, on a path that is seldom taken. A setting or an address seldom does.
  (change, view) => {
    const { sort, clues, accountsFor, failsPods, tookEffect } = change;
    const quiet = firstHarm(clues) - tookEffect;
    const ofCalls = blamesDependency(accountsFor);
    const canBeLate =
      sort === 'rollout'
        ? !ofCalls || failsPods
        : !ofCalls && clues.some(({ kind }) => kind === 'named');
    const isLate = Number.isFinite(quiet) && quiet > WOULD_HAVE_SHOWN;
    return (
      isLate &&
      !(canBeLate === true || canWait(change) || isRunningOut(view)) &&
      `all was well for ${formatDuration(quiet)} after it took effect`
    );
  },

  (change, view) =>
    onlyFollowed(change) &&
    freshErrors(view).every(speaksOfOverload) &&
    servedWith(change, view) > A_MOMENT &&
    moreWork(view) !== undefined &&
    'the service kept up with it until it was given more work',

  (change, view) => {
    if (change.sort === 'rollout' || !onlyFollowed(change) || isInLog(change)) return false;
    const hangs =
      problems(view, 'running-but-unready').length > 0 &&
      warnings(view, /^Unhealthy:.*(?:statuscode|NOT_SERVING)/).length === 0;
    return (
      (hangs || problems(view, 'oom-killed').length > 0) &&
      `nothing ties it to pods that ${hangs ? 'stop answering' : 'run out of memory'}`
    );
  },
];

/** What shows that a change did not do the harm, if anything does. */
export function alibiOf(change: Assessed, view: ServiceView): string | undefined {
  return ALIBIS.map((alibi) => alibi(change, view)).find((why) => why !== false);
}

/** How many times as long a change must have run well as the next one took to bite. */
const MUCH_LONGER = 3;

/** Why a change is not the cause, if the service ran well with it until another was made. */
export function ranWellUntil(
  change: Assessed,
  next: Assessed,
  view: ServiceView,
): string | undefined {
  const { tookEffect, began } = change;
  if (next.tookEffect <= tookEffect || isRunningOut(view)) return undefined;
  const errors = freshErrors(view);
  const wasQuiet = errors.length > 0 && errors.every((each) => wasUsual(each, next.at) === false);
  const well = wasQuiet && isSettled(view) ? next.at - tookEffect : servedWith(change, view);
  return well >= MUCH_LONGER * Math.max(0, began - next.tookEffect) + A_MOMENT
    ? `it ran well for ${formatDuration(well)}, until the next change`
    : undefined;
}
