// How git frames what it sends, as gitprotocol-common(5) gives it.

export const FLUSH = '0000';

/** The first byte of a packet, where several streams share one answer. */
export const BAND = { data: 1, messages: 2 };

/** What an error begins with: as a line, and on its own band. */
const FAILURES = ['ERR ', '\x03'];

/** Each packet begins with four digits that give its length. */
export function packet(line: string): string {
  return `${(Buffer.byteLength(line) + 5).toString(16).padStart(4, '0')}${line}\n`;
}

function cutOff(): Error {
  return new Error(
    "The forge's answer was cut off, or is not version 2 of git's protocol. A proxy must pass the Git-Protocol header on.",
  );
}

/** An answer that stops before its flush is an error, since it would read as "no such ref". */
export async function* packetsIn(
  answer: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of answer) {
    // What follows the flush is read too, so that the connection can be used again.
    if (rest.toString('latin1', 0, 4) === FLUSH) continue;
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= 4) {
      const digits = rest.toString('latin1', 0, 4);
      if (digits === FLUSH) break;
      const end = /^[\da-f]{4}$/.test(digits) ? Number.parseInt(digits, 16) : 0;
      if (end < 4) throw cutOff();
      if (end > rest.length) break;
      const content = rest.subarray(4, end);
      const failure = FAILURES.find((mark) => content.toString('latin1', 0, mark.length) === mark);
      if (failure)
        throw new Error(`The forge said: ${content.toString('utf8', failure.length, 200).trim()}`);
      yield content;
      rest = rest.subarray(end);
    }
  }
  if (rest.toString('latin1', 0, 4) !== FLUSH) throw cutOff();
}
