import { DAY, HOUR, MINUTE, timeOfDayApart, type Duration, type Time } from '../base/time.ts';
import type { Direction, MetricKind } from './bounds.ts';

/** Long enough to have seen a weekly job twice. */
const MEMORY: Duration = 15 * DAY;
const MAX_PRECEDENTS = 64;
const BURST: Duration = 30 * MINUTE;
/** How much larger and longer than its precedents an excursion may be. */
const SLACK = 1.25;

/** A spell outside the bounds. */
export interface Excursion {
  direction: Direction;
  startedAt: Time;
  /** Observed time, up to the last sample that was out. */
  lasted: Duration;
  /** The furthest that it got from the expected value. */
  size: number;
  /** It came at a time of day that had not been seen, so it may simply be what happens then. */
  unfamiliar: boolean;
}

export function remember(precedents: Excursion[], excursion: Excursion): Excursion[] {
  return [...precedents, excursion]
    .filter(({ startedAt }) => excursion.startedAt - startedAt < MEMORY)
    .slice(-MAX_PRECEDENTS);
}

/**
 * How long to wait before raising, given the excursions that have passed before. A habit only ever
 * delays a finding: one that outgrows or outlasts its precedents is raised.
 */
export function patience(precedents: Excursion[], now: Excursion, kind: MetricKind): Duration {
  // Errors that come every day are still errors.
  if (kind === 'errors') return 0;
  const alike = precedents.filter(
    ({ direction, size, startedAt }) =>
      direction === now.direction && SLACK * size >= now.size && now.startedAt - startedAt < MEMORY,
  );
  const daily = alike.filter(
    ({ startedAt }) =>
      now.startedAt - startedAt > DAY / 2 && timeOfDayApart(startedAt, now.startedAt) <= HOUR,
  );
  const longest = (some: Excursion[]): Duration => Math.max(...some.map(({ lasted }) => lasted));
  if (daily.length >= 2 || daily.some(({ unfamiliar }) => unfamiliar))
    return SLACK * longest(daily);
  // Load comes in bursts. Outages that keep coming back at any hour are still outages.
  return now.direction === 'rise' && alike.length >= 2
    ? Math.min(BURST, SLACK * longest(alike))
    : 0;
}
