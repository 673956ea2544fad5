import type { Result } from '../api/v1/execution.ts';
import type { Criterion, Proposal } from '../api/v1/proposal.ts';
import { maxOf, unique } from '../base/lists.ts';
import { someOf } from '../base/text.ts';
import { formatDuration, HOUR, MINUTE, SECOND, type Duration, type Time } from '../base/time.ts';
import { describeCriterion, describeMovement, measureName, meets } from '../metrics/measure.ts';
import { patienceFor, type Symptom } from './symptoms.ts';

/** How far the change has got: not yet in the cluster, replacing pods, all replaced, and all ready too. */
export type RolloutState = 'syncing' | 'rolling' | 'rolled-out' | 'live';

export interface Sample {
  at: Time;
  /** `null` when there was no data, or the source failed. */
  value: number | null;
  progress: RolloutState;
  /** How many pods were ready, and how many were up to date. */
  pods?: { ready: number; updated: number };
  /** Since when the records may lack an alert's end, because alerts wait to be recorded or their source cannot be read. */
  backlogSince?: Time;
}

export interface Watch {
  criterion: Criterion;
  onMiss: Proposal['onMiss'];
  /** The measure before the change. */
  baseline: number | null;
  writtenAt: Time;
  /** How long the change may take to reach the cluster, where it goes through git. */
  syncWithin: Duration;
  /** Oldest first, and all taken after the write. */
  samples: Sample[];
  /** How long it was watched before a restart, and so before these samples. */
  watchedBefore?: Duration;
  /** There are none where a person asked for a change with no incident. */
  symptoms: Symptom[];
}

export interface Judgement {
  result: Result;
  reason: string;
  measured?: number;
  /** How long after reaching the cluster the criterion began to hold. */
  took?: Duration;
}

/** Less than this share of the gap to the threshold, or of the value itself, is noise. */
const MATERIAL = { gap: 0.5, value: 0.25 };

/** An alert that has waited this long to be recorded shows that the records are behind. */
const BEHIND = MINUTE;
/** Limit: A fix whose symptoms are in doubt waits this long past its window for alerts to be recorded, and is then `unmeasured`. */
const CATCH_UP = HOUR;

export function sampleInterval({ sustain }: Criterion): Duration {
  return Math.min(15 * SECOND, Math.max(SECOND, sustain / 4));
}

/** How long the samples at the end have passed the test, back to one that fails or a gap in watching. */
function heldFor({ samples, criterion }: Watch, test: (sample: Sample) => boolean): Duration {
  const longestGap = Math.max(criterion.sustain, 30 * SECOND);
  const broken = samples.findLastIndex(
    (sample, index) =>
      !test(sample) || (samples[index + 1]?.at ?? sample.at) - sample.at > longestGap,
  );
  return (samples.at(-1)?.at ?? 0) - (samples[broken + 1]?.at ?? Infinity);
}

/** Compares the gap to the threshold with what it was, when there is a before to compare with. */
function missOf({ criterion, baseline }: Watch, value: number): Result {
  if (baseline === null || Math.abs(value - baseline) < Math.abs(baseline) * MATERIAL.value)
    return 'no-effect';
  if (meets(criterion, baseline)) return 'made-worse';
  const was = Math.abs(baseline - criterion.threshold);
  const is = Math.abs(value - criterion.threshold);
  if (is <= was * (1 - MATERIAL.gap)) return 'partly-fixed';
  return is > was * (1 + MATERIAL.gap) ? 'made-worse' : 'no-effect';
}

/** When the rollout last replaced another pod. */
function advancedAt(samples: Sample[]): Time {
  const rollout = samples.filter(({ progress }) => progress !== 'syncing');
  const advanced = rollout.findLast(({ pods }, index) => {
    const before = rollout[index - 1];
    return before?.progress === 'rolling' && (pods?.updated ?? 0) > (before.pods?.updated ?? 0);
  });
  return advanced?.at ?? -Infinity;
}

/** The share of ready pods also falls when more are wanted, as they are when an autoscaler goes on. */
function keptItsPods({ criterion }: Watch, from: Sample | undefined, { pods }: Sample): boolean {
  return !criterion.query && !!pods && !!from?.pods && pods.ready >= Math.max(1, from.pods.ready);
}

/**
 * Only time in which the change was watched counts. A stamp's own time may be another clock's, or from
 * before this one stepped, and would then cut the window short or keep it open.
 */
function watchedFrom({ samples, writtenAt, watchedBefore = 0 }: Watch): Time {
  return (samples[0]?.at ?? writtenAt) - watchedBefore;
}

