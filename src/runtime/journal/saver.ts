import { mutex } from '../../core/base/mutex.ts';
import { DAY, type Time } from '../../core/base/time.ts';
import type { JournalFile } from '../../ports/journal.ts';
import type { Update } from './contents.ts';
import { toLine } from './packed.ts';

/** The file is written afresh once it has grown by its own size and this much more. */
const SLACK = 4 * 1024 * 1024;

/** Keeps the file in step with the contents. While the disk fails, the journal goes on in memory. */
export class Saver {
  readonly #file: JournalFile;
  readonly #everything: () => Update[];
  readonly #inTurn = mutex();
  /** Left out while the file must be written afresh, as after a start or a write that failed. */
  #pending?: Update[];
  #room = 0;
  #begunAt: Time = 0;

  constructor(file: JournalFile, everything: () => Update[]) {
    this.#everything = everything;
    this.#file = file;
  }

  add(update: Update): void {
    this.#pending?.push(update);
  }

  startAfresh(): void {
    this.#pending = undefined;
  }

  save(now: Time): Promise<void> {
    return this.#inTurn(async () => {
      // Each day too, so that what has expired leaves the disk.
      const added = this.#room > 0 && now < this.#begunAt + DAY ? this.#pending : undefined;
      this.#pending = [];
      if (!added) [this.#room, this.#begunAt] = [SLACK, now];
      try {
        if (added) await this.#file.append(this.#lines(added, -1));
        else await this.#file.replace(this.#lines(this.#everything(), 1));
      } catch (error) {
        this.startAfresh();
        throw error;
      }
    });
  }

  *#lines(updates: Update[], roomPerByte: 1 | -1): Generator<string> {
    for (const update of updates) {
      const line = toLine(update);
      this.#room += roomPerByte * line.length;
      yield line;
    }
  }
}
