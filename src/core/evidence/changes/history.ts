import type { Tie } from '../../api/v1/change.ts';
import { groupBy } from '../../base/lists.ts';
import type { Time } from '../../base/time.ts';
import type { Authored, Entry } from '../../journal/entry.ts';
import { applyEdits, swapEdits } from '../../journal/swaps.ts';
import { describeRef, type ObjectRef } from '../../kinds/objects.ts';
import { refOf } from '../../kinds/reference.ts';
import { Ties } from '../../kinds/ties.ts';

/** An entry, with its object as it was on either side. `null` is no object. */
export interface Transition {
  entry: Entry;
  /** The object, as `describeRef` gives it. */
  key: string;
  before: Authored | null;
  after: Authored | null;
  tie?: Tie;
}

export interface JournalHistory {
  /** By `describeRef`. */
  present: Map<string, Authored>;
  /** Newest first. */
  transitions: Transition[];
}

/** Works back from the present, through a journal's entries. */
export function journalHistory(entries: Entry[], objects: Authored[]): JournalHistory {
  const present = new Map(objects.map((object) => [describeRef(refOf(object)), object]));
  const states = new Map<string, Authored | null>(present);
  const transitions = entries.toReversed().map((entry) => {
    const key = describeRef(entry.target);
    const { kind, namespace, name } = entry.target;
    const isWhole = entry.edits[0]?.path.length === 0;
    // The object can have been deleted between the reads of the entries and of the objects.
    const after =
      states.get(key) ?? (isWhole ? null : { apiVersion: '', kind, metadata: { namespace, name } });
    const before = applyEdits(after, swapEdits(entry.edits));
    states.set(key, before);
    return { entry, key, before, after };
  });
  return { present, transitions };
}

function tiesAmong(states: (Authored | null)[]): Ties {
  return new Ties(states.filter((state) => state !== null));
}

/** Limit: Ties that an object has lost are looked for in this many of its earlier states. */
const MAX_STATES = 20;
/** Past this many changes to objects that have lost their tie, any earlier tie counts. */
const MAX_MOMENTS = 50;

/** One key of a ConfigMap may be read at start, and another as it changes. */
function isReadAtStart(ways: Tie[], { edits }: Entry): boolean {
  const read = ways.filter(
    ({ keys }) => keys?.some((key) => edits.some(({ path }) => path[1] === key)) ?? true,
  );
  return read.length > 0 && read.every(({ atStart }) => atStart);
}

/** The changes to a workload, and to what bears on it now or did so when it was changed. */
export function reaching(
  { present, transitions }: JournalHistory,
  workload: ObjectRef,
  ties = tiesAmong([...present.values()]),
): Transition[] {
  if (transitions.length === 0) return [];
  const own = describeRef(workload);
  const now = ties.of(workload);
  // Ties are costly to work out for each moment, so only objects that ever had one are looked at.
  const earlier = [...groupBy(transitions, ({ key }) => key).values()].flatMap((some) =>
    some.slice(0, MAX_STATES).map(({ before }) => before),
  );
  const ever = tiesAmong([...present.values(), ...earlier]).of(workload);
  const isNear = (key: string): boolean => key === own || ever.has(key);
  const states = new Map<string, Authored | null>([...present].filter(([key]) => isNear(key)));
  let moments = 0;
  return transitions
    .filter(({ key }) => isNear(key))
    .flatMap((transition) => {
      const { entry, key, before, after } = transition;
      states.set(key, before);
      if (key === own) return transition;
      const then = (): Map<string, Tie> =>
        moments++ < MAX_MOMENTS ? tiesAmong([...states.values(), after]).of(workload) : ever;
      const tie = now.get(key) ?? then().get(key);
      if (!tie) return [];
      const atStart = isReadAtStart(ties.waysOf(workload, entry.target), entry);
      return { ...transition, tie: atStart ? { ...tie, atStart } : tie };
    });
}

/** The first of each group, then the second of each, and so on. Each round keeps the order given. */
function inTurns(items: Transition[], groupOf: (item: Transition) => string): Transition[] {
  const groups = [...groupBy(items, groupOf).values()];
  const turns = new Map(
    groups.flatMap((group) => group.map((item, turn) => [item, turn] as const)),
  );
  return items.toSorted((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0));
}

/**
 * Those nearest to the start of the trouble, newest first. Kinds, objects and fields take turns, so that
 * what is written every minute, or on every node, does not push out one edit from hours before.
 */
export function mostTelling(all: Transition[], onset: Time, most: number): Transition[] {
  const distance = ({ entry }: Transition): number => Math.abs(entry.at - onset);
  const groupings: ((item: Transition) => string)[] = [
    ({ key, entry }) => JSON.stringify([key, entry.by, entry.edits.map(({ path }) => path)]),
    ({ key }) => key,
    ({ entry }) => entry.target.kind,
  ];
  const nearest = all.toSorted((a, b) => distance(a) - distance(b));
  const kept = new Set(groupings.reduce(inTurns, nearest).slice(0, most));
  return all.filter((transition) => kept.has(transition));
}
