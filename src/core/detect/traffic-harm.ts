import type { Unit } from '../api/v1/observation.ts';
import { firstBy, sum } from '../base/lists.ts';
import { truncate } from '../base/text.ts';
import { MINUTE, parseDuration, SECOND, type Duration, type Time } from '../base/time.ts';
import { errorsPerMinute, type Baseline } from '../evidence/baseline.ts';
import { comparedWith } from '../evidence/log-past.ts';
import { speaksOfDependency, speaksOfError, type LogGroup } from '../evidence/log-patterns.ts';
import { goesOn, templateMatcher, rateOf, timesOf, type Tally } from '../evidence/log-rates.ts';
import { usualOf } from '../evidence/series.ts';
import { threshold } from '../metrics/bounds.ts';
import { median } from '../metrics/buckets.ts';
import { formatValue } from '../metrics/measure.ts';
import type { SeenSymptom } from './episodes.ts';
import { harm, type Found, type Judging } from './harm.ts';

// Harm that shows in what a service does, while its pods are ready.

/** Limit: New errors are harm once this many lines have come in a row, within three minutes. */
const ENOUGH = 10;
export const LOG_READ: Duration = 3 * MINUTE;

/** New pods show that the errors are over once they would have logged this many. */
const MISSED = 5;

/** Many layouts put a thread or a logger's name before the level. */
const LEVEL =
  /^\W{0,2}[Ww]arn|\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|ERR|SEVERE|CRIT|FATAL)|\b(?:level|lvl|severity)"?[=:] ?"?\w+/;
