import type { Outcome } from '../../../core/api/v1/execution.ts';
import type { Oid } from '../../../core/api/v1/fields.ts';
import type { Step } from '../../../core/api/v1/step.ts';
import type { Time } from '../../../core/base/time.ts';
import type { Direction, Stamps } from '../../../core/edit/stamp.ts';
import { encodeNote, type Progress } from '../../../core/reconcile/progress.ts';
import type { ReadBack, WriteResult } from '../../../core/reconcile/state.ts';
import type { Pass } from '../context.ts';

/** One step of one claim. */
export interface StepContext<S extends Step = Step> extends Pass {
  step: S;
  index: number;
  /** All of the claim's. */
  steps: Step[];
  claim: Oid;
  claimedAt: Time;
  /** How the claim has ended, for the stamps of what takes it back. */
  because?: Outcome;
}

/** Carries out one step of one claim. Every call is safe to repeat, from any replica. */
export interface Executor {
  progress(): Promise<Progress>;
  /** The recent stamps on its target. In git they are those of this incident's claims, unless `all` is set. */
  stamps(all?: boolean): Promise<Stamps>;
  /** What was left with the stamp of an undo, a cancellation or a refusal. */
  note(): Promise<string | undefined>;
  /** Why the step cannot be written, if it cannot. It only reads. */
  obstacle(direction: Direction): Promise<string | undefined>;
  /** A dry run does all but the write itself. */
  write(direction: Direction, options?: { dryRun?: boolean }): Promise<WriteResult>;
  /** Makes sure that a write which has not been made never is, even by a replica that had stalled. */
  cancel(direction: Direction): Promise<void>;
  /** Withdraws what is pending, so that it cannot land while the kill switch is engaged. */
  pause?(): Promise<void>;
  readBack(direction: Direction): Promise<ReadBack>;
}

export const WRITTEN: WriteResult = { kind: 'written' };
export const CANCELLED: WriteResult = {
  kind: 'changed',
  reason: 'the claim had already been called off',
};
export const UNDO_REFUSED: WriteResult = {
  kind: 'changed',
  reason: 'its undo had already been refused',
};

export async function noteOf({ store }: Pass, outcome?: Outcome): Promise<string | undefined> {
  return outcome && encodeNote({ ...outcome, reason: await store.redact(outcome.reason) });
}
