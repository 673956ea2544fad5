import type { Run } from '../api/v1/prediction.ts';
import { present } from '../base/lists.ts';
import { count } from '../base/text.ts';
import { DAY, type Time } from '../base/time.ts';

/** What happened this long ago counts half as much. */
const HALF_LIFE = 10 * DAY;

/** How far a record can move confidence: this share of the doubt up, or of the confidence down. */
const REACH = { up: 0.3, down: 0.4 };

/** No record weighs as much as this many runs, so that one result never decides. */
const PRIOR_RUNS = 2;

/** A person may close or revert for reasons of their own, so that counts for less than a miss. */
const PERSONS_NO = 0.5;

/** Each runs from -1, for a long run of misses, to 1. */
interface Lesson {
  /** How the action has fared, which picks among those that fit. */
  score: number;
  /** What that says of the diagnoses behind it. People's reasons are their own, and say nothing. */
  proof: number;
}

export function lessonOf(runs: Run[], now: Time): Lesson {
  const weigh = (some: Run[]): number =>
    some.reduce((sum, { at }) => sum + 0.5 ** (Math.max(0, now - at) / HALF_LIFE), 0);
  const good = weigh(runs.filter(({ result }) => result === 'worked'));
  const against = (bad: number): number => (good - bad) / (good + bad + PRIOR_RUNS);
  const missed = runs.filter(({ result }) => result === 'missed' || result === 'returned');
  const doubts = missed.filter(({ excused }) => !excused);
  const refused = runs.filter((run) => !missed.includes(run) && isRefused(run));
  return {
    score: against(weigh(missed) + PERSONS_NO * weigh(refused)),
    // One miss takes only what was earned. It belongs to its own cause, and must not put the next fix
    // below the floor.
    proof: Math.max(against(weigh(doubts)), doubts.length > 1 ? -1 : 0),
  };
}

function isRefused({ result, revertedAt }: Run): boolean {
  return result === 'rejected' || revertedAt !== undefined;
}

export function confidenceAfter(confidence: number, { proof }: Lesson): number {
  // With no evidence at all, a good record is still no reason to act.
  const room =
    proof > 0 ? Math.min(confidence, 1 - confidence) * REACH.up : confidence * REACH.down;
  return Math.round((confidence + proof * room) * 100) / 100;
}

/** As a piece of evidence. It never calls a run a miss that its outcome calls a fix. */
export function describeRuns(action: string, runs: Run[]): string {
  const ended = (result: Run['result']): number =>
    runs.filter((run) => run.result === result).length;
  const [ran, returned] = [runs.length - ended('rejected'), ended('returned')];
  const refused = runs.filter(isRefused).length;
  return present(
    ran === 0
      ? `here, ${action} has not run lately`
      : `here, ${action} ended the trouble in ${ended('worked') + returned} of its last ${count(ran, 'run')}`,
    returned > 0 && `the same cause was back within a day of ${returned}`,
    refused > 0 && `people closed or reverted ${refused}`,
  ).join(', and ');
}

/** The latest miss, revert or return among these runs. */
export function lastSetback(runs: Run[]): Time | undefined {
  const times = runs.flatMap(
    ({ result, at, revertedAt, returnedAt }) =>
      revertedAt ?? returnedAt ?? (result === 'missed' ? at : []),
  );
  return times.length > 0 ? Math.max(...times) : undefined;
}
