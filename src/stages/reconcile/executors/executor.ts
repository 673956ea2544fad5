import type { Time } from '../../../core/base/time.ts';
import type { Direction, Stamps } from '../../../core/edit/stamp.ts';

export type Write =
  | { kind: 'written' }
  /** It is on its way, as a linked pull request or another replica's command is. */
  | { kind: 'pending'; until: Time }
  /** The target is not what the step was made against. */
  | { kind: 'changed'; reason: string }
  /** The cluster, the forge or the command said no. */
  | { kind: 'denied'; reason: string }
  /** A command began, and nobody saw it end. */
  | { kind: 'unknown'; reason: string };

export const WRITTEN: Write = { kind: 'written' };
export const CALLED_OFF: Write = {
  kind: 'changed',
  reason: 'the claim had already been called off',
};

export const KEPT: Write = { kind: 'changed', reason: 'its undo had already been refused' };

export function failedStep(index: number, reason: string): { result: 'failed'; reason: string } {
  return { result: 'failed', reason: `step ${index + 1} failed: ${reason}` };
}

/** What the target itself says has been done to it. */
export interface Marks {
  /** Says so, if the target is deleted or replaced by a namesake. The rest is then what was last seen. */
  gone?: string;
  /** Later claims have made so many stamps there that this one's may have made way. */
  crowded?: boolean;
  doneAt?: Time;
  /** Without `doneAt`, the step was cancelled before it was written. */
  undoneAt?: Time;
  /** A command was begun, or a linked pull request opened. */
  begun?: boolean;
  /** The same, of its undo. */
  undoBegun?: boolean;
}

/** Whether a write still stands: it does, git has it but the cluster does not yet, or it is gone. */
export type WriteState = 'holds' | 'syncing' | 'lost';

/** Carries out one step of one claim. Every call is safe to repeat, from any replica. */
export interface Executor {
  marks(): Promise<Marks>;
  /** The recent stamps on its target, of any claim. */
  stamps(): Promise<Stamps>;
  /** What was left with the stamp of an undo, a call-off or a refusal. */
  note(): Promise<string | undefined>;
  /** Why the step cannot be written, if it cannot. It only reads. */
  obstacle(direction: Direction): Promise<string | undefined>;
  /** Does all but the write itself. */
  rehearse(): Promise<Write>;
  write(direction: Direction): Promise<Write>;
  /** Makes sure that a write which has not been made never is, even by a replica that had stalled. */
  cancel(direction: Direction): Promise<void>;
  /** Withdraws a write that is pending, so that it cannot land while the kill switch is engaged. */
  pause?(direction: Direction): Promise<void>;
  standing(direction: Direction): Promise<WriteState>;
}
