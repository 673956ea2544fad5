import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { TooLarge } from '../../ports/repository.ts';
import { Packs } from './packs.ts';
import {
  blaming,
  DamagedFile,
  deflatedPast,
  inflated,
  MAX_OBJECT_BYTES,
  verified,
  type StoredObject,
} from './stored.ts';

/** Room for the type and the size that come before a loose object's content. */
const HEADER_BYTES = 32;

async function startOf(path: string, maxBytes: number): Promise<Buffer> {
  const file = await open(path);
  try {
    const buffer = Buffer.allocUnsafe(Math.min((await file.stat()).size, maxBytes));
    return buffer.subarray(0, (await file.read(buffer, 0, buffer.length, 0)).bytesRead);
  } finally {
    await file.close();
  }
}

async function readLoose(path: string, oid: string, maxBytes: number): Promise<StoredObject> {
  const data = await startOf(path, deflatedPast(maxBytes + HEADER_BYTES));
  if (data.length === 0) throw new DamagedFile(path, 'is empty');
  const whole = inflated(data, maxBytes + HEADER_BYTES);
  const content = whole?.subarray(whole.indexOf(0) + 1);
  if (!whole || !content || content.length > maxBytes) throw new TooLarge(oid, maxBytes);
  return verified(oid, { type: whole.toString('latin1', 0, whole.indexOf(' ')), content });
}

/** The files that hold a repository's objects. Whatever is read is checked against its hash. */
export class ObjectFiles {
  readonly #gitdir: string;
  readonly #packs: Packs;

  constructor(gitdir: string) {
    this.#gitdir = gitdir;
    this.#packs = new Packs(gitdir);
  }

  /** Any sound copy will do. Loose first, since `git repack` removes one only once it is in a pack. */
  async read(oid: string, maxBytes = MAX_OBJECT_BYTES): Promise<StoredObject | undefined> {
    const path = this.#loosePath(oid);
    try {
      return await readLoose(path, oid, maxBytes);
    } catch (error) {
      if (error instanceof TooLarge) throw error;
      const packed = this.#packs.read(oid, maxBytes);
      if (packed || (error as NodeJS.ErrnoException).code === 'ENOENT') return packed;
      throw blaming(path, error);
    }
  }

  /** Whether no file on disk holds it at this moment. A damaged one counts as holding it. */
  async lacks(oid: string): Promise<boolean> {
    this.#packs.refresh();
    return this.read(oid).then(
      (object) => object === undefined,
      () => false,
    );
  }

  /** The likeliest reason why an object that should be here is not. This reads every index whole. */
  whyMissing(oid: string): DamagedFile {
    return (
      this.#packs.unusable() ??
      new DamagedFile(this.#loosePath(oid), 'is missing, and no pack holds that object')
    );
  }

  #loosePath(oid: string): string {
    return join(this.#gitdir, 'objects', oid.slice(0, 2), oid.slice(2));
  }
}
