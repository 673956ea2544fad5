import type { BrokenReference } from '../../api/v1/change.ts';
import { same } from '../../base/json.ts';
import { valueAt } from '../../base/path.ts';
import { MINUTE } from '../../base/time.ts';
import { actionOf, type Authored, type Entry } from '../../journal/entry.ts';
import { applyEdits, editsBetween, REPLICAS, stateBefore } from '../../journal/swaps.ts';
import { brokenReferences } from '../../kinds/broken-references.ts';
import { autoscalerOf, type Autoscaler } from '../../kinds/definitions/autoscaler.ts';
import { isWorkload } from '../../kinds/kinds.ts';
import { describeRef, sameRef, type ObjectRef } from '../../kinds/objects.ts';
import { refOf } from '../../kinds/reference.ts';
import { LEAD } from '../definition.ts';
import { whyNever } from './off-limits.ts';
import { rewind, type Versions } from './rewind.ts';

/** Limit: Changes that are this close together are taken for one apply. */
const TOGETHER = MINUTE;

/** Limit: A restore puts back this many objects. */
const MAX_OBJECTS = 8;

/** Limit: This many changes of one apply are tried, to mend a reference that a restore would break. */
const MAX_COMPANIONS = 40;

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
  // What Pullcord deleted had done harm, and is no state to go back to.
  const entry = replaces && (!earlier.own || blamed.own) ? earlier : blamed;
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

/** Once all that the change touched is back, whatever else differs is somebody's later work. */
function isUndone({ now, goal, versions }: Rewound): boolean {
  if (!now || !versions) return same(now, goal);
  const touched = editsBetween(versions[0], versions[1]);
  return same(now, goal) || touched.every(({ path, before }) => same(valueAt(now, path), before));
}

function isIn(plan: Rewound[], ref: ObjectRef): boolean {
  return plan.some(({ entry }) => sameRef(entry.target, ref));
}

/** Gives the references that lead somewhere now, and would not once some objects have gone back. */
function referenceCheck({
  entries,
  objects,
  isWhole,
}: Noted): (plan: Rewound[]) => BrokenReference[] {
  const brokenIn = (some: Authored[]): BrokenReference[] =>
    brokenReferences(some.map(refOf).filter(isWorkload), some, isWhole);
  const already = new Set(brokenIn(objects).map(({ says }) => says));
  return (plan) => {
    // What has not changed was lacking before too, and the service did well enough without it.
    const wasSo = ({ from, to }: BrokenReference): boolean =>
      isIn(plan, from) && to !== undefined && !entries.some(({ target }) => sameRef(target, to));
    const kept = objects.filter((object) => !isIn(plan, refOf(object)));
    return brokenIn([...kept, ...plan.flatMap(({ goal }) => goal ?? [])]).filter(
      (broken) => !already.has(broken.says) && !wasSo(broken),
    );
  };
}

/** The ways back of the other objects of the same apply, the nearest in time first. */
function companionsOf(blamed: Entry, noted: Noted): Rewound[] {
  const distance = ({ at }: Entry): number => Math.abs(at - blamed.at);
  return (
    noted.entries
      .filter((entry) => distance(entry) <= TOGETHER && !whyNever(entry.target, entry.edits))
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, MAX_COMPANIONS)
      .flatMap((entry) => rewound(entry, noted) ?? [])
      // Deleting a workload would be an end to its broken references, and no cure.
      .filter(({ entry, goal }) => goal !== null || !isWorkload(entry.target))
  );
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
  if (isUndone(first)) return { plan: [], cannot: 'it is already as it was before that change' };

  const [plan, brokenBy] = [[first], referenceCheck(noted)];
  let broken = brokenBy(plan);
  const breaks = broken[0]?.says;
  const mendsOne = (other: Rewound): boolean => {
    if (isIn(plan, other.entry.target)) return false;
    const left = brokenBy([...plan, other]).map(({ says }) => says);
    return broken.some(({ says }) => !left.includes(says));
  };
  while (broken[0]) {
    const companion = plan.length < MAX_OBJECTS && companionsOf(blamed, noted).find(mendsOne);
    if (!companion)
      return { plan: [], breaks, cannot: `that would break a reference: ${broken[0].says}` };
    plan.push(companion);
    broken = brokenBy(plan);
  }
  return { plan, breaks };
}
