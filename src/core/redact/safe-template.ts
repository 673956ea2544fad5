import { REDACTED } from './secret-patterns.ts';

const WORD = /[\p{L}\p{N}]+/gu;
/** Not even how many words a secret has is shown. */
const MASKS = /\[redacted\](?:[ ,;.-]{1,3}\[redacted\])+/g;
/** A line of a key's or a certificate's body, which nothing on that line marks as one. */
export const ENCODED = /^\s*[A-Za-z\d+/=]{40,}\s*$/;

/**
 * Mining can drop what marks a word as a secret, such as the name before it. So a template keeps
 * only the words that redaction has left in a line that it was made from.
 */
export function safeTemplate(template: string, redactedSample: string): string {
  if (ENCODED.test(redactedSample)) return REDACTED;
  const left = new Set(redactedSample.match(WORD));
  return template
    .replace(WORD, (word) => (left.has(word) ? word : REDACTED))
    .replace(MASKS, REDACTED);
}
