import { MAX_RECORD_LENGTH } from '../../core/api/v1/codec.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { TooLarge, type GitObjects } from '../../ports/repository.ts';

/** UTF-8 takes no more than this for one of a string's characters. */
const BYTES_PER_CHARACTER = 3;

/**
 * A file for a parser that refuses more than `limit` characters. One that is sure to be refused is
 * not read: blanks just past the limit stand for it, so that the parser says why in its own words.
 */
export function readWithin(git: GitObjects, oid: Oid, limit: number): Promise<string> {
  return git.readBlob(oid, limit * BYTES_PER_CHARACTER).catch((error: unknown) => {
    if (error instanceof TooLarge) return ' '.repeat(limit + 1);
    throw error;
  });
}

export function readRecordText(git: GitObjects, oid: Oid): Promise<string> {
  return readWithin(git, oid, MAX_RECORD_LENGTH);
}
