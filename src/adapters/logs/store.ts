import { messageOf } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import { HOUR, MINUTE, type Duration, type Time } from '../../core/base/time.ts';
import type { LogBatch, LogLine, LogStream } from '../../ports/log-stream.ts';
import { Declined } from './http.ts';
/** Half of the 4 MB that Loki's parts can pass to each other by default. */
const TARGET_BYTES = 2 * 1024 * 1024;
/** For a line's time and labels. */
const LINE_OVERHEAD = 100;
/** As many of Loki's longest lines as fit in the target. */
const FEWEST = 8;
/** Slower than the halving, since a page that is too large can cost a whole time limit. */
const GROWTH = 1.25;

/** How many lines to ask a store for. A store's limits are in bytes, and it is asked in lines. */
class PageSize {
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

/** Since the Unix epoch, which is more than a number holds exactly. */
export type Nanoseconds = bigint;
export const MILLISECOND: Nanoseconds = 1_000_000n;

interface StoredLine extends Omit<LogLine, 'text'> {
  /** Left out for a document that has no message. */
  text?: string;
  at: Nanoseconds;
  /** The same whenever the line is read. */
  id: string;
}

/** A server that keeps lines by their time, and may be given one late. */
export interface LogStore {
  /** The oldest `limit` lines of `from <= at < to`. If it can, it leaves out `had`, which are all at `from`. */
  page(from: Nanoseconds, to: Nanoseconds, limit: number, had: string[]): Promise<StoredLine[]>;
  /** How many lines each minute of `from < at <= to` has, by the minute's end. */
  count(from: Time, to: Time): Promise<Map<Time, number>>;
}

/** Each shipper has its own name for a field, so each field is taken from the first name that has a value. */
export function firstOfEach(
  names: Record<string, string[]>,
  valueOf: (name: string) => string | undefined,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(names).flatMap(([field, tried]) => {
      const value = tried.map(valueOf).find((each) => each !== undefined);
      return value === undefined ? [] : [[field, value]];
    }),
  );
}

/** Loki's default limit, and within Elasticsearch's. */
const PAGE = 5000;
/** Limit: How many recent lines of a log store are remembered. Past that, the overlap shrinks. */
const MAX_SEEN = 100_000;
const MAX_AT_ONE_TIME = 50_000;
// Older lines say little about the present, and reading them would keep the reader behind.
/** Limit: How far a reader of logs may fall behind. It then skips to the present, and reports a gap. */
export const MAX_BEHIND: Duration = HOUR;
const AUDIT_EVERY: Duration = 10 * MINUTE;
const AUDIT_SPAN: Duration = HOUR;

interface Cursor {
  startedAt: Time;
  /** Nothing older is read again. */
  floor: Time;
  upTo: Time;
  auditedAt: Time;
  /** The lines since `floor` that have been given. */
  seen: [key: string, at: Time][];
  /** How many lines of each minute are accounted for, as given or as late. */
  tally: [minuteEnd: Time, lines: number][];
}

/** Where the next page begins, and when its sweep ends. */
interface Sweep {
  from: Nanoseconds;
  to: Time;
  had: string[];
  /** A page held only lines of `from` that were known: a larger one is on trial, or has failed. */
  larger?: 'trying' | 'failed';
}

const toNanoseconds = (time: Time): Nanoseconds => BigInt(Math.floor(time)) * MILLISECOND;
const toTime = (at: Nanoseconds): Time => Number(at / MILLISECOND);

function minuteEndOf(at: Nanoseconds): Time {
  const minute = toNanoseconds(MINUTE);
  return toTime(((at + minute - 1n) / minute) * minute);
}

/**
 * Sweeps from a little before the last line up to the present, page by page, and gives what it has
 * not seen. What arrives behind the overlap is found by comparing the store's counts with its own.
 */
