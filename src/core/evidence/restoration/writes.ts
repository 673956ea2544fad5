import type { RestoredObject } from '../../api/v1/restoration.ts';
import type { Swap } from '../../api/v1/step.ts';
import { Refusal } from '../../base/errors.ts';
import { same } from '../../base/json.ts';
import { valueAt } from '../../base/path.ts';
import { TEMPLATE } from '../../edit/edit.ts';
import type { Authored } from '../../journal/entry.ts';
import { editsBetween, REPLICAS } from '../../journal/swaps.ts';
import { rolloutsHeld } from '../../kinds/define-workload.ts';
import { definitionOf, isWorkload } from '../../kinds/kinds.ts';
import type { PodTemplate, Workload } from '../../kinds/objects.ts';
import { templateDigest } from '../../kinds/pod-template.ts';
import { markedUnsafe, templateOf, type RevisionObject } from '../../kinds/revisions.ts';
import { sealSwap, type Sealer } from '../../redact/seal.ts';
import { fieldChanges } from '../changes/fields.ts';
import { isPullcords, whyNever } from './off-limits.ts';
import type { Rewound } from './plan.ts';
import { replacesTemplate } from './pods.ts';
import { editsInside } from './rewind.ts';

type Write = Pick<RestoredObject, 'edits' | 'fields' | 'loosens'>;

/** What pods refer to must be there before they start, and may go only once nothing refers to it. */
export function inWritingOrder(plan: Rewound[]): Rewound[] {
  const rank = ({ entry, goal }: Rewound): number => (goal ? Number(isWorkload(entry.target)) : 2);
  return plan.toSorted((a, b) => rank(a) - rank(b));
}

/** Whether the API server would refuse the edits, so that the object has to be made anew. */
function isImmutable({ entry: { target }, now, goal }: Rewound): boolean {
  const differs = (...path: string[]): boolean => !same(valueAt(now, path), valueAt(goal, path));
  if (!now || !goal) return false;
  if (isWorkload(target)) return differs('spec', 'selector');
  const frozen = now.immutable === true ? ['data', 'binaryData', 'immutable'] : [];
  return [...frozen, 'roleRef'].some((field) => differs(field)) || differs('spec', 'clusterIP');
}

function isMarkedUnsafe({ passed }: Rewound, revisions: RevisionObject[]): boolean {
  return passed.some((state) => {
    const template = valueAt(state, TEMPLATE) as unknown as PodTemplate;
    const kept = revisions.filter(
      (revision) => templateDigest(templateOf(revision)) === templateDigest(template),
    );
    return markedUnsafe(state.metadata, template.metadata, ...kept.map(({ metadata }) => metadata));
  });
}

/** A StatefulSet can be set to delete the volume claims of the pods that it no longer wants. */
function dropsVolumeClaims(now: Authored, goal: Authored): boolean {
  const policy = ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled'];
  const isFewer = Number(valueAt(goal, REPLICAS)) < Number(valueAt(now, REPLICAS));
  return isFewer && valueAt(goal, policy) === 'Delete';
}

/** Why the object must stay as it is, if it must. */
export function whyNotWritten(object: Rewound, revisions: RevisionObject[]): string | undefined {
  const { entry, now, goal } = object;
  if ([now, goal].some((state) => state && isPullcords(state.metadata)))
    return 'Pullcord never changes its own objects';
  const never = whyNever(entry.target, editsBetween(isImmutable(object) ? null : now, goal));
  if (never !== undefined || !isWorkload(entry.target) || !now || !goal) return never;
  if (isImmutable(object)) return 'its selector has changed, and only a new one can have another';
  if (dropsVolumeClaims(now, goal))
    return 'with fewer replicas it would delete volume claims, which hold data';
  if (!replacesTemplate(object)) return undefined;
  return isMarkedUnsafe(object, revisions)
    ? 'its release is annotated as unsafe to roll back'
    : rolloutsHeld(goal as unknown as Workload);
}

/** The edits inside a text, in place of one of the whole text, where a record can hold them. */
async function narrowed(edit: Swap, { versions }: Rewound, sealer: Sealer): Promise<Swap[]> {
  const inside = versions && edit.path[0] === 'data' && editsInside(edit.path, versions);
  if (!inside) return [edit];
  const sealed = await Promise.all(inside.map((each) => sealSwap(each, sealer).catch(() => null)));
  if (sealed.includes(null)) return [edit];
  // A sealed value loses its spelling, which is worth it only to keep a later change.
  const hasLaterChange = !same(valueAt(versions[1], edit.path), edit.before);
  return hasLaterChange || same(sealed, inside) ? inside : [edit];
}

/** The writes that take an object back, with nothing that must stay out of a record, or why there are none. */
export async function writesFor(object: Rewound, sealer: Sealer): Promise<Write[] | string> {
  const { entry, now, goal } = object;
  const { restore } = definitionOf(entry.target.kind);
  const write = async (from: Authored | null, to: Authored | null): Promise<Write> => {
    const narrow = editsBetween(from, to).map((edit) => narrowed(edit, object, sealer));
    const edits = (await Promise.all(narrow)).flat();
    return {
      edits: await Promise.all(edits.map((edit) => sealSwap(edit, sealer))),
      fields: await fieldChanges(edits, sealer),
      loosens: restore?.loosens?.(from ?? undefined, to ?? undefined) || undefined,
    };
  };
  try {
    const writes = await Promise.all(
      isImmutable(object) ? [write(now, null), write(null, goal)] : [write(now, goal)],
    );
    return writes[0].edits.length > 0 ? writes : 'it is already as it was before that change';
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
