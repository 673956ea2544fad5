/** Half of the 4 MB that Loki's parts can pass to each other by default. */
const TARGET_BYTES = 2 * 1024 * 1024;
/** For a line's time and labels. */
const LINE_OVERHEAD = 100;
/** As many of Loki's longest lines as fit in the target. */
const FEWEST = 8;
/** Slower than the halving, since a page that is too large can cost a whole time limit. */
const GROWTH = 1.25;

/** How many lines to ask a store for. A store's limits are in bytes, and it is asked in lines. */
export class PageSize {
  lines: number;
  readonly #most: number;

  constructor(most: number) {
    this.lines = most;
    this.#most = most;
  }

  /** After a page that came: grows, as far as lines of that length allow. */
  fit(page: { text?: string }[]): void {
    const bytes = page.reduce((sum, { text = '' }) => sum + Buffer.byteLength(text), 0);
    const perLine = LINE_OVERHEAD + bytes / Math.max(1, page.length);
    this.resize(Math.min(this.lines * GROWTH, TARGET_BYTES / perLine));
  }

  /** Says whether it could. */
  resize(wanted: number): boolean {
    const before = this.lines;
    this.lines = Math.min(this.#most, Math.max(FEWEST, Math.floor(wanted)));
    return this.lines !== before;
  }
}
