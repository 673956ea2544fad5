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
  id: z.string().describe('People are counted by this, since a login can be changed.'),
  login: z.string(),
  bot: z.boolean(),
});
export type Account = z.infer<typeof Account>;

/** What a later version's kind of event or command is read as. It is never written. */
export const UNKNOWN = 'unknown';

/** A value that only a later version knows. It is shown as it is, and nothing is done because of it. */
export type Unknown = string & { readonly unknown: true };

/** One plain word, which is safe to show anywhere. */
export const Word = z.string().regex(/^[A-Za-z][A-Za-z0-9-]{0,62}$/);

/** A list that a later version may add to, given with the meaning of each value known today. */
export function openList<Known extends string>(
  values: Record<Known, string>,
): z.ZodType<Known | Unknown, string> & { known: Known[] } {
  const word = Word.meta({ values }) as z.ZodType as z.ZodType<Known | Unknown, string>;
  return Object.assign(word, { known: Object.keys(values) as Known[] });
}

/** The words for a value of an open list, or else the value itself. */
export function wordsFor<Value extends string>(
  value: Value,
  words: Record<Exclude<Value, Unknown>, string>,
): string {
  return Object.hasOwn(words, value) ? words[value as Exclude<Value, Unknown>] : value;
}
