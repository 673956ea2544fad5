import { groupBy } from '../base/lists.ts';
import { DAY, HOUR, MINUTE, timeOfDayApart, type Time } from '../base/time.ts';
import { mean, median, quantile, type Bucket } from './buckets.ts';

export interface Range {
  low: number;
  high: number;
}

/** What is usual at one time of day. */
export interface Baseline {
  expected: number;
  /** Where single samples lie. */
  samples: Range;
  /** Where an hour's mean lies. Unknown until this time of day has been seen before. */
  level?: Range;
  /** How far a sample jumps above the level just before it. Unknown for as long as `level` is. */
  jump?: number;
}

/** The share of all hours whose swings count as usual at any time of day. */
const USUAL_HOURS = 0.9;
/** With this many samples or fewer, ranges are taken to be twice as wide as they look. */
const FEW_SAMPLES = 60;
/** A rate over a window turns any sudden change into a ramp, of up to about this length. */
const RAMP = 15 * MINUTE;

/**
 * Draws the baseline from hours of normal samples. It uses extremes and quantiles, and no standard
 * deviation, since server metrics are spiky, skewed or flat far more often than they are Gaussian.
 */
export function baselineAt(history: Bucket[], hour: Time): Baseline {
  const { expected, samples, level, jump } = observedAt(history, hour);
  // A short history has not shown its extremes yet.
  const known = history.reduce((sum, { count }) => sum + count, 0);
  const doubt = 1 + Math.min(1, FEW_SAMPLES / known);
  const widen = ({ low, high }: Range): Range => ({
    low: low > 0 ? expected * (low / expected) ** doubt : low,
    high: expected + doubt * (high - expected),
  });
  return {
    expected,
    samples: widen(samples),
    level: level && widen(level),
    jump: jump && doubt * jump,
  };
}

/** The history with the extremes of its last minutes taken out, or a ramp would widen its own range. */
export function beforeRamp(history: Bucket[], recent: Bucket[], time: Time): Bucket[] {
  const earlier = recent.filter(({ start }) => start < time - RAMP);
  const settled = history.flatMap((hour) => {
    if (hour.start + HOUR <= time - RAMP) return hour;
    const parts = earlier.filter(({ start }) => start >= hour.start);
    if (parts.length === 0) return [];
    const min = Math.max(hour.min, Math.min(...parts.map((part) => part.min)));
    const max = Math.min(hour.max, Math.max(...parts.map((part) => part.max)));
    return { ...hour, min, max };
  });
  return settled.length > 0 ? settled : history;
}

function observedAt(history: Bucket[], hour: Time): Baseline {
  // The last hours are left out, or a slow climb would carry its baseline along.
  const hours = history.filter(({ start }) => start < hour - 2 * HOUR);
  const byHour = groupBy(hours, ({ start }) => hourOfDay(start));
  const sameHour = byHour.get(hourOfDay(hour));
  if (!sameHour) return firstImpression(history);
  const expected = typical(sameHour);

  // Each hour is held against the other days, so that a rhythm which isn't daily widens the range.
  const overall = typical(hours);
  const predicted = hours.map((bucket) => {
    const others = byHour.get(hourOfDay(bucket.start))?.filter((each) => each !== bucket) ?? [];
    return others.length > 0 ? typical(others) : overall;
  });
  // An hour either side allows for jobs that start late, and for daylight saving.
  const isAlike = ({ start }: { start: Time }): boolean => timeOfDayApart(start, hour) <= HOUR;
  const alike = hours.filter(isAlike);
  const edge = (field: 'min' | 'max' | 'mean', sign: 1 | -1, share: number): number => {
    const swings = hours.map((bucket, index) => sign * (bucket[field] - (predicted[index] ?? 0)));
    const anyTime = sign * expected + quantile(swings, share);
    return (
      sign * Math.max(anyTime, sign * expected, ...alike.map((bucket) => sign * bucket[field]))
    );
  };
  const share = usualShare(hours);
  const jumps = hours.map(({ start, max, mean }, index) => ({
    start,
    size: max - Math.min(mean, hours[index - 1]?.mean ?? mean),
  }));
  const sizes = (some: typeof jumps): number[] => some.map(({ size }) => size);
  return {
    expected,
    jump: Math.max(quantile(sizes(jumps), share), ...sizes(jumps.filter(isAlike))),
    samples: { low: edge('min', -1, share), high: edge('max', 1, share) },
    level: { low: edge('mean', -1, 0.99), high: edge('mean', 1, 0.99) },
  };
}

/** An hour with few samples shows less of the tail, so more hours must make up for it. */
function usualShare(hours: Bucket[]): number {
  return Math.max(USUAL_HOURS, 1 - mean(hours.map(({ count }) => count)) / 120);
}

/** At a time of day that it has not seen, the last hours stand in for it. */
function firstImpression(history: Bucket[]): Baseline {
  const share = usualShare(history);
  const [lows, highs] = [history.map(({ min }) => min), history.map(({ max }) => max)];
  return {
    expected: typical(history.slice(-3)),
    samples: {
      low: Math.min(quantile(lows, 1 - share), ...lows.slice(-3)),
      high: Math.max(quantile(highs, share), ...highs.slice(-3)),
    },
  };
}

function hourOfDay(time: Time): number {
  return Math.floor((((time % DAY) + DAY) % DAY) / HOUR);
}

function typical(hours: Bucket[]): number {
  return median(hours.map((bucket) => bucket.mean));
}
