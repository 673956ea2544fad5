import { DAY, HOUR, type Duration } from '../base/time.ts';
import { mean, type Bucket, type Sample } from './buckets.ts';

/** From a fast leak to a fill so slow that noise hides it for hours. */
const WINDOWS: Duration[] = [HOUR, 6 * HOUR, DAY];
/** A line is trusted for this many times the stretch that it was fitted to. */
export const REACH = 4;
/** A single step, however large, fits a line no better than 0.75. */
const STEADY = 0.9;
const MIN_POINTS = 6;

/** The last six hours in fine buckets, and a longer past in hours. */
interface Past {
  recent: Bucket[];
  hours: Bucket[];
}

interface Trend {
  window: Duration;
  /** R², from 0 to 1. */
  fit: number;
  /** The fitted value at the start of the window. */
  from: number;
  /** Infinity when it isn't rising. */
  left: Duration;
}

function trends({ recent, hours }: Past, { time, value }: Sample, limit: number): Trend[] {
  return WINDOWS.flatMap((window) => {
    const points = (window < DAY ? recent : hours).filter(({ start }) => start >= time - window);
    if (points.length < MIN_POINTS || time - (points[0]?.start ?? time) < 0.75 * window) return [];
    const x = mean(points.map(({ start }) => start - time));
    const y = mean(points.map((point) => point.mean));
    let [xx, xy, yy] = [0, 0, 0];
    for (const point of points) {
      const [dx, dy] = [point.start - time - x, point.mean - y];
      xx += dx * dx;
      xy += dx * dy;
      yy += dy * dy;
    }
    const slope = xy / xx;
    const left = slope > 0 ? Math.max(0, limit - value) / slope : Infinity;
    return { window, left, fit: yy > 0 ? xy ** 2 / (xx * yy) : 0, from: y - slope * (window + x) };
  });
}

/** A steady climb that reaches the limit soon, and is already above every earlier peak. */
export function forecast(past: Past, sample: Sample, limit: number): Trend | undefined {
  const { time, value } = sample;
  // Until a whole day is known, a climb may just be the morning.
  if (value < (past.hours.length > 24 ? 0.5 : 0.85) * limit) return undefined;
  return trends(past, sample, limit).find(({ window, fit, left, from }) => {
    if (fit < STEADY || left > REACH * window) return false;
    // A daily peak or a heap between collections has turned back from such heights before.
    const turnedAt = past.hours.filter(({ start }) => start + HOUR <= time - window);
    return turnedAt.every(
      ({ max }) => value > max + (limit - max) / 5 || (max <= from && value > max),
    );
  });
}

/** Looser than `forecast`, so that a warning doesn't flap. Too few samples are no all-clear. */
export function isClear(past: Past, sample: Sample, limit: number): boolean {
  if (sample.value < 0.4 * limit) return true;
  const lines = trends(past, sample, limit);
  const slow = lines.every(
    ({ window, fit, left }) => fit < STEADY / 2 || left > 2 * REACH * window,
  );
  return lines.length > 0 && slow && sample.value < 0.95 * limit;
}
