import { confidenceFor } from '../base/detection.ts';
import { DAY, HOUR, MINUTE, type Duration } from '../base/time.ts';
import type { Slo } from '../config/telemetry-sources.ts';

export const RECENT: Duration = 5 * MINUTE;
/** How many windows of that length are looked at, one after another. */
export const RECENT_WINDOWS = 3;
export const LONG_WINDOWS: Duration[] = [30 * MINUTE, HOUR, 6 * HOUR, 3 * DAY];

/** The share of events that were bad. A window with no data is left out, and is never 0. */
interface Ratios {
  /** Oldest first. The last is the present. */
  recent: (number | undefined)[];
  over: ReadonlyMap<Duration, number | undefined>;
}

export interface Burn {
  speed: 'fast' | 'medium' | 'accelerating' | 'slow';
  severity: 'critical' | 'warning';
  window: Duration;
  /** The share of bad events in that window. */
  ratio: number;
  /** At 1, the error budget lasts exactly the period. */
  rate: number;
  threshold: number;
}

type Target = Pick<Slo, 'objective' | 'period'>;

/** From the Site Reliability Workbook: `spends` of the budget within `long`, and as fast in `short`. */
const RULES = [
  { speed: 'fast', severity: 'critical', spends: 0.02, long: HOUR, short: RECENT },
  { speed: 'medium', severity: 'critical', spends: 0.05, long: 6 * HOUR, short: 30 * MINUTE },
  { speed: 'slow', severity: 'warning', spends: 0.1, long: 3 * DAY, short: 6 * HOUR },
] as const;

const ACCELERATION = 1.5;
/** How much of its confidence a signal keeps for each doubt. */
const DOUBT_WEIGHT = 0.7;

export function budgetOf({ objective }: Target): number {
  return Number((1 - objective).toPrecision(8));
}

/** A loose objective could never burn at 14 times, so failing half of all events always counts. */
function thresholdOf(target: Target, { spends, long }: (typeof RULES)[number]): number {
  return Math.max(1, Math.min((spends * target.period) / long, 0.5 / budgetOf(target)));
}

/** The most severe way in which the budget is burning. A short window with no data does not hide one. */
export function findBurn(target: Target, { recent, over }: Ratios): Burn | undefined {
  const budget = budgetOf(target);
  const ratioIn = (window: Duration): number | undefined =>
    window === RECENT ? recent.at(-1) : over.get(window);
  const reaches = (window: Duration, rate: number): boolean =>
    (ratioIn(window) ?? Infinity) / budget >= rate;

  for (const rule of RULES) {
    const { speed, severity, long, short } = rule;
    const [ratio, threshold] = [ratioIn(long), thresholdOf(target, rule)];
    if (ratio === undefined || !reaches(long, threshold) || !reaches(short, threshold)) continue;
    // Long windows remember an outage for hours after it has ended.
    if (reaches(RECENT, 1) && (speed === 'fast' || reaches(30 * MINUTE, 1)))
      return { speed, severity, window: long, ratio, rate: ratio / budget, threshold };
  }

  // One blip can lie across two windows, but not three.
  const [first = 0, second = 0, ratio = 0] = recent;
  const threshold = thresholdOf(target, RULES[1]);
  const climbs =
    first >= budget && second >= ACCELERATION * first && ratio >= ACCELERATION * second;
  const rate = ratio / budget;
  if (!climbs || rate < threshold) return undefined;
  return { speed: 'accelerating', severity: 'warning', window: RECENT, ratio, rate, threshold };
}

/** Within budget now, and in each recent window that has data. */
export function hasRecovered(target: Target, { recent }: Ratios): boolean {
  return recent.at(-1) !== undefined && recent.every((ratio = 0) => ratio < budgetOf(target));
}

export function burnConfidence({ rate, threshold, severity }: Burn, doubts: string[]): number {
  // Both windows agree and a person set the objective, so even the threshold is well past doubt.
  const excess = ((severity === 'critical' ? 3 : 1.5) * rate) / threshold;
  return confidenceFor(excess, DOUBT_WEIGHT ** doubts.length);
}