/** The window starts when the change is live. A rollout gets one of its own, for each step forward. */
function deadlineOf(watch: Watch): Time {
  const { criterion, syncWithin, samples } = watch;
  const { window } = criterion;
  const firstAt = (test: (progress: RolloutState) => boolean): Time =>
    samples.find(({ progress }) => test(progress))?.at ?? Infinity;
  const arrivedAt = Math.min(
    watchedFrom(watch) + syncWithin,
    firstAt((progress) => progress !== 'syncing'),
  );
  const liveBy = Math.max(arrivedAt, advancedAt(samples)) + window;
  const liveAt = firstAt((progress) => progress === 'live');
  return liveAt === Infinity ? liveBy : Math.min(liveAt, liveBy) + window;
}

/** A criterion that held before the change cannot vouch for it. */
function isTelling({ criterion, baseline }: Watch): boolean {
  return baseline === null || !meets(criterion, baseline);
}

/** A doubtful symptom counts only where neither the measure nor another symptom can vouch for the fix. */
function awaited(watch: Watch): Symptom[] {
  const sure = watch.symptoms.filter(({ doubtful }) => !doubtful);
  if (!isTelling(watch)) return sure.length > 0 ? sure : watch.symptoms;
  // The signal of a crash loop lasts until the pod has run for ten minutes, which no fix should wait for.
  return watch.criterion.query ? sure : sure.filter(({ ofPods }) => !ofPods);
}

/** When the last of them ended. Never, while one has not. */
function symptomsGoneAt(watch: Watch): Time {
  return maxOf(awaited(watch), ({ goneAt = Infinity }) => goneAt);
}

function passes({ criterion }: Watch, { progress, value }: Sample): boolean {
  return ['rolled-out', 'live'].includes(progress) && value !== null && meets(criterion, value);
}

/** Whether all is well, and only has to stay so. */
export function isAlmostFixed(watch: Watch): boolean {
  const last = watch.samples.at(-1);
  return last !== undefined && passes(watch, last) && symptomsGoneAt(watch) < Infinity;
}

/** Whether the trouble has simply gone on as it was, with the pods ready and never a sign of recovery. */
export function isUnmoved(watch: Watch, { result }: Judgement): boolean {
  const { samples } = watch;
  const recovered = isTelling(watch) && samples.some((sample) => passes(watch, sample));
  return result === 'no-effect' && samples.at(-1)?.progress === 'live' && !recovered;
}

/** What the samples show, or nothing while it is too early to say. */
export function judgeSamples(watch: Watch): Judgement | undefined {
  const { criterion, baseline, writtenAt, syncWithin, samples } = watch;
  const { sustain } = criterion;
  const last = samples.at(-1);
  if (!last) return undefined;
  const { value, progress } = last;
  if (progress === 'syncing') {
    if (last.at < watchedFrom(watch) + syncWithin) return undefined;
    const reason = `its commit had not reached the cluster after ${formatDuration(syncWithin)}`;
    return { result: 'failed', reason };
  }
  const change = describeMovement(criterion, baseline, value);
  const measured = value ?? undefined;

  const isPassing = (sample: Sample): boolean => passes(watch, sample);
  const passed = heldFor(watch, isPassing);
  const telling = isTelling(watch);
  const goneAt = symptomsGoneAt(watch);
  // An alert also ends for a moment when the pods that it counts are replaced.
  const hasStayedAway = last.at - goneAt >= sustain / 2;
  if (passed >= sustain && hasStayedAway) {
    const ended = watch.symptoms.length > 0 ? 'the alerts cleared' : 'it is in place';
    const reason = telling
      ? `${change}, and held for ${formatDuration(sustain)}`
      : `${ended}, with ${describeCriterion(criterion)}`;
    const seenAt = samples.find((sample) => sample.progress !== 'syncing')?.at ?? writtenAt;
    const arrivedAt = syncWithin === 0 ? Math.min(writtenAt, seenAt) : seenAt;
    const took = Math.max(last.at - passed, telling ? -Infinity : goneAt) - arrivedAt;
    return { result: 'fixed', reason, measured, took };
  }

  // Pods that are still starting are no harm done, so only what comes after the change is live counts.
  const live = samples.find((sample) => sample.progress === 'live');
  const isWorse = (sample: Sample): boolean =>
    sample.at >= (live?.at ?? Infinity) &&
    sample.value !== null &&
    !meets(criterion, sample.value) &&
    missOf(watch, sample.value) === 'made-worse' &&
    !keptItsPods(watch, live, sample);
  if (heldFor(watch, isWorse) >= sustain)
    return {
      result: 'made-worse',
      reason: `${change}, and stayed worse for ${formatDuration(sustain)}`,
      measured,
    };

  // After a gap in watching, one sample is too little to undo a change on.
  const deadline = deadlineOf(watch);
  if (last.at < deadline || heldFor(watch, () => true) < sustain) return undefined;
  // A recovery that began just before the deadline gets its chance to be sustained.
  if (isPassing(last) && (passed < sustain || goneAt < deadline + sustain)) return undefined;
  if (passed < sustain) return judgeAtDeadline(watch, last);

  // A symptom's end may be among the alerts that have yet to reach the records.
  const isUpToDate = ({ at, backlogSince = at }: Sample): boolean => at - backlogSince < BEHIND;
  if (heldFor(watch, isUpToDate) >= sustain) {
    const judged = judgeBySymptoms(watch, change, last.at - deadline);
    return judged && { ...judged, measured };
  }
  if (last.at < deadline + CATCH_UP) return undefined;
  const reason = `${change}, but the records of alerts were not up to date, so it is not known whether its symptoms ended`;
  return { result: 'unmeasured', reason, measured };
}

