import type { Run } from '../api/v1/prediction.ts';
import { DAY, type Time } from '../base/time.ts';

/** What happened this long ago counts half as much. */
const HALF_LIFE = 10 * DAY;

/** How far a record can move confidence: this share of the doubt up, or of the confidence down. */
const REACH = { up: 0.3, down: 0.4 };

/** No record weighs as much as this many runs, so that one result never decides. */
const PRIOR_RUNS = 2;

/** A person may close or revert for reasons of their own, so that counts for less than a miss. */
const PERSONS_NO = 0.5;

export interface Lesson {
  /** From -1, for a long run of misses, to 1. */
  score: number;
  worked: number;
  missed: number;
  refused: number;
}

export function lessonOf(runs: Run[], now: Time): Lesson {
  const weigh = (some: Run[]): number =>
    some.reduce((sum, { at }) => sum + 0.5 ** (Math.max(0, now - at) / HALF_LIFE), 0);
  const worked = runs.filter(({ result }) => result === 'worked');
  const missed = runs.filter(({ result }) => result === 'missed' || result === 'returned');
  const refused = runs.filter(
    (run) => !missed.includes(run) && (run.result === 'rejected' || run.revertedAt !== undefined),
  );
  const [good, bad] = [weigh(worked), weigh(missed) + PERSONS_NO * weigh(refused)];
  return {
    score: (good - bad) / (good + bad + PRIOR_RUNS),
    worked: worked.length,
    missed: missed.length,
    refused: refused.length,
  };
}

export function confidenceAfter(confidence: number, { score }: Lesson): number {
  // With no evidence at all, a good record is still no reason to act.
  const room =
    score > 0 ? Math.min(confidence, 1 - confidence) * REACH.up : confidence * REACH.down;
  return Math.round((confidence + score * room) * 100) / 100;
}

/** The latest miss or revert among these runs. */
export function lastSetback(runs: Run[]): Time | undefined {
  const times = runs.flatMap(
    ({ result, at, revertedAt }) =>
      revertedAt ?? (result === 'missed' || result === 'returned' ? at : []),
  );
  return times.length > 0 ? Math.max(...times) : undefined;
}
