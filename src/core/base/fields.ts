import { z } from 'zod';
import { DAY, formatDuration, parseDuration, type Duration } from './time.ts';

/** Names end up in paths, branch names and queries, so they keep to what is safe in all three. */
export const Name = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/, 'use lower-case letters, digits and hyphens');

/** As wide as a Backstage entity's name or a workload's. */
export const ServiceName = z
  .string()
  .max(253)
  .regex(
    /^[A-Za-z0-9]+([._-]+[A-Za-z0-9]+)*$/,
    'use letters and digits, joined by "-", "_" or "."',
  );

export const Tenant = z
  .string()
  .regex(/^[\w!.*'()|-]+$/, 'write the tenant as X-Scope-OrgID takes it');

export const Description = z.string().trim().min(1).max(500);

/** A Kubernetes name. It is safe inside a path, a URL or a quoted PromQL label. */
export const ObjectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/);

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
