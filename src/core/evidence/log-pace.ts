import { z } from 'zod';
import { Instant } from '../api/v1/fields.ts';
import { sum } from '../base/lists.ts';
import { MINUTE, SECOND, type Time } from '../base/time.ts';
import { mean, median } from '../metrics/buckets.ts';
import {
  entriesOf,
  speaksOfOverload,
  speaksOfWork,
  type Logged,
  type LogStream,
} from './log-patterns.ts';

const perSecond = z.number().describe('Lines about ordinary work.');

/** What a log says in place of golden signals. Rates are of the containers that reach back far enough. */
export const LogPace = z.strictObject({
  before: z.strictObject({ perSecond }).optional().describe('Before the incident.'),
  now: z
    .strictObject({
      perSecond,
      rejected: z.number().describe('Lines a second that speak of work turned away.'),
    })
    .optional(),
  took: z
    .strictObject({ first: z.number(), now: z.number() })
    .optional()
    .describe('The median duration in its earliest lines and in its latest, in milliseconds.'),
  silentSince: Instant.optional().describe('When a container that logged steadily last did so.'),
});
export type LogPace = z.infer<typeof LogPace>;

/** With fewer lines, or over less time, a log has no pace. */
const ENOUGH = { lines: 20, time: 10 * SECOND };
const PRESENT = 2 * MINUTE;
/** How far back from its last line a log is asked how long it usually pauses. */
const HABIT = 10 * MINUTE;
const SLICES = 7;
/** The earliest lines are a quarter of them all, within these bounds. */
const EARLIEST = { least: 4, most: 100 };

const DURATION =
  /(?<![\w.])(\d+(?:\.\d+)?) ?(ms|s)\b|(?:duration|latency|elapsed|time)_?ms"?[:=] ?"?(\d+(?:\.\d+)?)/i;

interface Span {
  from: Time;
  to: Time;
}

function within(entries: Logged[], { from, to }: Span): Logged[] {
  return entries.filter(({ at }) => at >= from && at < to);
}

function rateOf(entries: Logged[], span: Span): number {
  return (within(entries, span).length * SECOND) / (span.to - span.from);
}

function tookOf(entries: Logged[]): number | undefined {
  const durations = entries.flatMap(({ lines }) => {
    const [found, amount, unit, milliseconds] = DURATION.exec(lines[0]?.text ?? '') ?? [];
    return found ? Number(amount ?? milliseconds) * (unit?.toLowerCase() === 's' ? SECOND : 1) : [];
  });
  return durations.length * 2 > entries.length ? median(durations) : undefined;
}

/** One container's run, with the stretches of it that are compared. */
interface Run {
  entries: Logged[];
  work: Logged[];
  past: Span | undefined;
  present: Span;
}

function runOf(stream: LogStream, since: Time, now: Time): Run {
  const entries = entriesOf(stream);
  const work = entries.filter(({ message }) => speaksOfWork(message));
  const from = work[0]?.at ?? now;
  const [first, last] = [stream.spans?.[0], stream.spans?.at(-1)];
  // The trouble began some time before its alert.
  const past = { from, to: Math.min(first?.to ?? now, from + ((since - from) * 2) / 3) };
  const lately = Math.max(Math.min(since, now - ENOUGH.time), now - PRESENT);
  const present = { from: Math.max(last?.from ?? 0, lately), to: Math.min(last?.to ?? now, now) };
  const isLong = past.to - from >= ENOUGH.time || first?.to === past.to;
  const isEnough = isLong && within(work, past).length >= ENOUGH.lines;
  return { entries, work, past: isEnough ? past : undefined, present };
}

function ratesOf({
  entries,
  work,
  past,
  present,
}: Run): Record<'before' | 'now' | 'rejected', number>[] {
  if (!past || present.to <= present.from) return [];
  // The median passes over a burst at the start, and the lull before the first request.
  const width = (past.to - past.from) / SLICES;
  const slices = Array.from({ length: SLICES }, (_, index) => past.from + index * width);
  const before = median(slices.map((from) => rateOf(work, { from, to: from + width })));
  const rejections = entries.filter(({ message }) => speaksOfOverload({ sample: message }));
  return before > 0
    ? [{ before, now: rateOf(work, present), rejected: rateOf(rejections, present) }]
    : [];
}

function durationsOf({ work, present }: Run): Record<'first' | 'now', number>[] {
  const earliest = Math.min(EARLIEST.most, Math.floor(work.length / 4));
  const [first, now] = [tookOf(work.slice(0, earliest)), tookOf(within(work, present))];
  return earliest < EARLIEST.least || first === undefined || now === undefined
    ? []
    : [{ first, now }];
}

function silentSince({ lines, spans = [] }: LogStream, now: Time): Time[] {
  const last = lines.at(-1)?.at ?? now;
  const from = Math.max(last - HABIT, spans.at(-1)?.from ?? 0);
  // A log that was too long to read whole is busy, and its last line may lie in the part not read.
  const isBusy = spans.length > 1;
  if (isBusy && last < from) return now - from >= MINUTE ? [from] : [];
  const times = lines.map(({ at }) => at).filter((at) => at >= from);
  const pauses = times.slice(1).map((at, index) => at - (times[index] ?? at));
  // The longest may be the wait for the first request.
  const [longest = 0, usual = 0] = pauses.sort((a, b) => b - a);
  const wasSteady = sum(pauses) - longest >= ENOUGH.time || isBusy;
  const isSilent = now - last >= Math.max(ENOUGH.time, 3 * usual);
  return times.length >= ENOUGH.lines && wasSteady && isSilent ? [last] : [];
}

function across<Key extends string>(
  runs: Record<Key, number>[],
  key: Key,
  combine: (values: number[]) => number,
): number {
  return Number(combine(runs.map((run) => run[key])).toPrecision(3));
}

/** `since` is when the incident began. Nothing, if the logs are too sparse to tell. */
export function paceOf(streams: LogStream[], since: Time, now: Time): LogPace | undefined {
  const running = streams.filter(({ crashed }) => !crashed);
  const runs = running.map((stream) => runOf(stream, since, now));
  const [rates, durations] = [runs.flatMap(ratesOf), runs.flatMap(durationsOf)];
  const silences = running.flatMap((stream) => silentSince(stream, now));
  const pace = {
    ...(rates.length > 0 && {
      before: { perSecond: across(rates, 'before', sum) },
      now: { perSecond: across(rates, 'now', sum), rejected: across(rates, 'rejected', sum) },
    }),
    ...(durations.length > 0 && {
      took: { first: across(durations, 'first', mean), now: across(durations, 'now', mean) },
    }),
    ...(silences.length > 0 && { silentSince: Math.max(...silences) }),
  };
  return Object.keys(pace).length > 0 ? pace : undefined;
}
