import type { Outcome } from '../../../core/api/v1/execution.ts';
import { countWritten, decodeNote, type StepProgress } from '../../../core/reconcile/progress.ts';
import type { ClaimedAttempt, Reconciler } from '../context.ts';
import { clusterExecutor } from './cluster.ts';
import { execExecutor } from './exec.ts';
import type { ClaimedStep, Executor } from './executor.ts';
import { gitExecutor } from './git.ts';

/** By the step's shape alone, so that a verb which this version does not know is still a plain swap. */
export function executorFor(reconciler: Reconciler, claimed: ClaimedStep): Executor {
  const { step } = claimed;
  if ('argv' in step) return execExecutor(reconciler, { ...claimed, step });
  return 'files' in step
    ? gitExecutor(reconciler, { ...claimed, step })
    : clusterExecutor(reconciler, { ...claimed, step });
}

export function executorOf(
  reconciler: Reconciler,
  { incident, attempt, execution, claim }: ClaimedAttempt,
  { index, because }: Pick<ClaimedStep, 'index' | 'because'>,
): Executor {
  const { steps, at: claimedAt, pullRequest } = execution;
  const step = steps[index];
  if (!step) throw new Error(`${attempt.path} has no step ${index + 1}.`);
  const claimed = { claim, claimedAt, pullRequest, incident, attempt: attempt.number };
  return executorFor(reconciler, { ...claimed, step, index, because });
}

function executorsOf(reconciler: Reconciler, claimed: ClaimedAttempt): Executor[] {
  return claimed.execution.steps.map((_, index) => executorOf(reconciler, claimed, { index }));
}

export async function readStamps(
  reconciler: Reconciler,
  claimed: ClaimedAttempt,
): Promise<StepProgress[]> {
  const read = (): Promise<StepProgress[]> =>
    Promise.all(
      claimed.execution.steps.map(async (step, index) => ({
        step,
        index,
        ...(await executorOf(reconciler, claimed, { index }).progress()),
      })),
    );
  const steps = await read();
  // Targets answer at different moments, so a gap may only mean that another replica wrote meanwhile.
  const hasGap = steps.slice(0, countWritten(steps)).some(({ doneAt }) => doneAt === undefined);
  return hasGap ? read() : steps;
}

export async function readSavedOutcomes(
  reconciler: Reconciler,
  claimed: ClaimedAttempt,
): Promise<Outcome[]> {
  const notes = await Promise.all(executorsOf(reconciler, claimed).map((each) => each.note()));
  return notes.flatMap((note) => (note === undefined ? [] : (decodeNote(note) ?? [])));
}

export async function pauseLinkedPulls(
  reconciler: Reconciler,
  claimed: ClaimedAttempt,
): Promise<void> {
  for (const executor of executorsOf(reconciler, claimed)) await executor.pause?.();
}
