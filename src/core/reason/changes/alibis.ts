import { formatDuration, MINUTE, SECOND } from '../../base/time.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import {
  speaksOfCredential,
  speaksOfExhaustion,
  speaksOfOverload,
  wasUsual,
} from '../../evidence/log-patterns.ts';
import { moreWork } from '../anomaly.ts';
import { answersProbes, errors, isSettled, problems, routineOf, type Harm } from '../harm.ts';
import { freshErrors, resultOf } from '../investigation.ts';
import { harmfulReferences } from '../references.ts';
import {
  A_MOMENT,
  blamesDependency,
  firstHarm,
  isRead,
  OF_CODE,
  onlyFollowed,
  served,
  type Assessed,
} from './clues.ts';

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

function hangs(view: ServiceView): boolean {
  return problems(view, 'running-but-unready').length > 0 && !answersProbes(view);
}

function hasOneHungPod(view: ServiceView): boolean {
  const [found, ...others] = resultOf(view, 'workload')?.data.problems ?? [];
  return hangs(view) && others.length === 0 && found?.pods === 1 && !found.neverReady;
}

function isInLog({ clues }: Assessed): boolean {
  return clues.some(({ harms }) => harms.some(({ pattern }) => pattern));
}

/** Whether the errors that followed it are what a mistake in code gives, or the log says nothing. */
function mayBeOfCode(change: Assessed): boolean {
  const isOfCode = ({ text, pattern }: Harm): boolean =>
    OF_CODE.test(text) || pattern?.frame !== undefined;
  return !isInLog(change) || change.clues.some(({ harms }) => harms.some(isOfCode));
}

/** While old pods are left, it may be they that served. */
function servedWith({ sort, from, tookEffect, began }: Assessed, view: ServiceView): number {
  const { replicas, firstStart = 0 } = resultOf(view, 'workload')?.data ?? {};
  const isMixed = sort === 'rollout' && !replicas?.rolledOut && firstStart < from;
  return isMixed ? 0 : served(view, tookEffect, began);
}

/** Errors that have been absent this long from a busy log, and for longer than they lasted, are over. */
const RECOVERED = 15 * SECOND;
/** A service that logs nothing when it is well may just have had no request for this long. */
const LULL = 5 * MINUTE;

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

  ({ strength }, view) =>
    strength === 0 &&
    errors(view).length > 0 &&
    freshErrors(view).every(speaksOfCredential) &&
    'the errors are about a credential that it did not touch',

  ({ strength, at }, view) =>
    strength === 0 &&
    (resultOf(view, 'logs')?.data.patterns ?? []).some(
      (each) => each.trouble && wasUsual(each, at),
    ) &&
    'the errors were there before it',

  // As of a pod that was still warming up.
  (change, view) => {
    const lastWork = Math.max(
      (resultOf(view, 'logs')?.at ?? 0) - LULL,
      ...routineOf(view).map(({ lastAt }) => lastAt),
    );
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
    const isNamed = clues.some(({ kind }) => kind === 'named');
    const canBeLate =
      sort === 'rollout'
        ? failsPods === true || (!ofCalls && (change.plain || mayBeOfCode(change)))
        : !ofCalls && isNamed;
    const isLate = Number.isFinite(quiet) && quiet > WOULD_HAVE_SHOWN;
    return (
      isLate &&
      !(canBeLate || canWait(change) || isRunningOut(view)) &&
      `all was well for ${formatDuration(quiet)} after it took effect`
    );
  },

  (change, view) =>
    onlyFollowed(change.clues) &&
    freshErrors(view).every(speaksOfOverload) &&
    servedWith(change, view) > A_MOMENT &&
    moreWork(view) !== undefined &&
    'the service kept up with it until it was given more work',

  // Pods hang and run out of memory by themselves too, and those have smaller fixes.
  (change, view) => {
    if (change.plain || isInLog(change)) return false;
    const onlyLater = onlyFollowed(change.clues);
    if (change.sort === 'rollout')
      return (
        (onlyLater || servedWith(change, view) > A_MOMENT) &&
        hasOneHungPod(view) &&
        'it ran well until one pod stopped answering'
      );
    return (
      onlyLater &&
      (hangs(view) || problems(view, 'oom-killed').length > 0) &&
      `nothing ties it to pods that ${hangs(view) ? 'stop answering' : 'run out of memory'}`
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
