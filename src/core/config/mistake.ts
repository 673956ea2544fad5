import { distance } from 'fastest-levenshtein';
import type { Keys } from '../base/select.ts';
import { someOf } from '../base/text.ts';

/** A problem inside one document, before its path is turned into a line. */
export interface Mistake {
  path: Keys;
  message: string;
  fix: string;
}

const LONGEST_QUOTE = 80;
const LONGEST_LIST = 15;

export function quote(text: string): string {
  return `"${text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text}"`;
}

export function list(names: readonly string[]): string {
  return someOf(names, LONGEST_LIST);
}

/** The option that `word` is probably a misspelling of. */
export function closest(word: string, options: readonly string[]): string | undefined {
  // Two edits allow for a pair of swapped letters, but would turn any short word into any other.
  let limit = word.length < 4 ? 1 : word.length < 12 ? 2 : 3;
  let best: string | undefined;
  for (const option of options) {
    if (Math.abs(option.length - word.length) > limit || word.length > LONGEST_QUOTE) continue;
    const edits = distance(word.toLowerCase(), option.toLowerCase());
    if (edits <= limit) [best, limit] = [option, edits - 1];
  }
  return best;
}

/** The fix for a word that is not among `options`. `otherwise` is a way to make it one. */
export function suggest(word: string, options: readonly string[], otherwise?: string): string {
  const guess = closest(word, options);
  if (guess !== undefined) return `Did you mean ${quote(guess)}?`;
  if (otherwise === undefined) return `Use one of: ${list(options)}.`;
  return options.length > 0 ? `${otherwise}, or use one of: ${list(options)}.` : `${otherwise}.`;
}
