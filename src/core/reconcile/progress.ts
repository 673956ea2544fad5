import { encodeRecord, RecordError, tryDecodeRecord } from '../api/v1/codec.ts';
import { Outcome } from '../api/v1/execution.ts';
import type { Step } from '../api/v1/step.ts';
import type { Duration, Time } from '../base/time.ts';
import { wholeChange } from '../edit/edit.ts';

// How far a claim has got, by the stamps on its targets.

/** What a step's target says has been done to it. */
export interface Progress {
  /** Says so, if the target is deleted or replaced by a namesake. The rest is then what was last seen. */
  gone?: string;
  /** Later claims have made so many stamps there that this one's may have made way. */
  crowded?: boolean;
  doneAt?: Time;
  /** Without `doneAt`, the step was cancelled before it was written. */
  undoneAt?: Time;
  /** A command, a creation or a deletion was begun, or a linked pull request opened. */
  begun?: boolean;
  /** The same, of its undo. */
  undoBegun?: boolean;
}

export interface StepProgress extends Progress {
  step: Step;
  index: number;
}

/** Steps are written in order, so the last that is stamped says how many were. */
export function countWritten(steps: StepProgress[]): number {
  return steps.findLastIndex(({ doneAt }) => doneAt !== undefined) + 1;
}

/** Whether it is stamped as begun before it is made, and is past stopping from then on. */
export function beginsFirst(step: Step): boolean {
  return 'argv' in step || wholeChange(step) !== undefined;
}

/** The step that comes next, if it was begun and has not been stamped as over. It may yet be running. */
export function openStep(steps: StepProgress[]): StepProgress | undefined {
  const next = steps[countWritten(steps)];
  return next && beginsFirst(next.step) && next.begun && next.undoneAt === undefined
    ? next
    : undefined;
}

export function isTakenBack(steps: StepProgress[]): boolean {
  return steps.some(({ undoneAt, undoBegun }) => undoneAt !== undefined || undoBegun === true);
}

/** Only a claim that was real can have left a stamp, since the stamp holds its hash. */
export function isStamped(steps: StepProgress[]): boolean {
  return steps.some(
    ({ step, doneAt, undoneAt, begun }) =>
      (doneAt ?? undoneAt) !== undefined || (begun === true && beginsFirst(step)),
  );
}

/** An outcome that has yet to be recorded. */
export interface Conclusion extends Outcome {
  /** Whether what was written is to be taken back. */
  takeBack: boolean;
}

/** Whether the targets show something that the conclusion did not know of, as another replica's work is. */
export function isOvertaken(
  { result, written, takeBack }: Conclusion,
  steps: StepProgress[],
): boolean {
  if (countWritten(steps) > written) return true;
  if (result === 'unknown') return false;
  return takeBack ? openStep(steps) !== undefined : isTakenBack(steps);
}

/**
 * An undo comes before its record, so its stamp carries a note of the outcome that called for it.
 * Whichever replica finds the stamp can then record why. Base64 makes it one word that mentions nobody.
 */
export function encodeNote(outcome: Outcome): string {
  return Buffer.from(encodeRecord(Outcome, outcome)).toString('base64');
}

/** Others can write to a target too, so a note that cannot be read is passed over. */
export function decodeNote(note: string): Outcome | undefined {
  const outcome = tryDecodeRecord(Outcome, 'A note', Buffer.from(note, 'base64').toString());
  return outcome instanceof RecordError ? undefined : outcome;
}

/** Of the outcomes that undos and cancellations left in their stamps, one that is still true. */
export function stillTrue(saved: Outcome[], steps: StepProgress[]): Outcome | undefined {
  return saved.find((outcome) => !isOvertaken({ ...outcome, takeBack: true }, steps));
}

export function failedStep(index: number, reason: string): { result: 'failed'; reason: string } {
  return { result: 'failed', reason: `step ${index + 1} failed: ${reason}` };
}

/** A record counts the writes that were seen, and owns up where a target took its stamps with it. */
export function withDoubt(reason: string, unseen: Progress | undefined): string {
  if (unseen?.gone === undefined) return reason;
  const said = reason.includes(unseen.gone) ? reason : `${reason}; ${unseen.gone}`;
  return `${said}, so a last write that Pullcord had yet to see there is not counted`;
}

export function syncWithin(step: Step): Duration {
  return 'files' in step ? step.manifests.syncWithin : 0;
}
