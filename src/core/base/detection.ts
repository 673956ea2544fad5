import type { Time } from './time.ts';

/** What a learned detector has seen. A source turns it into a signal. */
export interface Detection<Reason extends string> {
  reason: Reason;
  startedAt: Time;
  value: number;
  /** What was expected instead, in the unit of `value`. */
  baseline: number;
  /** That it is real, from 0 to 1. It orders detections, and is not a probability. */
  confidence: number;
}

/** `recovered`: it was seen to stop. `adopted`: it went on, and is now the baseline. */
export type Ending = 'recovered' | 'adopted';

/** Each detection begins once, and ends at most once. */
export type Change<Found> =
  | { change: 'began'; at: Time; finding: Found }
  | { change: 'ended'; at: Time; finding: Found; ending: Ending };

/** 0.6 at the threshold, where `excess` is 1, and nearer to 0.95 the further past it. */
export function confidenceFor(excess: number, weight = 1): number {
  return Math.round(100 * weight * (0.95 - 0.35 / Math.max(1, excess))) / 100;
}
