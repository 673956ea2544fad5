import type { ToolData } from '../api/v1/observation.ts';
import { MINUTE, type Time } from '../base/time.ts';
import { threshold, type MetricKind } from '../metrics/bounds.ts';
import { mean, median, quantile } from '../metrics/buckets.ts';
import { formatValue } from '../metrics/measure.ts';
import { look, type Scene, type Seen } from './scene.ts';

/** With fewer samples than this, nothing can be said of a signal's spread. */
const ENOUGH_SAMPLES = 8;

/** A rise that had ended this long before the alert is not what it is about. */
const STILL_RELEVANT = 5 * MINUTE;

/** The share of the way to an anomaly from which a rise is slight, and no longer nothing. */
const SLIGHT = 1 / 3;

/** Where a golden signal lay, from samples taken before the trouble. */
export function usualOf(past: (number | null)[]): ToolData<'query'>['usual'] {
  const known = past.filter((value) => value !== null);
  if (known.length === 0) return undefined;
  // Trouble only raises a signal, so of a few samples the lowest is the likeliest to be clean.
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

type Reading = Seen<'query'> & { query: string };

/** The golden signals of these kinds that have both a present and a past. */
export function readingsOf({ observations }: Scene, kinds: readonly MetricKind[]): Reading[] {
  return observations.flatMap((found) => {
    if (found.tool !== 'query' || found.result.status !== 'ok') return [];
    const { data } = found.result;
    const { handle, at, arguments: args } = found;
    return data.signal && data.usual && kinds.includes(data.signal)
      ? [{ handle, at, data, query: args.query ?? '' }]
      : [];
  });
}

function samplesOf({ at, data: { values, step } }: Reading): { at: Time; value: number }[] {
  return values.flatMap((value, index) =>
    value === null ? [] : [{ value, at: at - (values.length - 1 - index) * step }],
  );
}

function anomalyOf(reading: Reading, alertedAt = 0, vouched = false): Anomaly | undefined {
  const { handle, at, query, data } = reading;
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
    (vouched ? runAbove(Math.max(high, level + (far - level) * SLIGHT)) : undefined) ??
    [];
  const [first, last] = [run[0], run.at(-1)];
  if (!first || !last || last.at < Math.min(alertedAt, at) - STILL_RELEVANT) return undefined;
  const peak = Math.max(...run.map(({ value }) => value));
  const shows = `${query} rose to ${formatValue(peak, unit)}, from a usual ${formatValue(level, unit)}`;
  const halfwayAt = (run.find(({ value }) => value >= (level + peak) / 2) ?? last).at;
  return { handle, query, kind, since: first.at, until: last.at, halfwayAt, shows };
}

export function anomaliesOf(scene: Scene, kinds: readonly MetricKind[]): Anomaly[] {
  return readingsOf(scene, kinds).flatMap((reading) => anomalyOf(reading, scene.alertedAt) ?? []);
}

/**
 * The same, for a caller. One that is alerting may show only a slight rise, since a dependency's
 * trouble is thinned out among all its other requests.
 */
export function strainOf(caller: Scene, kinds: readonly MetricKind[]): Anomaly[] {
  const alerting = look(caller, 'alerts') !== undefined;
  return readingsOf(caller, kinds).flatMap(
    (reading) => anomalyOf(reading, caller.alertedAt, alerting) ?? [],
  );
}

function meanDuring(reading: Reading, { since, until }: Anomaly): number | undefined {
  // Two queries are never made at quite the same instant.
  const slack = reading.data.step / 2;
  const during = samplesOf(reading).filter(({ at }) => at > since - slack && at < until + slack);
  return during.length > 0 ? mean(during.map(({ value }) => value)) : undefined;
}

/** How far the same signal of this service rose during an anomaly. What was high already did not rise. */
export function riseDuring(scene: Scene, anomaly: Anomaly): number | undefined {
  const reading = readingsOf(scene, [anomaly.kind]).find(({ query }) => query === anomaly.query);
  const level = reading && meanDuring(reading, anomaly);
  if (!reading || level === undefined) return undefined;
  const earlier = samplesOf(reading).filter(({ at }) => at < anomaly.since - reading.data.step / 2);
  const before = usualOf(earlier.map(({ value }) => value))?.level ?? -Infinity;
  return Math.max(0, level - Math.max(before, reading.data.usual?.level ?? -Infinity));
}

/** The service's rate of requests during an anomaly, if a golden signal measures it. */
export function trafficDuring(scene: Scene, anomaly: Anomaly): number | undefined {
  const [reading] = readingsOf(scene, ['traffic']);
  return reading && meanDuring(reading, anomaly);
}
