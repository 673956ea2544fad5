import type { Outcome } from '../../core/api/v1/execution.ts';
import { DONE, type StepResult } from '../../runtime/queue.ts';
import {
  countWritten,
  isTakenBack,
  openCommand,
  readMarks,
  withDoubt,
  type Marked,
} from './executors/executors.ts';
import { noteOf, readNote } from './executors/note.ts';
import { recordEnd } from './finish.ts';
import type { Job, Reconciler } from './job.ts';
import { held, writesStopped } from './kill-switch.ts';
import { closeClaim, failedUndo, unwind } from './undo.ts';
import type { Conclusion } from './verify.ts';

/** Whether the targets show something that the conclusion did not know of, as another replica's work is. */
function isOvertaken({ result, written, takeBack }: Conclusion, steps: Marked[]): boolean {
  if (countWritten(steps) > written) return true;
  if (result === 'unknown') return false;
  return takeBack ? openCommand(steps) !== undefined : isTakenBack(steps);
}

/** How the claim ended, if a process began to take it back and left a note of why. */
export async function notedOutcome(steps: Marked[]): Promise<Outcome | undefined> {
  const notes = await Promise.all(steps.map(({ hand }) => hand.note()));
  return notes
    .map((note) => (note === undefined ? undefined : readNote(note)))
    .find((noted) => noted && !isOvertaken({ ...noted, takeBack: true }, steps));
}

/** A claim authorises its own undo, so the cluster is put right first and git is told afterwards. */
export async function conclude(
  reconciler: Reconciler,
  claimed: Job,
  conclusion: Conclusion,
): Promise<StepResult | 'overtaken'> {
  const { takeBack, ...outcome } = conclusion;
  const job = takeBack ? { ...claimed, note: await noteOf(reconciler, outcome) } : claimed;
  let steps = await readMarks(reconciler, job);
  const next = steps[countWritten(steps)];
  if (next && takeBack && !isOvertaken(conclusion, steps)) {
    // Calling off a step is a write too.
    const stopped = await writesStopped(reconciler);
    if (stopped !== undefined) {
      await next.hand.pause?.('do');
      return held(stopped);
    }
    steps = await closeClaim(reconciler, job, (written) =>
      written === outcome.written
        ? outcome
        : {
            ...outcome,
            written,
            result: 'failed',
            reason: `${outcome.reason}, though step ${written} was written meanwhile`,
          },
    );
  }
  if (isOvertaken(conclusion, steps)) return 'overtaken';
  const { written } = outcome;
  const unwound = takeBack ? await unwind(reconciler, steps.slice(0, written)) : undefined;
  const undid = unwound !== undefined && 'steps' in unwound && unwound.steps.length > 0;
  await recordEnd(reconciler, job, {
    outcome: { ...outcome, reason: withDoubt(outcome.reason, steps[written]) },
    revert: takeBack && written > 0 && (undid ? 'done' : 'due'),
    undo: failedUndo(reconciler, unwound),
  });
  return DONE;
}
