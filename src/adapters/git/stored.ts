import { createHash } from 'node:crypto';
import { constants, inflateSync } from 'node:zlib';
import { messageOf } from '../../core/base/errors.ts';
import { TooLarge } from '../../ports/repository.ts';

// What loose objects and packs have in common.

export interface StoredObject {
  type: string;
  content: Buffer;
}

/** No object is read past this, whatever it is for. GitHub takes none over 100 MiB. */
export const MAX_OBJECT_BYTES = 100 * 1024 * 1024;

/** A file of a repository that does not hold what it should. */
export class DamagedFile extends Error {
  readonly path: string;

  constructor(path: string, problem: string, cause?: unknown) {
    super(`${path} ${problem}`, { cause });
    this.path = path;
  }
}

/** Blames `path` for a failure to read it, unless the file may well be sound. */
export function blaming(path: string, error: unknown): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  const isTheSystem = syscall !== undefined && code !== 'EIO' && code !== 'EISDIR';
  if (isTheSystem || error instanceof TooLarge || error instanceof DamagedFile) return error;
  return new DamagedFile(path, `is damaged (${messageOf(error)})`, error);
}

export function headerOf({ type, content }: StoredObject): Buffer {
  return Buffer.from(`${type} ${content.length}\0`);
}

export function verified(oid: string, object: StoredObject): StoredObject {
  if (createHash('sha1').update(headerOf(object)).update(object.content).digest('hex') === oid)
    return object;
  throw new Error(`what it holds is not object ${oid}`);
}

/** Deflate never grows data by more than an eighth. */
export function deflatedAtMost(bytes: number): number {
  return bytes + Math.floor(bytes / 8) + 128;
}

/** Enough to show that there is more than `maxBytes`, since zlib checks only after each whole chunk. */
export function deflatedPast(maxBytes: number): number {
  return deflatedAtMost(maxBytes + 2 * constants.Z_DEFAULT_CHUNK);
}

/** Stops as soon as there is too much, since a few kilobytes can inflate to gigabytes. */
export function inflated(data: Buffer, maxBytes: number): Buffer | undefined {
  try {
    return inflateSync(data, { maxOutputLength: Math.max(maxBytes, 1) });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw error;
  }
}
