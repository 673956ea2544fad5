import type { Evidence, Target } from '../../api/v1/diagnosis.ts';
import type { FieldChange } from '../../api/v1/workload.ts';
import { sum, unique } from '../../base/lists.ts';
import { DAY, formatDuration, type Time } from '../../base/time.ts';
import { namesIn } from '../../evidence/changes/names.ts';
import { describeChange } from '../../evidence/changes/words.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import { linesIn, type LogPattern } from '../../evidence/log-patterns.ts';
import { PASSED_ON } from '../anomaly.ts';
import { beganAt, isOngoing, onePerSource, problems, rises } from '../harm.ts';
import { freshErrors, freshPatterns, RECENT_CHANGE, resultOf } from '../investigation.ts';
import { MENTIONED, namesKey } from '../mention.ts';
import { canWait, WOULD_HAVE_SHOWN } from './alibis.ts';
import {
  A_MOMENT,
  blamesDependency,
  cluesOf,
  firstHarm,
  follows,
  isRead,
  keysOf,
  onlyFollowed,
  TAKES_EFFECT,
  WEIGHTS,
  type Assessed,
  type Clue,
} from './clues.ts';
import { mentionsOfCommit } from './commits.ts';
import type { SeenChange, Timeline } from './timeline.ts';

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
  return main?.age === 'new' && linesIn(naming) < main.count;
}

/** Whether errors that are known to be new have taken the place of whatever set off an earlier alert. */
function tookOver(change: SeenChange, accountsFor: LogPattern[], view: ServiceView): boolean {
  const ongoing = [view, ...view.calledBy()]
    .flatMap(freshErrors)
    .filter((pattern) => isOngoing(pattern, view));
  return (
    ongoing.some((pattern) => pattern.age === 'new' && accountsFor.includes(pattern)) &&
    ongoing.every((pattern) => follows(pattern, change)) &&
    problems(view).length === 0
  );
}

function evidenceOf({ handle, item, what, at, unseen }: SeenChange, began: Time): Evidence {
  const lead = began - at < A_MOMENT ? 'just' : formatDuration(began - at);
  const shows = `${what}, ${lead} before the trouble began`;
  return unseen ? { handle, shows } : { handle, item, shows };
}

/** Nothing shows that a commit is running, so time alone does not put the blame on one. */
export function assessCommit(commit: SeenChange, view: ServiceView): Assessed | undefined {
  const { score, naming, lines } = mentionsOfCommit(commit, view);
  const first = freshErrors(view).find(({ firstAt }) => firstAt >= commit.at)?.firstAt;
  const isOld = onsetFor(commit, view) < commit.at && !isSideline(naming, view);
  const began = onsetFor(commit, view, isOld ? first : undefined);
  if (score < MENTIONED || began < commit.at || began - commit.at > RECENT_CHANGE) return undefined;
  const evidence = evidenceOf(commit, began);
  const accountsFor = naming.filter(
    (pattern) => commit.configures === true || !blamesDependency([pattern]),
  );
  const ties = {
    strength: score,
    plain: accountsFor.length > 0,
    clues: [],
    harms: [],
    accountsFor,
  };
  return { ...commit, ...ties, evidence, tookEffect: commit.at, began, lines };
}

/** When the service first ran with the change, as far as that is known. */
function tookEffectAt(change: SeenChange, clues: Clue[], began: Time, { starts }: Timeline): Time {
  const { at, from, atStart, sort, entry } = change;
  const start = Math.max(at, starts.find((each) => each >= from) ?? at);
  // Many programs read a mounted file only when they start.
  const waited =
    sort !== 'rollout' &&
    isRead(change) &&
    clues.some(({ kind }) => kind !== 'followed') &&
    began - at > WOULD_HAVE_SHOWN &&
    start <= began;
  return atStart === true || waited ? start : (entry?.dueAt ?? at);
}

/** Where no clue points to a field: one in a crashed run's log, an image, or the only one. */
function likeliestField(
  { fields, action }: SeenChange,
  view: ServiceView,
): FieldChange | undefined {
  const lastWords = freshPatterns(view).flatMap(({ crashed, sample }) => (crashed ? sample : []));
  const said = fields.filter((field) =>
    keysOf(field).some((key) => namesKey(key, lastWords.join(' '), '', false)),
  );
  const authored = fields.filter(({ field }) => !field.includes('metadata'));
  const images = authored.filter(({ field }) => field.endsWith('.image'));
  const only = [said, images].find((some) => some.length === 1) ?? (images[0] ? [] : authored);
  return action === 'edited' && only.length === 1 ? only[0] : undefined;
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

/** A change that was undone accounts for the harm that ended with it, and for none that a later one did. */
function outlastsUndone({ clues, began, from: madeAt }: Assessed, { changes }: Timeline): boolean {
  const harms = clues.flatMap((clue) => clue.harms);
  return changes.every(
    ({ from, undoneAt = 0 }) =>
      from > began ||
      undoneAt <= madeAt ||
      undoneAt + TAKES_EFFECT < began ||
      harms.some(({ until = Infinity }) => until > undoneAt + TAKES_EFFECT),
  );
}

function described(change: SeenChange, clues: Clue[], view: ServiceView): SeenChange {
  const { entry, action } = change;
  const pointedTo = clues.find((clue) => clue.field)?.field;
  const field = action === 'deleted' ? undefined : (pointedTo ?? likeliestField(change, view));
  const what = entry?.action === action ? describeChange(entry, field?.field) : change.what;
  return { ...change, what, target: targetOf(change, field) };
}

/** What ties a change to the cluster to the harm, and when each came. */
export function assess(change: SeenChange, view: ServiceView, timeline: Timeline): Assessed {
  const clues = cluesOf(change, view, timeline);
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
  const known = onsetFor(change, view, isOwn ? firstHarm(clues) : undefined);
  const isNews = known < change.from && tookOver(change, accountsFor, view);
  const began = isNews ? firstHarm(plainly) : known;
  const tookEffect = tookEffectAt(change, clues, began, timeline);

  const told = described(change, clues, view);
  const evidence = evidenceOf(told, began);
  if (tookEffect - change.at > A_MOMENT && tookEffect <= began)
    evidence.shows += `, and took effect ${formatDuration(tookEffect - change.at)} after it was made`;
  // New code is a reason in itself, for a while.
  const isNewCode =
    change.sort === 'rollout' && (failsPods || began - tookEffect <= WOULD_HAVE_SHOWN);
  const lastWords = harms.filter(({ pattern }) => pattern?.crashed);
  return {
    ...told,
    onlyTiming: onlyFollowed(clues) && !isNewCode,
    ...{ clues, plain, failsPods, evidence, accountsFor, tookEffect, began },
    strength: sum(clues.map(({ kind }) => WEIGHTS[kind])),
    harms: onePerSource([...lastWords, ...harms]),
  };
}

/** Whether it is near enough to the trouble to be either blamed or cleared. */
export function isRecent(change: Assessed): boolean {
  const { began, at, tookEffect, plain } = change;
  // Pods that are gone have probably run with a change that is a day old.
  return canWait(change) || (began - tookEffect <= RECENT_CHANGE && (plain || began - at <= DAY));
}

/** Without a plain clue, only what the service runs with is suspect, and never a way back. */
export function isSuspect(change: Assessed, timeline: Timeline): boolean {
  if (change.plain) return true;
  const isRunWith = change.sort !== 'other' && change.action !== 'created';
  return (isRunWith || change.strength > 0) && !change.undoes && outlastsUndone(change, timeline);
}
