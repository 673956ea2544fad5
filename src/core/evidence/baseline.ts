import { z } from 'zod';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { PodProblem } from '../api/v1/workload.ts';
import { sum } from '../base/lists.ts';
import { DAY, HOUR, type Time } from '../base/time.ts';

export const PodsBefore = z.strictObject({
  total: z.int(),
  ready: z.int(),
  problems: z.array(PodProblem),
});

const KnownPattern = z.object({
  template: z.string(),
  trouble: z.boolean(),
  /** In each pod, at the end of the log. */
  perMinute: z.number(),
  /** The same, in its early part. Trouble that had only just begun is not there. */
  earlyPerMinute: z.number(),
  since: z.number(),
});

const LogBefore = z.object({
  /** How much log was read, by container. */
  covered: z.record(z.string(), z.number()),
  patterns: z.array(KnownPattern),
  /** The rate of the commonest error that there was no room for. */
  rest: z.number(),
});
export type LogBefore = z.infer<typeof LogBefore>;

/** What a service was like just before `at`. It is redacted, and stays on local disk. What could not be read is left out. */
export const Baseline = z.object({
  at: z.number(),
  /** Set when it was taken on the slow round, and not for a change. */
  routine: z.literal(true).optional(),
  pods: PodsBefore.optional(),
  /** How long its pods had taken to get ready. */
  startup: z.number().optional(),
  log: LogBefore.optional(),
});
export type Baseline = z.infer<typeof Baseline>;

export interface BaselineReader {
  /** Oldest first. */
  of(workload: WorkloadRef): Promise<Baseline[]>;
}

/** Limit: A service keeps this many baselines. Of two that are close in time, the later goes first. */
const MAX_BASELINES = 8;
/** Limit: A baseline is kept this long, which is also how long a change can wait to take effect and still be judged. */
export const KEPT_FOR = 7 * DAY;

export function errorsPerMinute({ patterns }: LogBefore): number {
  return sum(patterns.flatMap(({ trouble, perMinute }) => (trouble ? perMinute : [])));
}

/** Adds one. What it could not read is taken from the routine one before it, unless a change lies between. */
export function withBaseline(kept: Baseline[], added: Baseline): Baseline[] {
  const last = kept.findLast(({ at }) => at <= added.at);
  const { pods, startup, log } = last?.routine ? last : added;
  if (added.routine && !added.pods && !added.log) return kept;
  const filled = {
    ...added,
    pods: added.pods ?? pods,
    startup: added.startup ?? startup,
    log: added.log ?? log,
  };
  const all = [...kept.filter(({ at }) => at > added.at - KEPT_FOR), filled];
  all.sort((a, b) => a.at - b.at);
  // The older of two is for trouble that the newer was taken in the middle of.
  const surplus = all.filter(({ routine }) => routine).slice(0, -2);
  const left = all.filter((each) => !surplus.includes(each));
  if (left.length <= MAX_BASELINES) return left;
  const gaps = left.slice(1, -1).map(({ at }, index) => at - (left[index]?.at ?? 0));
  return left.toSpliced(gaps.indexOf(Math.min(...gaps)) + 1, 1);
}

/** As far back as a diagnosis looks for changes. */
const RECENT = HOUR;

/** The baselines that bear on an incident which began at `since`: the recent ones, and the last before those. */
export function bearingOn(baselines: Baseline[], since: Time): Baseline[] {
  const older = baselines.findLastIndex(({ at }) => at < since - RECENT);
  return baselines.slice(Math.max(0, older));
}
