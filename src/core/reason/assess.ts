import type { Evidence, Target } from '../api/v1/diagnosis.ts';
import type { FieldChange } from '../api/v1/workload.ts';
import { sum, unique } from '../base/lists.ts';
import { DAY, formatDuration, MINUTE, type Time } from '../base/time.ts';
import { namesIn } from '../evidence/changes/names.ts';
import { describeChange } from '../evidence/changes/words.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { speaksOfExhaustion, wasUsual, type LogPattern } from '../evidence/log-patterns.ts';
import { PASSED_ON } from './anomaly.ts';
import {
  A_MOMENT,
  blamesDependency,
  cluesOf,
  follows,
  isRead,
  WEIGHTS,
  type Clue,
  type SuspectChange,
} from './clues.ts';
import { mentionsOfCommit } from './commits.ts';
import { beganAt, isSettled, onePerSource, problems, rises, type Harm } from './harm.ts';
import type { History, SeenChange } from './history.ts';
import { freshErrors, RECENT_CHANGE, resultOf } from './investigation.ts';
import { MENTIONED } from './mention.ts';
import { harmfulReferences } from './references.ts';

/** A suspect, with the times by which it is told from others. */
export interface Assessed extends SuspectChange {
  tookEffect: Time;
  began: Time;
  /** Set when its harm is something running out, which takes any time. */
  builds?: boolean;
  lines?: number;
}

export interface Cleared {
  change: SeenChange;
  why: string;
}

/** A kubelet takes a minute or two to refresh a mounted file, and a rollout as long to stop old pods. */
const TAKES_EFFECT = 2 * MINUTE;

/** What bites at once, and has not in this long, did no harm. */
const WOULD_HAVE_SHOWN = 10 * MINUTE;

/** The error that the alert is likeliest to be about. */
function mainError(view: ServiceView): LogPattern | undefined {
  const { at = 0, data } = resultOf(view, 'logs') ?? {};
  const logBegins = Math.min(...(data?.patterns ?? []).map(({ firstAt }) => firstAt));
  const rate = ({ count, firstAt }: LogPattern): number => count / Math.max(A_MOMENT, at - firstAt);
  const errors = freshErrors(view).sort(
    (a, b) => Number(b.age === 'new') - Number(a.age === 'new') || b.count - a.count,
  );
  const [most] = errors;
  if (most?.age !== 'unknown' || most.firstAt - logBegins > A_MOMENT) return most;
  // In a short log, noise that was there from the first line outnumbers a fault that is seconds old.
  return (
    errors.find((each) => each.firstAt - logBegins > A_MOMENT && rate(each) > rate(most)) ?? most
  );
}

/**
 * When the trouble began. An alert waits before it fires, so logs and metrics know better. Where
 * the symptoms are plainly a change's own, from `ownAt`, older ones are another story.
 */
function onsetFor({ from }: SeenChange, view: ServiceView, ownAt?: Time): Time {
  const { alertedAt = Infinity } = view;
  const main = mainError(view);
  const measured = rises(view, PASSED_ON).map(({ since = Infinity }) => since);
  const known = Math.min(alertedAt, main ? beganAt(main) : Infinity, ...measured);
  const began = ownAt === undefined ? known : Math.min(known < from ? alertedAt : known, ownAt);
  return Number.isFinite(began) ? began : (resultOf(view, 'workload')?.at ?? Infinity);
}

/** Whether the errors that speak of a change are few beside a new one that does not. */
function isSideline(naming: LogPattern[], view: ServiceView): boolean {
  const main = mainError(view);
  return main?.age === 'new' && sum(naming.map(({ count }) => count)) < main.count;
}

function evidenceOf(change: SeenChange, began: Time, { alertedAt }: ServiceView): Evidence {
  const { handle, item, what, at, unseen } = change;
  const lead = formatDuration(Math.max(0, (alertedAt ?? began) - at));
  const shows = `${what}, ${lead} before the ${alertedAt === undefined ? 'trouble' : 'alert'}`;
  return unseen ? { handle, shows } : { handle, item, shows };
}

