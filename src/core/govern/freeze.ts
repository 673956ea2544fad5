import { Cron } from 'croner';
import { DateTime } from 'luxon';
import { HOUR, type Duration, type Time } from '../base/time.ts';
import type { Period } from '../config/policy.ts';

/** Adds on the wall clock, so that "Friday 17:00 for 63h" ends at 08:00 when the clocks change too. */
function addOnWallClock(start: Date, length: Duration, zone: string): Time {
  const wall = DateTime.fromJSDate(start, { zone }).setZone('utc', { keepLocalTime: true });
  return wall.plus(length).setZone(zone, { keepLocalTime: true }).toMillis();
}

/** A schedule that leaves no gap in this many occurrences is taken to have none. */
const MAX_JOINED = 100;

/** When the freeze lifts, if it is in force. Occurrences that touch are one freeze, which may never lift. */
export function frozenUntil(freeze: Period, now: Time): Time | undefined {
  const { from = '', to = '', cron, for: length = 0, timeZone: zone } = freeze;
  if (cron === undefined) {
    const end = DateTime.fromISO(to, { zone }).toMillis();
    return DateTime.fromISO(from, { zone }).toMillis() <= now && now < end ? end : undefined;
  }
  const schedule = new Cron(cron, { timezone: zone });
  let [until, joined] = [now, 0];
  // A change of the clocks can lengthen an occurrence by up to two hours.
  let start = schedule.nextRun(new Date(now - length - 2 * HOUR));
  for (; start && start.getTime() <= until; start = schedule.nextRun(start)) {
    until = Math.max(until, addOnWallClock(start, length, zone));
    if (until > now && ++joined > MAX_JOINED) return Infinity;
  }
  return until > now ? until : undefined;
}