const MILD = /trace|debug|info|notice|warn/i;
/** Such as `error=null` or `failed=0`, which report that all went well, and `timeout=30s`, which is a setting. */
const EMPTY_FIELD =
  /\b(?:\w+(?:=|": ?)(?:null|nil|<nil>|None|false|0|""|"-")(?![\w.])|timeout(?:=|": ?)"?\d)/gi;

/** Stricter than what a diagnosis counts, since this opens incidents. A program that calls it a warning has got by. */
export function isError({ samples: [first = ''] }: LogGroup): boolean {
  return !MILD.test(LEVEL.exec(first)?.[0] ?? '') && speaksOfError(first.replace(EMPTY_FIELD, ''));
}

/** The lines since the last long pause, if they are still coming. */
function latestRun(tally: Tally): Time[] {
  const times = timesOf(tally);
  const gaps = times.slice(1).map((at, index) => at - (times[index] ?? at));
  const pause = Math.max(10 * SECOND, 10 * median([0, ...gaps.slice(-ENOUGH)]));
  const run = times.slice(gaps.findLastIndex((gap) => gap > pause) + 1);
  const ends = Math.max(...tally.streams.flatMap(({ spans = [] }) => spans.map(({ to }) => to)));
  return goesOn(run.slice(-2 * ENOUGH), ends) ? run : [];
}

function rateNow(tally: Tally): number {
  const [from] = latestRun(tally).slice(-2 * ENOUGH);
  return from === undefined ? 0 : rateOf(tally, from);
}

/**
 * `errors` are from the log of its ready pods, or left out if there was none to read. `calleeRolling`
 * says that something which it calls is replacing pods, which costs a few requests.
 */
export function errorHarm(
  errors: Tally[] | undefined,
  judging: Judging,
  calleeRolling: boolean,
): SeenSymptom[] {
  const { now, baselines, raised, wait, startingAt } = judging;
  const total = sum((errors ?? []).map(rateNow));
  const found = (errors ?? []).flatMap((tally): Found[] => {
    const { template, sample } = tally;
    const run = latestRun(tally).filter((at) => at > startingAt);
    if (
      run.length < ENOUGH ||
      (calleeRolling && speaksOfDependency({ ...tally, pattern: template }))
    )
      return [];
    const value = rateNow(tally);
    const lately = { ...tally, entries: tally.entries.slice(-2 * ENOUGH) };
    const lacked = (baseline: Baseline): boolean => {
      const compare = comparedWith(baseline);
      // A release may put an old error in new words.
      const rose = baseline.log !== undefined && total - errorsPerMinute(baseline.log) >= value / 2;
      return rose && compare(tally)?.usual === false && compare(lately)?.usual === false;
    };
    const before = baselines.findLast(lacked);
    if (!before) return [];
    return [
      {
        summary: `${formatValue(value, 'number')} new errors a minute in each pod, such as: ${truncate(sample, 200)}`,
        changedAt: before.at,
        facts: { value, template },
        after: wait,
        since: run.find((at) => at >= before.at),
      },
    ];
  });
  if (found.length > 0) return [harm('NewErrors', judging, ...found)];

  // By the signal's own facts, since the replica that ends it may have no baseline.
  const { template, value } = raised.find(({ name }) => name === 'NewErrors')?.facts ?? {};
  if (template === undefined) return [];
  const isTooSoon = ((now - startingAt) * Number(value)) / MINUTE < MISSED;
  const lasts =
    !errors ||
    isTooSoon ||
    sum(templateMatcher(errors)(String(template)).map(rateNow)) > Number(value) / 5;
  return lasts ? [harm('NewErrors', judging)] : [];
}

/** A query of errors or latency, before a change and lately. */
export interface GoldenReading {
  name: string;
  kind: 'errors' | 'latency';
  unit: Unit;
  changedAt: Time;
  before: (number | null)[];
  /** How many of `before` came after the change before that one. */
  sinceLast?: number;
  /** Over `goldenWait`. */
  lately: (number | null)[];
}

/** A moment's trouble shows in a rate for as long as the rate's window, so harm must outlast that. */
export function goldenWait(promql: string, wait: Duration): Duration {
  const windows = [...promql.matchAll(/\[(\w+)[:\]]/g)].map(([, text = '']) => parseDuration(text));
  return wait + Math.max(MINUTE, ...windows.map((window) => window ?? 0));
}

/** Far beyond what counts as an anomaly, since a new pod is often slower for a while. */
const BROKEN = { errorRatio: 0.05, latencyTimes: 3 };

function limitOf({ kind, unit }: GoldenReading, before: GoldenReading['before']): number {
  const usual = usualOf(before);
  if (!usual) return Infinity;
  const { level, high } = usual;
  const anomalous = threshold({ kind }, 'rise', level, { low: level, high });
  if (kind === 'latency') return Math.max(anomalous, BROKEN.latencyTimes * level);
  return unit === 'ratio' ? Math.max(anomalous, level + BROKEN.errorRatio) : anomalous;
}

/** An outage that the last change ended is not what is usual, and would hide the next. */
function usualPart(reading: GoldenReading): GoldenReading['before'] {
  const { before, sinceLast = 0 } = reading;
  const after = before.slice(-sinceLast);
  return (before.at(-sinceLast - 1) ?? -Infinity) > limitOf(reading, after) ? after : before;
}

export function goldenHarm(readings: GoldenReading[], judging: Judging): SeenSymptom[] {
  const { facts } = judging.raised.find(({ name }) => name === 'GoldenSignalBroke') ?? {};
  const others = readings.filter(({ name }) => name !== facts?.query);
  const found = others.flatMap((reading): Found[] => {
    const { name, unit, changedAt, lately } = reading;
    const before = usualPart(reading);
    const [limit, value = null] = [limitOf(reading, before), lately.at(-1)];
    const isOver = (each: number | null | undefined): boolean => (each ?? -Infinity) > limit;
    if (value === null || !lately.every(isOver) || isOver(before.at(-1))) return [];
    const was = formatValue(usualOf(before)?.level ?? null, unit);
    const measured = { query: name, value, threshold: Number(limit.toPrecision(4)) };
    const summary = `${name} is ${formatValue(value, unit)}, and was ${was}`;
    return [{ summary, changedAt, facts: measured, after: 0 }];
  });
  // A rate lags, so a change that came just after the first would seem to have broken it too.
  const earliest = firstBy(found, (each) => each.facts?.query);
  if (found.length > 0) return [harm('GoldenSignalBroke', judging, ...earliest)];
  const value = readings.find(({ name }) => name === facts?.query)?.lately.at(-1);
  // With no data, it has not been seen to end.
  const lasts = value !== undefined && (value ?? Infinity) > Number(facts?.threshold);
  return lasts ? [harm('GoldenSignalBroke', judging)] : [];
}
