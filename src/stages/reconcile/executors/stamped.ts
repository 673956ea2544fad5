import type { Outcome } from '../../../core/api/v1/execution.ts';
import type { ClusterEdit } from '../../../core/api/v1/step.ts';
import { Refusal } from '../../../core/base/errors.ts';
import type { PatchOperation } from '../../../core/base/path.ts';
import { SECOND, type Time } from '../../../core/base/time.ts';
import { wholeChange } from '../../../core/edit/edit.ts';
import {
  STAMP_KINDS,
  mayHaveDropped,
  operationsToStamp,
  stampName,
  stampsOn,
  type Direction,
  type StampKind,
} from '../../../core/edit/stamp.ts';
import { patched } from '../../../core/edit/swap.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { describeRef, sameRef, type KubeObject } from '../../../core/kinds/objects.ts';
import type { WriteResult } from '../../../core/reconcile/state.ts';
import type { StepStamps } from '../local-state.ts';
import {
  CANCELLED,
  noteOf,
  UNDO_REFUSED,
  WRITTEN,
  type Executor,
  type StepContext,
} from './executor.ts';

/** A busy controller rewrites an object's status often, and each time the version moves. */
export const MAX_CONFLICTS = 8;

type Target = ClusterEdit['target'];

/** The object that a step was made against. One of the same name that was created since is not it. */
export async function targetOf(
  cluster: ClusterReader,
  target: Target,
): Promise<KubeObject | undefined> {
  const object = await cluster.get(target);
  return object?.metadata.uid === target.uid ? object : undefined;
}

export function goneReason(target: Target): string {
  return `${describeRef(target)} has been deleted or replaced`;
}

export interface Stamped {
  /** Missing once it has been deleted or replaced. */
  object?: KubeObject;
  stamps: StepStamps;
  at: (kind: StampKind) => Time | undefined;
}

/** The answer to a write that has been made, or that never may be. */
export function settled({ at }: Stamped, direction: Direction): WriteResult | undefined {
  if (direction === 'do' && at('undo') !== undefined) return CANCELLED;
  if (at(direction) !== undefined) return WRITTEN;
  return at('kept') === undefined ? undefined : UNDO_REFUSED;
}

interface Intent {
  stampKind: StampKind;
  because?: Outcome;
  operations?: PatchOperation[];
  dryRun?: boolean;
  fieldManager?: string;
  /** Whether the stamp is a label too. An object that the step does not edit gets none. */
  label?: boolean;
  sealed?: boolean;
}

/** Says what to write, unless it gives the answer itself. */
type Intend = (stamped: Stamped) => Intent | WriteResult | Promise<Intent | WriteResult>;

export interface Stamper extends Pick<Executor, 'progress' | 'stamps' | 'note' | 'cancel'> {
  read(): Promise<Stamped>;
  swap(intend: Intend): Promise<WriteResult>;
}

/**
 * Compare and swap, at most once. The stamp goes in the same patch as the value, so after a crash,
 * a timeout or another replica's write, the object itself says whether the step was made.
 */
export function stamper(context: StepContext, target: Target): Stamper {
  const { cluster, clock, stampCache, claim, claimedAt, steps, index } = context;

  /** What an earlier step creates has a uid that no record could know, and carries that step's stamp. */
  async function readTarget(): Promise<KubeObject | undefined> {
    const creator = steps.findLastIndex(
      (step, at) =>
        at < index &&
        'edits' in step &&
        wholeChange(step) === 'create' &&
        sameRef(step.target, target),
    );
    if (creator < 0) return targetOf(cluster, target);
    const object = await cluster.get(target);
    const isCreated = object && stampsOn(object.metadata).has(stampName(claim, creator, 'do'));
    return isCreated ? object : undefined;
  }

  async function read(): Promise<Stamped> {
    const object = await readTarget();
    const stamps = await stampCache(context, object ? stampsOn(object.metadata) : new Map());
    return { object, stamps, at: (kind) => stamps[kind]?.at };
  }

  async function swap(intend: Intend): Promise<WriteResult> {
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const stamped = await read();
      const intent = await intend(stamped);
      if ('kind' in intent) return intent;
      const { object } = stamped;
      if (!object) return { kind: 'changed', reason: goneReason(target) };

      const { stampKind, because = context.because, dryRun = false, label = false } = intent;
      const { operations: edits = [], fieldManager, sealed } = intent;
      const note = await noteOf(context, because);
      const [name, stamp] = [stampName(claim, index, stampKind), { at: clock.now(), note }];
      // The edits may add the object's first label, or take away its last.
      const edited = edits.length > 0 ? patched(object, edits) : object;
      const operations = [...edits, ...operationsToStamp(edited, name, stamp, label)];
      const { uid, resourceVersion } = object.metadata;
      const expect = { uid, resourceVersion };
      const patch = { target, expect, operations, dryRun, fieldManager, sealed };
      try {
        if ((await cluster.patch(patch)) === 'conflict') continue;
        // To the second, as the object has it, so that every replica goes by the same time.
        const at = stamp.at - (stamp.at % SECOND);
        if (!dryRun) await stampCache(context, new Map([[name, { note, at }]]));
        return WRITTEN;
      } catch (error) {
        if (error instanceof Refusal) return { kind: 'denied', reason: error.message };
        throw error;
      }
    }
    throw new Error(`${describeRef(target)} changed under ${MAX_CONFLICTS} writes in a row.`);
  }

  return {
    read,
    swap,
    async progress() {
      const { object, at } = await read();
      return {
        gone: object ? undefined : goneReason(target),
        crowded: object && mayHaveDropped(stampsOn(object.metadata), claimedAt),
        doneAt: at('do'),
        undoneAt: at('undo'),
        begun: at('do-begun') !== undefined,
        undoBegun: at('undo-begun') !== undefined,
      };
    },
    async stamps() {
      const object = await readTarget();
      return object ? stampsOn(object.metadata) : new Map();
    },
    async note() {
      const { stamps } = await read();
      return STAMP_KINDS.map((kind) => stamps[kind]?.note).find(Boolean);
    },
    async cancel(direction) {
      const stampKind = direction === 'do' ? 'undo' : 'kept';
      const settling: StampKind[] =
        direction === 'do' ? ['do', 'do-begun', stampKind] : ['undo', stampKind];
      await swap(({ at }) =>
        settling.some((found) => at(found) !== undefined) ? WRITTEN : { stampKind },
      );
    },
  };
}
