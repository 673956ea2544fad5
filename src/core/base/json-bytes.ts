import { TooLarge } from './errors.ts';

// What must be known of outside JSON before it is parsed. None of this checks that it is valid.

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('"\\,[]{}');
const IN_NUMBER = new Set(Buffer.from('0123456789+-.eE'));

/** A double holds any number of up to this many digits. */
const EXACT_DIGITS = 15;

/** Where the string that opens at `start` closes. */
function endOfString(json: Buffer, start: number): number {
  let at = start + 1;
  while (at < json.length && json[at] !== QUOTE) at += json[at] === BACKSLASH ? 2 : 1;
  return at;
}

/**
 * Parsing takes time and memory for each value, at any depth, and `{},` is one in three bytes. So a
 * limit on bytes alone bounds neither.
 */
export function limitValues(json: Buffer, most: number): void {
  if (json.length <= most) return;
  for (let at = 0, values = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) at = endOfString(json, at);
    else if ((byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) && ++values > most)
      throw new TooLarge(`The JSON holds more than ${most.toLocaleString('en')} values.`);
  }
}

/** Puts quotes around each number that parsing would round, such as a 64-bit id. */
export function withExactNumbers(json: Buffer): Buffer {
  const [parts, quote] = [[] as Buffer[], Buffer.from('"')];
  let copied = 0;
  for (let at = 0; at < json.length; at++) {
    if (json[at] === QUOTE) at = endOfString(json, at);
    const start = at;
    while (IN_NUMBER.has(json[at] ?? 0)) at++;
    if (at - start <= EXACT_DIGITS) continue;
    const text = json.toString('latin1', start, at);
    if (Number.isNaN(Number(text)) || String(Number(text)) === text) continue;
    parts.push(json.subarray(copied, start), quote, json.subarray(start, at), quote);
    copied = at;
  }
  return copied === 0 ? json : Buffer.concat([...parts, json.subarray(copied)]);
}

/** The text of each item of a list, so that a long one is never in memory whole. */
export function* itemsOf(list: Buffer): Generator<string> {
  for (let at = 0, start = 1, depth = 0; at < list.length; at++) {
    const byte = list[at];
    if (byte === QUOTE) at = endOfString(list, at);
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
    if ((depth === 0 || (depth === 1 && byte === COMMA)) && at > start) {
      yield list.toString('utf8', start, at);
      start = at + 1;
    }
  }
}
