import type { ServiceView } from '../evidence/definition.ts';
import { resultsOf } from '../evidence/results.ts';
import {
  anomalyOf,
  goldenSignals,
  samplesOf,
  usualOf,
  type Anomaly,
  type Reading,
} from '../evidence/series.ts';
import type { MetricKind } from '../metrics/bounds.ts';
import { mean } from '../metrics/buckets.ts';
import { resultOf } from './investigation.ts';

/** The golden signals that a dependency passes on to its callers. */
export const PASSED_ON = ['errors', 'latency'] as const;

export function readingsOf({ observations }: ServiceView, kinds: readonly MetricKind[]): Reading[] {
  return goldenSignals(resultsOf(observations, 'query'), kinds);
}

export function anomaliesOf(view: ServiceView, kinds: readonly MetricKind[]): Anomaly[] {
  return readingsOf(view, kinds).flatMap((reading) => anomalyOf(reading, view.alertedAt) ?? []);
}

/**
 * The same, for a caller. One that is alerting may show only a slight rise, since a dependency's
 * failures are thinned out among all its other requests.
 */
export function callerAnomaliesOf(caller: ServiceView, kinds: readonly MetricKind[]): Anomaly[] {
  const alerting = resultOf(caller, 'alerts') !== undefined;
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
export function riseDuring(view: ServiceView, anomaly: Anomaly): number | undefined {
  const readings = readingsOf(view, [anomaly.kind]);
  const reading = readings.find((each) => each.arguments.query === anomaly.query);
  const level = reading && meanDuring(reading, anomaly);
  if (!reading || level === undefined) return undefined;
  const earlier = samplesOf(reading).filter(({ at }) => at < anomaly.since - reading.data.step / 2);
  const before = usualOf(earlier.map(({ value }) => value))?.level ?? -Infinity;
  return Math.max(0, level - Math.max(before, reading.data.usual?.level ?? -Infinity));
}

/** The service's rate of requests during an anomaly, if a golden signal measures it. */
export function trafficDuring(view: ServiceView, anomaly: Anomaly): number | undefined {
  const [reading] = readingsOf(view, ['traffic']);
  return reading && meanDuring(reading, anomaly);
}
