import type { Evidence } from '../api/v1/diagnosis.ts';
import { LEAD, type ServiceView } from '../evidence/definition.ts';
import type { LogPace } from '../evidence/log-pace.ts';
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

export function paceIn(view: ServiceView): LogPace {
  return resultOf(view, 'logs')?.data.pace ?? {};
}

export function isAlertOfDelay({ name }: { name: string }): boolean {
  return /latenc|slow|duration/i.test(name);
}

/** The durations in a log have risen when they are this many times as long, and this many milliseconds longer. */
const SLOWER = { times: 3, by: 100 };

function isSlower(before: number, now: number): boolean {
  return now >= Math.max(before * SLOWER.times, before + SLOWER.by);
}

/**
 * How many milliseconds longer its work takes, going by its log. New pods that were slow `fromStart`
 * have no past of their own, but the work took no longer than the caller's that it is part of.
 */
export function slowdownInLog(
  view: ServiceView,
): (Evidence & { by: number; fromStart?: true }) | undefined {
  const { handle = '', at = 0 } = resultOf(view, 'logs') ?? {};
  const { first = 0, now = 0 } = paceIn(view).took ?? {};
  const says = `the durations that ${view.service.name} logs`;
  if (isSlower(first, now))
    return { handle, shows: `${says} rose from ${first} ms to ${now} ms`, by: now - first };

  const isNew = (resultOf(view, 'workload')?.data.firstStart ?? 0) > (view.alertedAt ?? at) - LEAD;
  const caller = (isNew ? view.calledBy() : [])
    .flatMap((each) => paceIn(each).took ?? [])
    .find(
      (took) => isSlower(took.first, Math.min(first, now)) && Math.abs(took.now - now) < now / 2,
    );
  if (!caller) return undefined;
  const shows = `${says} are ${now} ms since its pods started, where its caller's had been ${caller.first} ms`;
  return { handle, shows, by: now - caller.first, fromStart: true };
}

/** Whether anything would show it if the service were slow. */
export function isTimed(view: ServiceView): boolean {
  return paceIn(view).took !== undefined || readingsOf(view, ['latency']).length > 0;
}

/** A log's rate has risen when it is this many times what it was. */
const BUSIER = 1.3;
/** Room above what is being asked of it, so that the queue drains. */
const HEADROOM = 1.5;

/** Evidence that it is given more work than before. `needs` is how many times its pods would do. */
export function moreWork(
  view: ServiceView,
): (Evidence & { by: 'signal' | 'log'; needs: number }) | undefined {
  const [reading] = readingsOf(view, ['traffic']);
  if (reading) {
    const anomaly = anomalyOf(reading, view.alertedAt);
    const [usual, now] = [reading.data.usual?.level, anomaly && meanDuring(reading, anomaly)];
    const needs = usual && now ? now / usual : 0;
    return anomaly && { handle: anomaly.handle, shows: anomaly.shows, by: 'signal', needs };
  }
  const logs = resultOf(view, 'logs');
  const { before, now } = paceIn(view);
  if (!logs || !before || !now) return undefined;
  // One that gets less done is slower, not busier. Where lines are few, they may not be requests.
  const rejectionsCount = before.perSecond >= 1 && now.perSecond >= before.perSecond * 0.95;
  const asked = now.perSecond + (rejectionsCount ? now.rejected : 0);
  if (asked < before.perSecond * BUSIER || asked - before.perSecond < 1) return undefined;
  const shows = `${view.service.name} logs ${Number(asked.toPrecision(2))} lines of work a second, up from ${Number(before.perSecond.toPrecision(2))}`;
  // What it serves while it turns work away is all that it can.
  const needs =
    asked > now.perSecond ? (asked / now.perSecond) * HEADROOM : asked / before.perSecond;
  return { handle: logs.handle, shows, by: 'log', needs };
}
