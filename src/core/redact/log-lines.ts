import { readLine } from '../logs/line.ts';
import { REDACTED } from './secret-values.ts';

// What a log needs beyond `redact`, since it is read a line at a time and mined for templates.

const HEADER = /-----BEGIN[A-Z0-9 ]{0,24}PRIVATE KEY/;
const FOOTER = '-----END';
const FULL_LINE = /[A-Za-z\d+/]{40}/;
const LAST_LINE = /^(?:[A-Z]{4,5} )?\s*[A-Za-z\d+/=]+\s*$/;
/** A key's own headers, or another writer's lines, may come between the lines of its body. */
const MAX_GAP = 20;

/**
 * Masks the body of a private key in a log that is read line by line, where no line says what it
 * is. Unlike `redact`, it spares the rest of the log when the footer is missing.
 */
export function privateKeyMasker(): (line: string) => string {
  let linesLeft = 0;
  return (line) => {
    const inKey = linesLeft > 0;
    if (HEADER.test(line) && line.lastIndexOf('-----BEGIN') > line.lastIndexOf(FOOTER)) {
      linesLeft = MAX_GAP;
      return inKey && FULL_LINE.test(line) ? REDACTED : line;
    }
    if (!inKey) return line;
    if (line.includes(FOOTER)) {
      linesLeft = 0;
      return REDACTED;
    }
    const full = FULL_LINE.test(line);
    linesLeft = full ? MAX_GAP : linesLeft - 1;
    return full || LAST_LINE.test(readLine(line).text) ? REDACTED : line;
  };
}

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
