import { createReadStream } from 'node:fs';
import { messageOf, UserError } from '../../core/base/errors.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** The bytes of a file, or of standard input for `-`. */
export async function* readChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>;
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new UserError(`Cannot read ${path}: ${cause}.`);
  }
}

/** By how each begins, with the program that unpacks it. */
const PACKED = [
  { start: '1f8b', tool: 'gunzip -c' },
  { start: '28b52ffd', tool: 'zstd -dc' },
  { start: '425a68', tool: 'bunzip2 -c' },
  { start: 'fd377a58', tool: 'xz -dc' },
];

/** No text has these, whatever its encoding, but for UTF-16. Bells, tabs and colours are left out. */
export const CONTROL = /[\0-\cF\cN-\cZ]/g;

/** Refuses a file by its first bytes, so that none of them is ever printed. */
export function refuseBinary(path: string, head: Buffer): void {
  const name = path === '-' ? 'The input' : path;
  const first = head.toString('hex', 0, 4);
  const packed = PACKED.find(({ start }) => first.startsWith(start));
  if (packed)
    throw new UserError(
      `${name} is compressed. Unpack it with ${packed.tool}, and give - to read from the pipe.`,
    );
  if (first === '504b0304')
    throw new UserError(`${name} is a zip file or a workbook. Unpack it, or save it as text.`);
  const sample = head.toString('latin1', 0, 4096);
  if (
    sample.slice(0, 16).includes('\0') ||
    (sample.match(CONTROL)?.length ?? 0) > sample.length / 25
  )
    throw new UserError(`${name} is not UTF-8 text. Unpack it, or save it as UTF-8.`);
}
