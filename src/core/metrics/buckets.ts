import type { Duration, Time } from '../base/time.ts';

/** The samples of one stretch of time. A stretch with none has no bucket, so a gap is not a zero. */
export interface Bucket {
  start: Time;
  count: number;
  mean: number;
  min: number;
  max: number;
}

export interface Sample {
  time: Time;
  value: number;
}

export function addSample(
  buckets: Bucket[],
  { time, value }: Sample,
  width: Duration,
  capacity: number,
): void {
  const start = Math.floor(time / width) * width;
  const last = buckets.at(-1);
  if (last?.start === start) {
    last.mean += (value - last.mean) / ++last.count;
    last.min = Math.min(last.min, value);
    last.max = Math.max(last.max, value);
  } else if (buckets.push({ start, count: 1, mean: value, min: value, max: value }) > capacity) {
    buckets.shift();
  }
}

export function quantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const place = share * (sorted.length - 1);
  const below = sorted[Math.floor(place)] ?? NaN;
  return below + ((sorted[Math.ceil(place)] ?? NaN) - below) * (place % 1);
}

export function median(values: number[]): number {
  return quantile(values, 0.5);
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
