import { DateTime } from 'luxon';
import type { Time } from './time.ts';

/** Milliseconds in each unit that Unix time comes in. Between 1973 and 2286 their ranges don't overlap. */
const UNITS = [1e3, 1, 1e-3, 1e-6];

/** `20260108`, and then as many as it has of the hour, minute, second and millisecond. */
const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)(?:(\d\d)(?:(\d\d)(?:(\d\d)(?:\.?(\d{3})\d*)?)?)?)?$/;

function asCalendar(text: string): Time | undefined {
  const [year, month, day, hour, minute, second, millisecond] =
    COMPACT.exec(text)
      ?.slice(1)
      .map((part: string | undefined) => Number(part ?? 0)) ?? [];
  if (year === undefined) return undefined;
  const fields = { year, month, day, hour, minute, second, millisecond };
  const date = DateTime.fromObject(fields, { zone: 'utc' });
  return date.isValid ? date.toMillis() : undefined;
}

function asUnix(text: string): Time | undefined {
  const time = UNITS.map((unit) => Number(text) * unit).find((at) => at >= 1e11 && at < 1e13);
  return time === undefined ? undefined : Math.round(time);
}

/**
 * Reads a time that is written as a number: a UTC date with no separators, or Unix time in any usual
 * unit. `2026010804` could be either, so the reading that is closer to `near` is taken.
 */
export function readDigitTime(text: string, near: Time): Time | undefined {
  return [asCalendar(text), asUnix(text)]
    .filter((time) => time !== undefined)
    .sort((a, b) => Math.abs(a - near) - Math.abs(b - near))[0];
}
