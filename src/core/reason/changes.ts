import type { Evidence } from '../api/v1/diagnosis.ts';
import type { Observation } from '../api/v1/observation.ts';
import { formatDuration } from '../base/time.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { wasUsual } from '../evidence/log-patterns.ts';
import { wasWell } from '../evidence/tools/baselines.ts';
import { assess, assessCommit, type Assessed, type Cleared } from './assess.ts';
import { A_MOMENT, served, type SuspectChange } from './clues.ts';
import { problems } from './harm.ts';
import { historyOf, overlap, unseenBefore, type History } from './history.ts';
import { freshErrors, resultOf } from './investigation.ts';

export type { SuspectChange };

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
  if (earlier.strength === 0) return false;
  if (earlier.began < later.from) return true;
  if (later.sort === 'rollout') {
    const ranWell = wasWell(resultOf(view, 'baselines')?.data ?? [], later.at);
    return replacedFailing(later, view) || (earlier.strength > later.strength && !ranWell);
  }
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

/** How many times as long a change must have run well as the next one took to bite. */
const MUCH_LONGER = 3;

/** Why a change is not the cause, if the service ran well with it until another was made. */
function ranWellUntil(change: Assessed, next: Assessed, view: ServiceView): string | undefined {
  const { tookEffect, began, builds, sort } = change;
  if (builds || (sort === 'rollout' && !resultOf(view, 'workload')?.data.replicas.rolledOut))
    return undefined;
  const errors = freshErrors(view);
  const wasQuiet = errors.length > 0 && errors.every((each) => wasUsual(each, next.at) === false);
  const well = wasQuiet ? next.at - tookEffect : served(view, tookEffect, began);
  return well >= MUCH_LONGER * Math.max(0, began - next.tookEffect) + A_MOMENT &&
    next.tookEffect > tookEffect
    ? `it ran well for ${formatDuration(well)}, until the next change`
    : undefined;
}

interface Verdicts {
  suspects: SuspectChange[];
  cleared: Cleared[];
}

/** The changes to the cluster that the evidence points to most. */
function strongest(all: Assessed[], view: ServiceView): Verdicts {
  const distinct = firstBad(all, view);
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
    (!a.entry || a.entry !== b.entry) &&
    !(a.target.kind === 'Node' && b.target.kind === 'Node');
  const suspects = left.map((one) => ({ ...one, rival: left.find((b) => rivals(one, b))?.what }));
  return { suspects, cleared };
}

/** Where no change that was seen is tied to the harm, one that the journal is blind to may be. */
function unseenSuspects(view: ServiceView, history: History): Assessed[] {
  const start = history.starts.at(-1);
  if (start === undefined) return [];
  return unseenBefore(start, view)
    .map((change) => assess(change, view, history))
    .flatMap((found) => (found && 'plain' in found && found.plain ? found : []));
}

function decide(view: ServiceView): Verdicts {
  const history = historyOf(view);
  const standing = history.changes.filter(({ undoneAt }) => undoneAt === undefined);
  const assessed = standing.flatMap(
    (change) =>
      (change.sort === 'commit' ? assessCommit(change, view) : assess(change, view, history)) ?? [],
  );
  const timely = assessed.filter((each) => 'strength' in each);
  const live = timely.filter(({ sort }) => sort !== 'commit');
  const unseen = live.some(({ strength }) => strength > 0) ? [] : unseenSuspects(view, history);
  const { suspects, cleared } = strongest([...live, ...unseen], view);
  const commits = timely
    .filter(({ sort }) => sort === 'commit')
    .sort(
      (a, b) =>
        Number(a.cosmetic ?? false) - Number(b.cosmetic ?? false) ||
        (b.lines ?? 0) - (a.lines ?? 0) ||
        b.strength - a.strength,
    );
  return {
    suspects: [...suspects, ...commits],
    cleared: [...assessed.filter((each) => 'why' in each), ...cleared],
  };
}

/** Every sign of every class asks, and a view never changes. */
const decided = new WeakMap<Observation[], Verdicts>();

function verdictsOn(view: ServiceView): Verdicts {
  const verdicts = decided.get(view.observations) ?? decide(view);
  decided.set(view.observations, verdicts);
  return verdicts;
}

/** The changes that could be the cause, the likeliest first. */
export function suspectChanges(view: ServiceView): SuspectChange[] {
  return verdictsOn(view).suspects;
}

/** The recent changes that are not the cause, each with what shows that. */
export function clearedChanges(view: ServiceView): Evidence[] {
  return verdictsOn(view).cleared.map(({ change: { handle, item, what, entry }, why }) => {
    const shows = `${entry ? what : `in ${view.service.name}, ${what}`}, but ${why}`;
    return { handle, item, shows };
  });
}
