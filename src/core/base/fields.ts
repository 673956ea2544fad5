import { z } from 'zod';
import { DAY, formatDuration, parseDuration, type Duration } from './time.ts';

const DURATION_FORM = 'write a duration with its unit, such as 30s, 5m or 1h30m';

export function duration(
  min: Duration = 0,
  max: Duration = 366 * DAY,
): z.ZodType<Duration, string> {
  const range = `duration from ${formatDuration(min)} to ${formatDuration(max)}`;
  return z
    .string(DURATION_FORM)
    .meta({ title: range })
    .transform((text, context) => {
      const value = parseDuration(text);
      if (value !== undefined && value >= min && value <= max) return value;
      context.addIssue(value === undefined ? DURATION_FORM : `use a ${range}`);
      return Number.NaN;
    });
}