/** Nothing shows that a commit is running, so time alone does not put the blame on one. */
export function assessCommit(commit: SeenChange, view: ServiceView): Assessed | undefined {
  const { score, naming, lines } = mentionsOfCommit(commit, view);
  const first = freshErrors(view).find(({ firstAt }) => firstAt >= commit.at)?.firstAt;
  const isOld = onsetFor(commit, view) < commit.at && !isSideline(naming, view);
  const began = onsetFor(commit, view, isOld ? first : undefined);
  if (score < MENTIONED || began < commit.at || began - commit.at > RECENT_CHANGE) return undefined;
  const evidence = evidenceOf(commit, began, view);
  const accountsFor = naming.filter(
    (pattern) => commit.configures === true || !blamesDependency([pattern]),
  );
  const ties = { strength: score, plain: accountsFor.length > 0, harms: [], accountsFor };
  return { ...commit, ...ties, evidence, tookEffect: commit.at, began, lines };
}

/** When the service first ran with the change, if it has. */
function tookEffectAt(change: SeenChange, began: Time, { starts }: History): Time | undefined {
  const { at, from, atStart, sort, entry } = change;
  const start = starts.find((each) => each >= from);
  if (atStart) return start === undefined ? undefined : Math.max(at, start);
  // Many programs read a mounted file only when they start.
  const waited = sort !== 'rollout' && isRead(change) && began - at > WOULD_HAVE_SHOWN;
  return (waited && start !== undefined && start <= began ? start : entry?.dueAt) ?? at;
}

/** Where no clue points to a field: the only one, or else an image. */
function likeliestField({ fields, action }: SeenChange): FieldChange | undefined {
  const authored = fields.filter(({ field }) => !field.includes('metadata'));
  const images = authored.filter(({ field }) => field.endsWith('.image'));
  const some = images.length > 0 ? images : authored;
  return action === 'edited' && some.length === 1 ? some[0] : undefined;
}

function targetOf({ target, sort, fields, entry }: SeenChange, field?: FieldChange): Target {
  const [container, ...others] = unique(
    (field ? [field] : fields).map(({ field: name }) => {
      const [list = '', item] = namesIn(name);
      return sort === 'rollout' && /^(?:initC|c)ontainers$/.test(list) ? item : undefined;
    }),
  );
  return {
    ...target,
    ...(container !== undefined && others.length === 0 && { container }),
    ...(entry && field && { field: field.field }),
  };
}

/** A change that was undone accounts for the harm that ended with it. */
function outlastsUndone(harms: Harm[], began: Time, { changes }: History): boolean {
  return changes.every(
    ({ from, undoneAt = 0 }) =>
      from > began ||
      undoneAt + TAKES_EFFECT < began ||
      harms.some(({ until = Infinity }) => until > undoneAt + TAKES_EFFECT),
  );
}

/** What shows that a change with these clues did no harm, if anything does. */
function alibiOf(change: SeenChange, clues: Clue[], view: ServiceView): string | undefined {
  const state = resultOf(view, 'workload')?.data;
  const errors = freshErrors(view);
  const plain = clues.some(({ kind }) => WEIGHTS[kind] >= WEIGHTS.effect);
  if (change.sort === 'rollout' && (state?.oldestTroubledPod ?? Infinity) < change.from)
    return 'pods from before it are failing too';
  if (
    change.atStart &&
    isRead(change) &&
    isSettled(view) &&
    (state?.lastStart ?? Infinity) < change.from
  )
    return 'pods read it when they start, and none has started since';
  const [broken] = harmfulReferences(view);
  if (broken && !plain && clues.every(({ harms }) => harms.every(({ pattern }) => !pattern)))
    return `it did not touch what is wrong: ${broken.reference.says}`;
  if (clues.length > 0) return undefined;
  if (blamesDependency(errors)) return 'the errors are about a dependency that it did not touch';
  const logged = resultOf(view, 'logs')?.data.patterns.filter(({ trouble }) => trouble) ?? [];
  return logged.some((pattern) => wasUsual(pattern, change.at))
    ? 'the errors were there before it'
    : undefined;
}

