import type { BrokenReference } from '../../api/v1/change.ts';
import { same } from '../../base/json.ts';
import { valueAt } from '../../base/path.ts';
import { MINUTE } from '../../base/time.ts';
import { actionOf, type Authored, type Entry } from '../../journal/entry.ts';
import { applyEdits, refOf, REPLICAS, stateBefore } from '../../journal/swaps.ts';
import { brokenReferences } from '../../kinds/broken-references.ts';
import { autoscalerOf, type Autoscaler } from '../../kinds/definitions/autoscaler.ts';
import { describeRef, distinctRefs, sameRef } from '../../kinds/objects.ts';
import { Ties } from '../../kinds/ties.ts';
import { LEAD } from '../definition.ts';
import { whyNever } from './off-limits.ts';
import { rewind, type Versions } from './rewind.ts';

/** Limit: Changes that are this close together are taken for one apply. */
const TOGETHER = MINUTE;

/** Limit: A restore puts back this many objects. */
const MAX_OBJECTS = 8;

/** All that the journal has of a namespace. */
export interface Noted {
  entries: Entry[];
  objects: Authored[];
  isWhole: (kind: string) => boolean;
}

/** One object's way back. `null` is no object. */
export interface Rewound {
  entry: Entry;
  now: Authored | null;
  goal: Authored | null;
  /** Left out where the change created or deleted it. */
  versions?: Versions<Authored>;
  /** Each state that it has had since the change. */
  passed: Authored[];
}

/** An autoscaler would move the count again at once, except from zero, where it is switched off. */
function withLiveCount(goal: Authored, now: Authored, objects: Authored[]): Authored {
  const autoscalers = objects.filter(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const count = valueAt(now, REPLICAS);
  if (!count || !autoscalerOf(refOf(now), autoscalers as unknown as Autoscaler[])) return goal;
  return applyEdits(goal, [{ path: REPLICAS, before: null, after: count }]) ?? goal;
}

/** Nothing, if the journal has missed a change since. */
function rewound(blamed: Entry, { entries, objects }: Noted): Rewound | undefined {
  const own = entries.filter(({ target }) => sameRef(target, blamed.target));
  const earlier = own[own.indexOf(blamed) - 1];
  // To delete an object and create it again is one change, whichever half is blamed.
  const replaces = earlier && actionOf(blamed) === 'created' && blamed.at - earlier.at <= LEAD;
  const entry = replaces ? earlier : blamed;
  const before = stateBefore(entry, entries, objects);
  if (before === undefined) return undefined;
  const states = [before];
  for (const { edits } of own.slice(own.indexOf(entry)))
    states.push(applyEdits(states.at(-1) ?? null, edits));
  const passed = states.slice(1).filter((state) => state !== null);
  const now = objects.find((object) => sameRef(refOf(object), entry.target)) ?? null;
  const [after, last] = [passed[0], now ?? passed.at(-1)];
  if (!before || !after || !last) return { entry, now, goal: before, passed };
  const versions: Versions<Authored> = [before, after, last];
  const goal = rewind(versions);
  return { entry, now, goal: now ? withLiveCount(goal, now, objects) : goal, versions, passed };
}

/** The references that lead somewhere now, and would not once these have gone back. */
function brokenBy(plan: Rewound[], { objects, isWhole }: Noted): BrokenReference[] {
  const goals = plan.flatMap(({ goal }) => goal ?? []);
  const isKept = (object: Authored): boolean =>
    !plan.some(({ entry }) => sameRef(entry.target, refOf(object)));
  const ties = new Ties([...objects, ...goals]);
  const workloads = distinctRefs(plan.flatMap(({ entry }) => ties.reachOf(entry.target)));
  const brokenIn = (some: Authored[]): BrokenReference[] =>
    brokenReferences(workloads, some, isWhole);
  const already = new Set(brokenIn(objects).map(({ says }) => says));
  const broken = brokenIn([...objects.filter(isKept), ...goals]);
  return broken.filter(({ says }) => !already.has(says));
}

/** Another object of the same apply that mends one of these references by going back too. */
function companionFor(
  plan: Rewound[],
  broken: BrokenReference[],
  blamed: Entry,
  noted: Noted,
): Rewound | undefined {
  for (const entry of noted.entries) {
    const isTaken = plan.some((each) => sameRef(each.entry.target, entry.target));
    if (isTaken || Math.abs(entry.at - blamed.at) > TOGETHER) continue;
    const found = whyNever(entry.target, entry.edits) ? undefined : rewound(entry, noted);
    const left = found ? brokenBy([...plan, found], noted) : broken;
    if (broken.some(({ says }) => !left.some((each) => each.says === says))) return found;
  }
  return undefined;
}

/** The objects to put back, the blamed one first, or why there are none. */
export function planRestore(
  blamed: Entry,
  noted: Noted,
): { plan: Rewound[]; cannot?: string; breaks?: string } {
  const never = whyNever(blamed.target, actionOf(blamed) === 'edited' ? blamed.edits : []);
  if (never !== undefined) return { plan: [], cannot: never };
  const first = rewound(blamed, noted);
  if (!first)
    return { plan: [], cannot: `the journal has missed a change to ${describeRef(blamed.target)}` };
  if (same(first.now, first.goal))
    return { plan: [], cannot: 'it is already as it was before that change' };

  const plan = [first];
  let broken = brokenBy(plan, noted);
  const breaks = broken[0]?.says;
  while (broken[0]) {
    const companion = plan.length < MAX_OBJECTS && companionFor(plan, broken, blamed, noted);
    if (!companion)
      return { plan: [], breaks, cannot: `that would break a reference: ${broken[0].says}` };
    plan.push(companion);
    broken = brokenBy(plan, noted);
  }
  return { plan, breaks };
}
