import { z } from 'zod';
import { Span } from '../api/v1/fields.ts';
import { Unit } from '../api/v1/observation.ts';
import { MINUTE, type Time } from '../base/time.ts';
import { METRIC_KINDS, threshold, type MetricKind } from '../metrics/bounds.ts';
import { median, quantile } from '../metrics/buckets.ts';
import { formatValue } from '../metrics/measure.ts';
import type { Seen } from './definition.ts';

export const Series = z.strictObject({
  unit: Unit,
  step: Span,
  values: z.array(z.number().nullable()).describe('The last is the present one. `null` is a gap.'),
  signal: z.enum(METRIC_KINDS).optional(),
  usual: z
    .strictObject({ level: z.number(), high: z.number() })
    .optional()
    .describe('For a golden signal: where it lay before the incident.'),
});
export type Series = z.infer<typeof Series>;

export type Reading = Seen<Series, { query: string }>;

/** With fewer samples than this, nothing can be said of a signal's spread. */
const ENOUGH_SAMPLES = 8;

/** A rise that had ended this long before the alert is not what it is about. */
const STILL_RELEVANT = 5 * MINUTE;

/** The share of the way to an anomaly from which a rise is slight, and no longer nothing. */
const SLIGHT = 1 / 3;

/** Where a golden signal lay, from samples taken before the incident. */
export function usualOf(past: (number | null)[]): Series['usual'] {
  const known = past.filter((value) => value !== null);
  if (known.length === 0) return undefined;
  // A fault only raises a signal, so of a few samples the lowest is the likeliest to be clean.
  const [level, high] =
    known.length < ENOUGH_SAMPLES
      ? [Math.min(...known), Math.min(...known)]
      : [median(known), quantile(known, 0.95)];
  return { level: Number(level.toPrecision(6)), high: Number(high.toPrecision(6)) };
}

export interface Anomaly {
  handle: string;
  query: string;
  kind: MetricKind;
  /** The first and last samples that showed it. */
  since: Time;
  until: Time;
  /** When it was halfway to its peak. Noise can bring `since` forward, but not this. */
  halfwayAt: Time;
  shows: string;
}

/** The golden signals of these kinds that have both a present and a past. */
export function goldenSignals(readings: Reading[], kinds: readonly MetricKind[]): Reading[] {
  return readings.filter(({ data }) => data.signal && data.usual && kinds.includes(data.signal));
}

export function samplesOf({ at, data: { values, step } }: Reading): { at: Time; value: number }[] {
  return values.flatMap((value, index) =>
    value === null ? [] : [{ value, at: at - (values.length - 1 - index) * step }],
  );
}

/** The latest rise far above the usual. With `slightCounts`, a smaller one will do. */
export function anomalyOf(
  reading: Reading,
  alertedAt = 0,
  slightCounts = false,
): Anomaly | undefined {
  const { handle, at, data } = reading;
  const { query } = reading.arguments;
  const { signal: kind, usual, unit } = data;
  if (!kind || !usual) return undefined;
  const { level, high } = usual;
  const far = threshold({ kind }, 'rise', level, { low: level, high });
  const runAbove = (limit: number): ReturnType<typeof samplesOf> | undefined => {
    const runs: ReturnType<typeof samplesOf>[] = [[]];
    for (const sample of samplesOf(reading)) {
      if (sample.value > limit) runs.at(-1)?.push(sample);
      else runs.push([]);
    }
    // One high sample is a blip, unless it is the newest.
    return runs.findLast((each) => each.length > 1 || each[0]?.at === at);
  };
  const run =
    runAbove(far) ??
    (slightCounts ? runAbove(Math.max(high, level + (far - level) * SLIGHT)) : undefined) ??
    [];
  const [first, last] = [run[0], run.at(-1)];
  if (!first || !last || last.at < Math.min(alertedAt, at) - STILL_RELEVANT) return undefined;
  const peak = Math.max(...run.map(({ value }) => value));
  const shows = `${query} rose to ${formatValue(peak, unit)}, from a usual ${formatValue(level, unit)}`;
  const halfwayAt = (run.find(({ value }) => value >= (level + peak) / 2) ?? last).at;
  return { handle, query, kind, since: first.at, until: last.at, halfwayAt, shows };
}
