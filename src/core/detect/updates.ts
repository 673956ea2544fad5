import type { Signal } from '../api/v1/incident.ts';
import { MINUTE, type Time } from '../base/time.ts';
import type { KnownSignal } from '../incident/signals.ts';
import { bare, type Report } from './intake.ts';

// What a report adds to what is known. Filing the same report again adds nothing.

/** An earlier episode's "firing" that comes this soon after a later one's end has only been overtaken. */
const REDELIVERY = 2 * MINUTE;

/** What tells one episode of an alert from the next. */
function statedStart(signal: Signal): Time {
  return signal.statedStart ?? signal.startedAt;
}

function startingAt(startedAt: Time, signal: Signal, stated: Time | undefined): Signal {
  const moved: Signal = { ...signal, startedAt, statedStart: stated };
  if (stated === undefined || stated === startedAt) delete moved.statedStart;
  if (moved.endedAt !== undefined) moved.endedAt = Math.max(moved.endedAt, startedAt);
  return moved;
}

/** Nothing begins or ends later than it is heard of, whatever its sender's clock or time zone says. */
function asHeard({ signal, receivedAt, undated }: Report): Signal {
  const { startedAt, endedAt } = signal;
  const ended =
    endedAt === undefined
      ? signal
      : { ...signal, endedAt: Math.min(endedAt, receivedAt), endHeardAt: receivedAt };
  return startedAt > receivedAt
    ? startingAt(receivedAt, ended, undated ? undefined : statedStart(signal))
    : ended;
}

/**
 * What was heard in the future, as before a clock was set back, is taken as heard before the report.
 * Otherwise every word on that alert would look overtaken until the clock had caught up.
 */
export function heardBefore(
  known: KnownSignal | undefined,
  { receivedAt }: Report,
  now: Time,
): KnownSignal | undefined {
  if (!known || Math.max(known.startedAt, known.endHeardAt ?? 0) <= now + MINUTE / 2) return known;
  const at = receivedAt - REDELIVERY - 1;
  const ended = known.endedAt === undefined ? {} : { endedAt: at, endHeardAt: at };
  const start = Math.min(known.startedAt, at);
  return { ...startingAt(start, bare({ ...known, ...ended }), statedStart(known)), recordedAt: at };
}

/** The signal to record for a report, or nothing if it repeats what is known or is older. */
export function updateIn(report: Report, known: KnownSignal | undefined): Signal | undefined {
  const { receivedAt, current = false, undated = false } = report;
  const signal = asHeard(report);
  const { startedAt, endedAt } = signal;
  if (!known) return endedAt === undefined || !undated ? signal : undefined;

  const stated = undated ? undefined : statedStart(signal);
  const isSame = stated === undefined || stated === statedStart(known);
  // A sender whose clock has been put back states an earlier start for a later episode.
  if (!isSame && (stated > statedStart(known) || startedAt > (known.endedAt ?? Infinity)))
    return startingAt(Math.max(startedAt, known.startedAt), signal, stated);

  if (known.endedAt === undefined) {
    const ends =
      endedAt !== undefined &&
      (endedAt >= known.startedAt || (isSame && receivedAt >= known.startedAt));
    return ends ? startingAt(known.startedAt, signal, known.statedStart) : undefined;
  }
  // Alertmanager resolves what Prometheus stops sending, and Prometheus resumes with the old start.
  // A sender tells of an episode in order, so the word that came last is believed.
  const after = (known.endHeardAt ?? known.recordedAt) + (isSame || current ? 0 : REDELIVERY);
  return endedAt === undefined && receivedAt > after
    ? startingAt(receivedAt, signal, stated)
    : undefined;
}

/** The same, for a signal that no open incident holds. `known` is from one that is closed. */
export function updateAfterClose(
  report: Report,
  known: KnownSignal | undefined,
): Signal | undefined {
  const { signal, receivedAt, undated } = report;
  if (undated) {
    const fresh =
      signal.endedAt === undefined && receivedAt > (known?.endHeardAt ?? known?.recordedAt ?? 0);
    return fresh ? asHeard(report) : undefined;
  }
  // The end of an alert whose incident a person has already closed is no reason to open another.
  const update = updateIn(report, known);
  return update?.startedAt === known?.startedAt ? undefined : update;
}
