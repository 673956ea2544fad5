import { z } from 'zod';
import { formatDuration, parseDuration, toInstant, toTime } from '../../base/time.ts';

// Numbers in memory, and text that a person can read in git.

export const Instant = z.codec(z.iso.datetime(), z.number(), { decode: toTime, encode: toInstant });

export const Span = z.codec(z.string(), z.number(), {
  decode: (text) => parseDuration(text) ?? Number.NaN,
  encode: formatDuration,
});

export const Oid = z.string().regex(/^[0-9a-f]{40}$/);
export type Oid = string;

export const Account = z.strictObject({
  /** People are counted by this, since a login can be changed. */
  id: z.string(),
  login: z.string(),
  bot: z.boolean(),
});
export type Account = z.infer<typeof Account>;

/** A value that only a later version knows. It is shown as it is, and nothing is done because of it. */
export type Unknown = string & { readonly unknown: true };

/** A list that a later version may add to. It is given with the meaning of each value known today. */
export function openList<Known extends string>(
  values: Record<Known, string>,
): z.ZodType<Known | Unknown, string> {
  return z.string().meta({ values }) as z.ZodType as z.ZodType<Known | Unknown, string>;
}
