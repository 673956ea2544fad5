import type { Evidence } from '../../api/v1/diagnosis.ts';
import type { Observation } from '../../api/v1/observation.ts';
import { whoDidWhat } from '../../evidence/changes/words.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import { wasWell } from '../../evidence/tools/baselines.ts';
import { isOngoing, problems } from '../harm.ts';
import { resultOf } from '../investigation.ts';
import { harmfulReferences } from '../references.ts';
import { alibiOf, ranWellUntil } from './alibis.ts';
import { assess, assessCommit, isRecent, isSuspect } from './assess.ts';
import { isFromStart, WEIGHTS, type Assessed, type Clue, type SuspectChange } from './clues.ts';
import { neverRanWell, pastHotfixes, secondFaultAt, whyMended } from './in-turn.ts';
import { overlap, timelineOf, unseenSecrets, type SeenChange, type Timeline } from './timeline.ts';

// Of the changes in a service's timeline, those with an alibi are cleared. The rest are assessed by
// their clues, and the strongest is the suspect.

/** Whether the release before this one had already failed. */
function replacedFailing({ at, entry }: Assessed, view: ServiceView): boolean {
  const revisions = resultOf(view, 'rollouts')?.data ?? [];
  const before = revisions.find(({ digest }) => digest === entry?.template?.before);
  const neverTookOver = revisions.some(
    ({ number, serving, release }) =>
      before && serving && number < before.number && release !== before.release,
  );
  const baselines = resultOf(view, 'baselines')?.data ?? [];
  return neverTookOver || (problems(view).length > 0 && wasWell(baselines, at) === false);
}

/** Of two changes to the same thing, whether the trouble goes back to the earlier. */
function goesBackTo(earlier: Assessed, later: Assessed, view: ServiceView): boolean {
  if (later.strength <= WEIGHTS.followed && neverRanWell(earlier, view)) return true;
  if (earlier.strength === 0) return false;
  if (earlier.began < later.from) return true;
  if (later.sort === 'rollout') {
    const ranWell = wasWell(resultOf(view, 'baselines')?.data ?? [], later.at);
    return replacedFailing(later, view) || (earlier.strength > later.strength && !ranWell);
  }
  // A crashed run's log dates from its last restart, so only the pod says when the crashes began.
  const oldestFailing = resultOf(view, 'workload')?.data.oldestTroubledPod ?? Infinity;
  if (earlier.clues.some(({ kind }) => kind === 'from-start') && oldestFailing < later.from)
    return true;
  // To bring back what the errors speak of would mend the reference, and not the service.
  if (later.action === 'deleted')
    return earlier.clues.some(({ field, harms }) => field && harms.some(({ pattern }) => pattern));
  // If no pod ran with the earlier one alone, the last state that is known to be well is before both.
  return earlier.strength > later.strength || earlier.tookEffect === later.tookEffect;
}

/** The first bad one of each run of changes to one thing, so that undoing it goes back to when all was well. */
function firstBad(newestFirst: Assessed[], view: ServiceView): Assessed[] {
  const kept: Assessed[] = [];
  for (const change of newestFirst) {
    const index = kept.findIndex((later) => overlap(later, change));
    const later = kept[index];
    if (!later) kept.push(change);
    else if (goesBackTo(change, later, view)) kept[index] = change;
  }
  return kept;
}

interface Cleared {
  change: Assessed;
  why: string;
}

interface Sorted {
  suspects: SuspectChange[];
  cleared: Cleared[];
}

function whyCleared(change: Assessed, view: ServiceView, timeline: Timeline): string | undefined {
  return alibiOf(change, view) ?? whyMended(change, view, timeline);
}

function byStrength(a: Assessed, b: Assessed): number {
  return b.strength - a.strength;
}

/** The changes to the cluster that the evidence points to most. */
function strongest(all: Assessed[], view: ServiceView, timeline: Timeline): Sorted {
  const blamed = firstBad(all, view).map((change) => pastHotfixes(change, view, timeline));
  const distinct = blamed.filter(
    (one) =>
      one === blamed.filter((b) => b.item === one.item && overlap(b, one)).sort(byStrength)[0],
  );
  const most = Math.max(...distinct.map(({ strength }) => strength));
  const top = distinct.filter(({ strength }) => strength === most);
  const cleared = distinct.flatMap((change) => {
    const why =
      change.strength === 0 && most > 0
        ? 'nothing but its timing ties it to the trouble'
        : top.flatMap((next) => ranWellUntil(change, next, view) ?? [])[0];
    return why === undefined ? [] : { change, why };
  });
  const left = top.filter((each) => !cleared.some(({ change }) => change === each));
  // One entry is undone as a whole, and any one node will do for a pod.
  const rivals = (a: Assessed, b: Assessed): boolean =>
    a !== b &&
    most > 0 &&
    (!a.entry || a.entry !== b.entry) &&
    !(a.target.kind === 'Node' && b.target.kind === 'Node');
  const suspects = left.map((one) => ({ ...one, rival: left.find((b) => rivals(one, b))?.what }));
  return { suspects, cleared };
}