export function storeStream(
  store: LogStore,
  { overlap, pageSize = PAGE }: { overlap: Duration; pageSize?: number },
  saved: unknown,
): LogStream {
  const { seen: seenBefore, tally: tallyBefore, ...before } = (saved ?? {}) as Partial<Cursor>;
  const [seen, tally] = [new Map(seenBefore), new Map(tallyBefore)];
  let place = saved === undefined ? undefined : (before as Omit<Cursor, 'seen' | 'tally'>);
  const size = new PageSize(pageSize);
  let sweep: Sweep | undefined;
  let skipped = false;

  function takeUnseen(page: StoredLine[]): LogLine[] {
    return page.flatMap(({ id, at, text, ...line }) => {
      const key = digest(id, 14);
      if (seen.has(key)) return [];
      seen.set(key, toTime(at));
      tally.set(minuteEndOf(at), (tally.get(minuteEndOf(at)) ?? 0) + 1);
      return text === undefined ? [] : { ...line, text };
    });
  }

  async function readPage(asked: Sweep): Promise<StoredLine[]> {
    const end = toNanoseconds(asked.to);
    while (asked.from < end) {
      try {
        return await store.page(asked.from, end, size.lines, asked.had);
      } catch (error) {
        if (asked.larger) asked.larger = 'failed';
        // Loki may show that a page is too large only by never answering, so any failure counts.
        if (!size.resize(size.lines / 2) || !(error instanceof Declined)) throw error;
      }
    }
    return [];
  }

  /** A page may end inside one timestamp, so the next one starts at that timestamp again. */
  function after(page: StoredLine[], { from, to, had, larger }: Sweep): Sweep | undefined {
    const last = page.at(-1)?.at;
    const full = last !== undefined && page.length >= size.lines;
    if (!full || last > from) size.fit(page);
    if (!full) return undefined;
    const ids = page.filter(({ at }) => at === last).map(({ id }) => id);
    if (last > from) return { from: last, to, had: ids };
    const all = [...new Set([...had, ...ids])];
    if (all.length <= MAX_AT_ONE_TIME) {
      if (all.length > had.length) return { from, to, had: all };
      if (larger !== 'failed' && size.resize(size.lines * 2))
        return { from, to, had, larger: 'trying' };
    }
    return { from: from + 1n, to, had: [] };
  }

  function forgetBefore(wanted: Time): Time {
    const newest = seen.size > MAX_SEEN ? [...seen.values()].sort((a, b) => b - a) : [];
    const floor = Math.max(wanted, (newest[MAX_SEEN] ?? -Infinity) + 1);
    for (const [key, at] of seen) if (at < floor) seen.delete(key);
    return floor;
  }

  async function countLate(startedAt: Time, floor: Time): Promise<number> {
    const to = Math.floor((floor - 1) / MINUTE) * MINUTE;
    const from = Math.max(Math.ceil(startedAt / MINUTE) * MINUTE, to - AUDIT_SPAN);
    for (const minute of tally.keys()) if (minute <= from) tally.delete(minute);
    let late = 0;
    for (const [minute, stored] of from < to ? await store.count(from, to) : []) {
      const missed = stored - (tally.get(minute) ?? 0);
      if (missed <= 0 || minute <= from || minute > to) continue;
      late += missed;
      tally.set(minute, stored);
    }
    return late;
  }

  return {
    async read(now) {
      if (!place || now - place.upTo > MAX_BEHIND) {
        skipped = place !== undefined;
        place = { startedAt: now, floor: now, upTo: now, auditedAt: now };
        sweep = undefined;
      }
      const floor = toNanoseconds(place.floor);
      const asked = sweep && sweep.from >= floor ? sweep : { from: floor, to: now, had: [] };
      const page = await readPage(asked);

      const lines = takeUnseen(page);
      sweep = after(page, asked);
      place.upTo = Math.max(place.upTo, sweep ? toTime(sweep.from) : asked.to);
      place.floor = forgetBefore(Math.max(place.floor, place.upTo - overlap));
      const batch: LogBatch = {
        lines,
        upTo: place.upTo,
        more: sweep !== undefined,
        late: 0,
        gaps: skipped ? 'everywhere' : [],
        failures: [],
      };
      skipped = false;
      if (page.length > 0 && page.every(({ text }) => text === undefined))
        batch.failures.push({
          reason: 'The documents have no message. Name it in fields.message.',
        });
      if (sweep || now < place.auditedAt + AUDIT_EVERY) return batch;

      place.auditedAt = now;
      try {
        batch.late = await countLate(place.startedAt, place.floor);
      } catch (error) {
        batch.failures.push({ reason: `Late lines could not be counted. ${messageOf(error)}` });
      }
      return batch;
    },
    cursor: (): Cursor | undefined => place && { ...place, seen: [...seen], tally: [...tally] },
  };
}