/**
 * For a criterion that holds while a symptom does not end. If the measure or another symptom shows
 * that the fix helped, the alert may only lag. If nothing does, it gets the time that its rule needs.
 */
function judgeBySymptoms(watch: Watch, change: string, overdue: Duration): Judgement | undefined {
  const { criterion, writtenAt, onMiss } = watch;
  const symptoms = awaited(watch);
  const left = symptoms.filter(({ goneAt }) => goneAt === undefined);
  const namesOf = (some: Symptom[]): string => someOf(unique(some.map(({ name }) => name)), 3);
  const lasting = `${namesOf(left.length > 0 ? left : symptoms)} ${left.length > 0 ? 'had not cleared' : 'had not been seen to stay away'} after ${formatDuration(criterion.window)}`;
  if (isTelling(watch)) return { result: 'partly-fixed', reason: `${change}, but ${lasting}` };

  const cleared = watch.symptoms.filter(
    ({ name, goneAt = -Infinity }) => goneAt >= writtenAt && !left.some((its) => its.name === name),
  );
  if (cleared.length > 0 && left.length > 0)
    return { result: 'partly-fixed', reason: `${namesOf(cleared)} cleared, but ${lasting}` };

  const held = `${describeCriterion(criterion)} held before the change too`;
  const firing = left.filter(({ unwatched, doubtful }) => !unwatched && !doubtful);
  // A fix that stays either way is not called a miss on the word of an alert that may be lagging.
  const telling = firing.filter(({ current }) => current === true || onMiss === 'undo');
  const lags = symptoms.map(({ lag = 0 }) => lag);
  const patience = patienceFor(criterion, lags);
  // An end that came just in time gets its chance to last.
  const more = (patience ?? 0) - criterion.window + (left.length === 0 ? criterion.sustain : 0);
  if (overdue < more && (telling.length > 0 || left.length === 0)) return undefined;
  if (telling.length === 0 || patience === undefined)
    return { result: 'unmeasured', reason: `${held}, and ${lasting}` };
  const reason = `${namesOf(firing)} still fired after ${formatDuration(patience)}, and ${held}`;
  return { result: 'no-effect', reason };
}

/** Goes by the middle one of the last readings, so that no single one decides. */
function judgeAtDeadline(watch: Watch, last: Sample): Judgement {
  const { criterion, baseline, samples, symptoms } = watch;
  const recovered = symptoms.every(({ goneAt }) => goneAt !== undefined);
  const { window, sustain } = criterion;
  const recent = samples.slice(samples.findLastIndex(({ at }) => at <= last.at - sustain));
  const bestFirst = recent
    .flatMap(({ value }) => value ?? [])
    .sort((a, b) => (criterion.comparison === 'below' ? a - b : b - a));
  const measured = bestFirst[Math.floor((bestFirst.length - 1) / 2)];
  if (last.value === null || measured === undefined || bestFirst.length < 2)
    return {
      result: 'unmeasured',
      reason: `${measureName(criterion)} gave ${last.value === null ? 'no' : 'too little'} data at the end of the window`,
    };

  const found = (result: Result, reason: string): Judgement => ({ result, reason, measured });
  if (recent.every(({ progress }) => progress === 'rolling'))
    return found('no-effect', `the rollout had got no further for ${formatDuration(window)}`);
  const change = describeMovement(criterion, baseline, measured);
  const aim = describeCriterion(criterion);
  // With no trouble to end, a change has missed only if it did harm.
  if (symptoms.length === 0 && missOf(watch, measured) !== 'made-worse')
    return found('unmeasured', `${change}, and ${aim} has not held`);
  // An undo would take away the very pods that ended the incident.
  if (!meets(criterion, measured) && recovered && keptItsPods(watch, samples[0], last))
    return found('partly-fixed', `the alerts cleared, but ${change}, and the aim was ${aim}`);
  if (!meets(criterion, measured))
    return found(
      missOf(watch, measured),
      `${change} in ${formatDuration(window)}, and the aim was ${aim}`,
    );
  const brief = `never held for ${formatDuration(sustain)}`;
  return isTelling(watch)
    ? found('partly-fixed', `${change}, but ${brief}`)
    : found('unmeasured', `${aim} held before the change, and has ${brief} since`);
}

export function isMiss(result: Result): boolean {
  return result === 'no-effect' || result === 'made-worse';
}
