import { maskOwn } from './own-patterns.ts';
import { redact } from './redact.ts';
import type { SecretNames } from './secret-names.ts';

/** Limit: Each piece of outside text in a record is cut to this many characters. */
const MAX_TEXT = 1000;

/**
 * The way in for outside text. It redacts first, because a secret cut in half is no longer
 * recognised. `patterns` are the user's own, from the settings.
 */
export async function redactAndCap<T>(
  outside: T,
  patterns: string[] = [],
  spared: SecretNames = [],
): Promise<{ value: T; cut: boolean }> {
  let cut = false;
  const json = JSON.stringify(
    maskOwn(await redact(outside, spared), patterns),
    (_key, value: unknown) => {
      if (typeof value !== 'string' || value.length <= MAX_TEXT) return value;
      cut = true;
      return `${value.slice(0, MAX_TEXT).replace(/[\ud800-\udbff]$/, '')}…`;
    },
  );
  return { value: JSON.parse(json) as T, cut };
}
