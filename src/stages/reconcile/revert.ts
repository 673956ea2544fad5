import type { Execution, Outcome, Undo } from '../../core/api/v1/execution.ts';
import { recordPath } from '../../core/api/v1/paths.ts';
import { SECOND } from '../../core/base/time.ts';
import { targetsOf } from '../../core/govern/policy.ts';
import { phaseOf } from '../../core/incident/fold.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { DONE, waitUntil, type StepResult } from '../../runtime/queue.ts';
import { activeIncidents } from '../../runtime/watch.ts';
import { entryAtCommit } from '../../store/git/tree.ts';
import { isAuthentic } from './authorise.ts';
import { notedOutcome } from './conclude.ts';
import {
  countWritten,
  isStamped,
  isTakenBack,
  openCommand,
  readMarks,
  withDoubt,
  type Marked,
} from './executors/executors.ts';
import { noteOf } from './executors/note.ts';
import { recordEnd } from './finish.ts';
import type { Job, Reconciler } from './job.ts';
import { held, writesStopped } from './kill-switch.ts';
import { NOT_AUTHENTIC } from './run.ts';
import { closeClaim, failedUndo, unwind, verifyUndo } from './undo.ts';

/** By the order of their commits, since a clock can step back. */
async function isLater(
  git: GitObjects,
  other: Execution,
  { attempt, execution }: Job,
): Promise<boolean> {
  return entryAtCommit(git, other.decision.rules, recordPath(attempt, 'execution')).then(
    (entry) => entry !== undefined,
    // A force push has taken that commit away.
    () => other.at > execution.at,
  );
}

/** Stacked changes come off newest first, since each was made on top of the one before. */
async function waitsForLaterUndo({ records, unrecorded }: Reconciler, job: Job): Promise<boolean> {
  const { proposal } = job.execution;
  const targets = targetsOf(proposal);
  for (const attempt of (await activeIncidents(records)).flatMap(({ attempts }) => attempts)) {
    const { execution: other, claim = '' } = attempt;
    if (
      other &&
      phaseOf(attempt) === 'to-undo' &&
      !unrecorded.has(claim) &&
      other.proposal.environment === proposal.environment &&
      targetsOf(other.proposal).some((target) => targets.includes(target)) &&
      (await isLater(records.latest.git, other, job))
    )
      return true;
  }
  return false;
}

/** Ends a claim that was reverted while it ran. */
async function endEarly(reconciler: Reconciler, job: Job): Promise<StepResult> {
  const { forge, records, clock } = reconciler;
  const marked = await readMarks(reconciler, job);
  if (
    !isStamped(marked) &&
    !(await isAuthentic(forge, records.latest, job.attempt, job.execution))
  ) {
    await recordEnd(reconciler, job, {
      outcome: { at: clock.now(), written: 0, ...NOT_AUTHENTIC },
    });
    return { kind: 'refused', reason: NOT_AUTHENTIC.reason };
  }
  const stopped = await writesStopped(reconciler);
  if (stopped !== undefined) {
    await marked[countWritten(marked)]?.hand.pause?.('do');
    return held(stopped);
  }

  const revertedAfter = (written: number): Outcome => ({
    at: clock.now(),
    written,
    ...(written > 0
      ? { result: 'reverted', reason: 'it was reverted before it had been verified' }
      : { result: 'withdrawn', reason: 'it was reverted before anything was written' }),
  });
  const steps = await closeClaim(reconciler, job, revertedAfter);
  const written = countWritten(steps);
  const begun = await openCommand(steps)?.hand.write('do');
  if (begun && begun.kind !== 'unknown') return waitUntil(clock.now() + SECOND);
  const outcome: Outcome =
    (await notedOutcome(steps)) ??
    (begun
      ? {
          ...revertedAfter(written),
          result: 'unknown',
          reason: `step ${written + 1}: ${begun.reason}`,
        }
      : revertedAfter(written));
  const noted = { ...job, note: await noteOf(reconciler, outcome) };
  const toUndo = (await readMarks(reconciler, noted)).slice(0, written);
  // The operator is waiting for the undo, and not for its record.
  const unwound = (await waitsForLaterUndo(reconciler, job))
    ? undefined
    : await unwind(reconciler, toUndo, begun !== undefined);

  await recordEnd(reconciler, job, {
    outcome: { ...outcome, reason: withDoubt(outcome.reason, steps[written]) },
    undo: failedUndo(reconciler, unwound),
  }).catch((error: unknown) => {
    if (unwound && 'result' in unwound) reconciler.unrecorded.set(job.claim, {});
    throw error;
  });
  return DONE;
}

/**
 * An undo that has begun is finished and recorded, even if the tree has stopped asking for it: the
 * revert was reverted meanwhile, or another replica recorded first that the change would stay.
 */
export async function resumeUndo(reconciler: Reconciler, job: Job): Promise<StepResult> {
  const steps = await readMarks(reconciler, job);
  if (isTakenBack(steps.slice(0, countWritten(steps))))
    await recordEnd(reconciler, job, { revert: 'done' });
  return DONE;
}

/** Where later stamps have crowded a step's out, the outcome of a real claim vouches for the write. */
async function readOldMarks(
  reconciler: Reconciler,
  job: Job,
  { written }: Outcome,
): Promise<Marked[]> {
  const { forge, records } = reconciler;
  const steps = await readMarks(reconciler, job);
  const isDropped = ({ index, doneAt, crowded = false }: Marked): boolean =>
    index < written && doneAt === undefined && crowded;
  return steps.some(isDropped) &&
    (await isAuthentic(forge, records.latest, job.attempt, job.execution))
    ? steps.map((step) => (isDropped(step) ? { ...step, doneAt: step.claimedAt } : step))
    : steps;
}

async function undoOnce(
  reconciler: Reconciler,
  job: Job,
  outcome: Outcome,
): Promise<Undo | StepResult> {
  const { clock } = reconciler;
  if (await waitsForLaterUndo(reconciler, job)) return waitUntil(clock.now() + SECOND);
  const steps = await readOldMarks(reconciler, job, outcome);
  const unwound = await unwind(
    reconciler,
    steps.slice(0, Math.max(outcome.written, countWritten(steps))),
    openCommand(steps) !== undefined ||
      (outcome.result === 'unknown' && countWritten(steps) <= outcome.written),
  );
  const undo = 'kind' in unwound ? unwound : await verifyUndo(reconciler, job, unwound);
  return 'kind' in undo ? undo : { at: clock.now(), ...undo };
}

/** Undoes a claim whose proposal has left the tree. */
export async function undoReverted(reconciler: Reconciler, job: Job): Promise<StepResult> {
  const { unrecorded } = reconciler;
  const { outcome } = job.attempt;
  if (!outcome) return endEarly(reconciler, job);
  const undo = unrecorded.get(job.claim)?.verified ?? (await undoOnce(reconciler, job, outcome));
  if ('kind' in undo) return undo;
  unrecorded.set(job.claim, { verified: undo });
  await recordEnd(reconciler, job, { undo });
  return undo.result === 'refused' ? { kind: 'refused', reason: undo.reason } : DONE;
}
