import { z } from 'zod';
import { Instant } from '../api/v1/fields.ts';
import { sum } from '../base/lists.ts';
import { MINUTE, SECOND, type Time } from '../base/time.ts';
import { mean, median } from '../metrics/buckets.ts';
import {
  entriesOf,
  speaksOfError,
  speaksOfOverload,
  type Logged,
  type LogStream,
} from './log-patterns.ts';

const Pace = z.strictObject({
  perSecond: z.number().describe('Lines about ordinary work.'),
  took: z
    .number()
    .optional()
    .describe('The median of the durations in those lines, in milliseconds.'),
});
type Pace = z.infer<typeof Pace>;

/** What a log says in place of golden signals. Rates are of the containers that reach back far enough. */
export const LogPace = z.strictObject({
  before: Pace.optional().describe('Before the incident.'),
  now: Pace.extend({
    rejected: z.number().describe('Lines a second that speak of work turned away.'),
  }).optional(),
  silentSince: Instant.optional().describe('When a container that logged steadily last did so.'),
});
export type LogPace = z.infer<typeof LogPace>;

/** With fewer lines, or over less time, a log has no pace. */
const ENOUGH = { lines: 20, time: 10 * SECOND };
const PRESENT = 2 * MINUTE;
/** How far back from its last line a log is asked how long it usually pauses. */
const HABIT = 10 * MINUTE;
const SLICES = 7;

/** Probes come at the same rate whatever the load, and warnings come with the trouble. */
const NOT_WORK = /^\W{0,2}warn|kube-probe|\/(?:health|ready|live|metrics|ping)/i;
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

function compare(
  stream: LogStream,
  since: Time,
  now: Time,
): Required<Omit<LogPace, 'silentSince'>>[] {
  const entries = entriesOf(stream);
  const work = entries.filter(({ message }) => !speaksOfError(message) && !NOT_WORK.test(message));
  const from = work[0]?.at ?? now;
  const [first, last] = [stream.spans?.[0], stream.spans?.at(-1)];
  // The trouble began some time before its alert.
  const past = { from, to: Math.min(first?.to ?? now, from + ((since - from) * 2) / 3) };
  const lately = Math.max(Math.min(since, now - ENOUGH.time), now - PRESENT);
  const present = { from: Math.max(last?.from ?? 0, lately), to: Math.min(last?.to ?? now, now) };
  const isShort = past.to - from < ENOUGH.time && first?.to !== past.to;
  if (isShort || within(work, past).length < ENOUGH.lines || present.to <= present.from) return [];

  // The median passes over a burst at the start, and the lull before the first request.
  const width = (past.to - from) / SLICES;
  const slices = Array.from({ length: SLICES }, (_, index) =>
    rateOf(work, { from: from + index * width, to: from + (index + 1) * width }),
  );
  if (median(slices) === 0) return [];
  const rejections = entries.filter(({ message }) => speaksOfOverload({ sample: message }));
  return [
    {
      before: { perSecond: median(slices), took: tookOf(within(work, past)) },
      now: {
        perSecond: rateOf(work, present),
        took: tookOf(within(work, present)),
        rejected: rateOf(rejections, present),
      },
    },
  ];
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

function rounded(value: number): number {
  return Number(value.toPrecision(3));
}

function together(paces: Pace[]): Pace {
  const durations = paces.flatMap(({ took }) => took ?? []);
  return {
    perSecond: rounded(sum(paces.map(({ perSecond }) => perSecond))),
    took: durations.length > 0 ? rounded(mean(durations)) : undefined,
  };
}

/** `since` is when the incident began. Nothing, if the logs are too sparse to tell. */
export function paceOf(streams: LogStream[], since: Time, now: Time): LogPace | undefined {
  const running = streams.filter(({ crashed }) => !crashed);
  const compared = running.flatMap((stream) => compare(stream, since, now));
  const silences = running.flatMap((stream) => silentSince(stream, now));
  const silence = silences.length > 0 ? { silentSince: Math.max(...silences) } : undefined;
  if (compared.length === 0) return silence;
  const present = compared.map((each) => each.now);
  return {
    before: together(compared.map(({ before }) => before)),
    now: { ...together(present), rejected: rounded(sum(present.map(({ rejected }) => rejected))) },
    ...silence,
  };
}