/** A Secret that the journal is blind to is suspect if pods were refused from their start. */
function unseenSuspects(view: ServiceView, timeline: Timeline): Assessed[] {
  const start = timeline.starts.at(-1);
  if (start === undefined || harmfulReferences(view).length > 0) return [];
  return unseenSecrets(start, view)
    .map((change) => assess(change, view, timeline))
    .filter(({ plain, began }) => plain && isFromStart(view, start, began));
}

/** The changes that were made during the trouble, and brought trouble of their own. */
function secondFaults(
  late: Assessed[],
  live: Assessed[],
  view: ServiceView,
  timeline: Timeline,
): Assessed[] {
  const isAlone = live.every(({ strength }) => strength === 0);
  const faults = late
    .flatMap((change) => {
      const began = secondFaultAt(change, view, timeline, isAlone);
      if (began === undefined) return [];
      const shows = `${change.what}, and trouble of a new kind followed`;
      return { ...change, began, isSecondFault: true, evidence: { ...change.evidence, shows } };
    })
    .filter((change) => !change.undoes && whyCleared(change, view, timeline) === undefined);
  // To go back past the earlier one undoes such a change too, but it is still any other's rival.
  const isCovered = (change: Assessed): boolean => live.some((earlier) => overlap(earlier, change));
  return faults.every(isCovered) ? [] : faults;
}

function decide(view: ServiceView): Sorted {
  const timeline = timelineOf(view);
  const standing = timeline.changes.filter(({ undoneAt }) => undoneAt === undefined);
  const recent = standing
    .filter(({ sort }) => sort !== 'commit')
    .map((change) => assess(change, view, timeline))
    .filter(isRecent)
    .map((change) => ({ change, why: whyCleared(change, view, timeline) }));
  const first = recent
    .filter(({ change, why }) => why === undefined && isSuspect(change, timeline))
    .map(({ change }) => change);
  const late = recent.flatMap(({ change }) => (change.began < change.from ? change : []));
  // The latest fault is undone first, and what is left is then diagnosed afresh.
  const second = secondFaults(late, first, view, timeline);
  const live = second.length > 0 ? second : first;
  const unseen = live.some(({ strength }) => strength > 0) ? [] : unseenSuspects(view, timeline);
  const { suspects, cleared } = strongest([...live, ...unseen], view, timeline);
  const commits = standing
    .flatMap((change) => (change.sort === 'commit' ? (assessCommit(change, view) ?? []) : []))
    .sort(
      (a, b) =>
        Number(a.cosmetic ?? false) - Number(b.cosmetic ?? false) ||
        (b.lines ?? 0) - (a.lines ?? 0) ||
        byStrength(a, b),
    );
  return {
    suspects: [...suspects, ...commits],
    cleared: [
      ...recent.flatMap(({ change, why }) =>
        why === undefined || second.some(({ item }) => item === change.item) ? [] : { change, why },
      ),
      ...cleared,
    ],
  };
}

/** Every sign of every class asks, and a view never changes. */
const decided = new WeakMap<Observation[], Sorted>();

function sortedFor(view: ServiceView): Sorted {
  const sorted = decided.get(view.observations) ?? decide(view);
  decided.set(view.observations, sorted);
  return sorted;
}

/** The changes that could be the cause, the likeliest first. */
export function suspectChanges(view: ServiceView): SuspectChange[] {
  return sortedFor(view).suspects;
}

/** An edit that has been put back, and still does harm in pods that read it when they started. */
export function lingeringChange(view: ServiceView): SuspectChange | undefined {
  const timeline = timelineOf(view);
  const { firstStart = 0, lastStart = 0 } = resultOf(view, 'workload')?.data ?? {};
  const isHeld = ({ atStart, from, undoneAt = 0 }: SeenChange): boolean =>
    atStart === true && [firstStart, lastStart].some((start) => start >= from && start < undoneAt);
  const goesOn = ({ harms }: Clue): boolean =>
    harms.some(({ pattern }) => !pattern || isOngoing(pattern, view));
  return timeline.changes
    .filter(isHeld)
    .map((change) => assess(change, view, timeline))
    .find((change) => change.clues.some(goesOn) && !change.onlyTiming && !alibiOf(change, view));
}

/** The recent changes that are not the cause, each with what shows that. */
export function clearedChanges(view: ServiceView): Evidence[] {
  return sortedFor(view).cleared.map(({ change: { handle, item, what, entry }, why }) => {
    const shows = `${entry ? whoDidWhat(entry) : `in ${view.service.name}, ${what}`}, but ${why}`;
    return { handle, item, shows };
  });
}
