import type { EditableRef, Owner, WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterEdit, Exec } from '../api/v1/step.ts';
import type { Revision, WorkloadState } from '../api/v1/workload.ts';
import type { Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { sameValue } from '../edit/swap.ts';
import type { ToolData } from '../evidence/list.ts';
import type { Parameters } from './fields.ts';

// What verbs draft their steps from, and with.

/** Thrown by a verb, to say why there can be no step. */
export class Cannot extends Error {}

/** The live state, as it was observed. */
export interface Live {
  workload: WorkloadRef;
  state: WorkloadState;
  parameters: Parameters;
  /** Whether an edit in git may move the chart's version. */
  hasChartKey: boolean;
  revisions(): Revision[];
  field(object: EditableRef, path: Path, within?: Path): ToolData<'field'>;
}

export type Edit = Omit<ClusterEdit, 'verb'>;

/** Edits of one object, and whoever would put them back. */
export interface Change {
  edits: Edit[];
  owner?: Owner;
}

export function targetOf({ workload, state }: Live): Exec['target'] {
  return { ...workload, uid: state.uid };
}

export function chooseContainer(authored: string | undefined, { state }: Live): string {
  const name = authored ?? state.defaultContainer;
  if (name !== undefined && state.containers.includes(name)) return name;
  throw new Cannot(`name one of its containers in the catalog: ${state.containers.join(', ')}`);
}

/** Declines where a change to the pod template would replace no pods. */
export function checkRollsOut({ state }: Live): void {
  if (state.rolloutsHeld !== undefined) throw new Cannot(state.rolloutsHeld);
}

/** Sets one field to what `value` makes of its present one. */
export function setField(
  live: Live,
  { target, path, within }: { target: EditableRef; path: Path; within?: Path },
  value: (before: Json) => Json,
): Change {
  const { uid, owner, withheld, before, creates, spelling } = live.field(target, path, within);
  if (withheld !== undefined) throw new Cannot(withheld);
  const after = value(before);
  if (sameValue(path, before, after)) throw new Cannot(`it is already ${JSON.stringify(after)}`);
  return {
    edits: [{ target: { ...target, uid }, path, within, before, after, creates, spelling }],
    owner,
  };
}
