import { groupBy, sum } from '../base/lists.ts';

const MIB = 1024 * 1024;

/** Limit: How many entries the journal keeps for one object. Older ones make way. */
const MAX_ENTRIES_OF_OBJECT = 100;

/** Limit: The size of the journal's entries, compressed. The oldest of whichever kind in whichever namespace takes the most make way. */
const MAX_JOURNAL_MIB = 16;

export interface Bounds {
  entriesOfObject: number;
  bytes: number;
}

export const BOUNDS: Bounds = {
  entriesOfObject: MAX_ENTRIES_OF_OBJECT,
  bytes: MAX_JOURNAL_MIB * MIB,
};

interface Sized {
  kind: string;
  namespace: string;
  size: number;
}

/** How many of one object's entries, oldest first, must go. One object gets a sixteenth of the room. */
export function surplusOfObject(entries: Sized[], bounds: Bounds): number {
  let room = bounds.bytes / 16;
  const tooBig = entries.findLastIndex(({ size }) => (room -= size) < 0) + 1;
  return Math.max(entries.length - bounds.entriesOfObject, Math.min(tooBig, entries.length - 1));
}

/**
 * Which of these entries, oldest first, must go for the rest to fit in `bytes`. Names can be generated
 * without end, so each kind in each namespace gets an equal share, and takes more only while others do not.
 */
export function surplusOfAll<T extends Sized>(entries: T[], bytes: number): Set<T> {
  const groups = groupBy(entries.toReversed(), ({ kind, namespace }) => `${kind} ${namespace}`);
  const ranked = [...groups.values()].flatMap((newestFirst) => {
    let depth = 0;
    return newestFirst.map((entry) => ({ entry, depth: (depth += entry.size) }));
  });
  let excess = sum(entries.map(({ size }) => size)) - bytes;
  const surplus = new Set<T>();
  for (const { entry } of ranked.sort((a, b) => b.depth - a.depth)) {
    if (excess <= 0) break;
    surplus.add(entry);
    excess -= entry.size;
  }
  return surplus;
}
