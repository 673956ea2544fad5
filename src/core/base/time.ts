/** Milliseconds since the Unix epoch. Records hold instants as ISO 8601 text instead. */
export type Time = number;

/** Milliseconds. */
export type Duration = number;

export const SECOND: Duration = 1000;
export const MINUTE: Duration = 60 * SECOND;
export const HOUR: Duration = 60 * MINUTE;
export const DAY: Duration = 24 * HOUR;

const UNITS = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND });

/** Reads `90s`, `5m` or `1h30m`. A bare number has no unit, so it is not a duration. */
export function parseDuration(text: string): Duration | undefined {
  const match = /^(?=\d)(?:(\d{1,5})d)? ?(?:(\d{1,5})h)? ?(?:(\d{1,5})m)? ?(?:(\d{1,9})s)?$/.exec(
    text,
  );
  if (!match) return undefined;
  return UNITS.reduce((sum, [, size], index) => sum + Number(match[index + 1] ?? 0) * size, 0);
}

export function formatDuration(duration: Duration): string {
  let rest = Math.round(duration / SECOND) * SECOND;
  let text = '';
  for (const [unit, size] of UNITS) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}

export function toInstant(time: Time): string {
  return new Date(time).toISOString();
}

export function toTime(instant: string): Time {
  return Date.parse(instant);
}

/** For people: `2026-12-31 03:07 UTC`. */
export function formatTime(time: Time): string {
  return `${toInstant(time).slice(0, 16).replace('T', ' ')} UTC`;
}

/** How far apart two times are on a 24-hour clock. */
export function timeOfDayApart(a: Time, b: Time): Duration {
  const apart = Math.abs(a - b) % DAY;
  return Math.min(apart, DAY - apart);
}