/** Whether a change to the cluster came first, and what ties it to the harm. Nothing, if it is of no interest. */
export function assess(
  change: SeenChange,
  view: ServiceView,
  history: History,
): Assessed | Cleared | undefined {
  const clues = cluesOf(change, view, history);
  const harms = clues.flatMap((clue) => clue.harms);
  const plainly = clues.filter(({ kind }) => WEIGHTS[kind] >= WEIGHTS.effect);
  const accountsFor = plainly.flatMap((clue) => clue.harms.flatMap(({ pattern }) => pattern ?? []));
  const plain = plainly.length > 0;
  const failsPods = clues.length > 0 && problems(view).length > 0 && isRead(change);

  const main = mainError(view);
  const crashedBefore = main?.crashed === true && !follows(main, change);
  const onlyInLog = harms.every(({ handle }) => handle === resultOf(view, 'logs')?.handle);
  const isOwn =
    (plain || failsPods) && !crashedBefore && !(onlyInLog && isSideline(accountsFor, view));
  const ownAt = Math.min(...harms.map(({ since = Infinity }) => since));
  const began = onsetFor(change, view, isOwn ? ownAt : undefined);
  const tookEffect = tookEffectAt(change, began, history) ?? change.at;
  const waits = change.sort !== 'rollout' && clues.some((clue) => clue.waits);
  if (began - tookEffect > RECENT_CHANGE && !waits) return undefined;
  // Pods that are gone have probably run with so old a change.
  if (began - change.at > DAY && !plain) return undefined;

  // Of a change that nothing saw being made, only a plain clue can say that it came first.
  const isLate =
    began < change.from || (!plain && change.entry?.notBefore !== undefined && began < change.at);
  const builds =
    problems(view, 'oom-killed').length > 0 || freshErrors(view).some(speaksOfExhaustion);
  const quiet = ownAt - tookEffect;
  const isQuoted = clues.some(({ kind }) => kind === 'named') && !blamesDependency(accountsFor);
  const wouldHaveShown =
    Number.isFinite(quiet) &&
    quiet > WOULD_HAVE_SHOWN &&
    !waits &&
    !builds &&
    !isQuoted &&
    (change.sort === 'rollout' ? blamesDependency(accountsFor) && !failsPods : true);
  const why =
    (isLate ? 'the trouble began before it' : alibiOf(change, clues, view)) ??
    (wouldHaveShown ? `all was well for ${formatDuration(quiet)} after it took effect` : undefined);
  if (why !== undefined) return { change, why };
  if (!plain && (change.undoes === true || !outlastsUndone(harms, began, history)))
    return undefined;
  if (clues.length === 0 && (change.sort === 'other' || change.action === 'created'))
    return undefined;

  const field =
    change.action === 'deleted'
      ? undefined
      : (clues.find((clue) => clue.field)?.field ?? likeliestField(change));
  const { entry, action } = change;
  const what = entry?.action === action ? describeChange(entry, field?.field) : change.what;
  const evidence = evidenceOf({ ...change, what }, began, view);
  if (tookEffect - change.at > A_MOMENT)
    evidence.shows += `, and took effect ${formatDuration(tookEffect - change.at)} later`;
  return {
    ...change,
    ...{ what, plain, failsPods, evidence, accountsFor, tookEffect, began, builds },
    target: targetOf(change, field),
    strength: sum(clues.map(({ kind }) => WEIGHTS[kind])),
    harms: onePerSource(harms),
  };
}
