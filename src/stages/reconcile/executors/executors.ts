import type { Outcome } from '../../../core/api/v1/execution.ts';
import { countWritten, decodeNote, type StepProgress } from '../../../core/reconcile/progress.ts';
import type { ClaimedPass } from '../context.ts';
import { clusterExecutor } from './cluster.ts';
import { execExecutor } from './exec.ts';
import type { StepContext, Executor } from './executor.ts';
import { gitExecutor } from './git.ts';

/** By the step's shape alone, so that a verb which this version does not know is still a plain swap. */
export function executorFor(context: StepContext): Executor {
  const { step } = context;
  if ('argv' in step) return execExecutor({ ...context, step });
  if ('edits' in step || 'pods' in step) throw new Error('No executor runs such a step.');
  return 'files' in step
    ? gitExecutor({ ...context, step })
    : clusterExecutor({ ...context, step });
}

export function executorOf(
  claimed: ClaimedPass,
  { index, because }: Pick<StepContext, 'index' | 'because'>,
): Executor {
  const step = claimed.execution.steps[index];
  if (!step) throw new Error(`${claimed.attempt.path} has no step ${index + 1}.`);
  return executorFor({ ...claimed, claimedAt: claimed.execution.at, step, index, because });
}

function executorsOf(claimed: ClaimedPass): Executor[] {
  return claimed.execution.steps.map((_, index) => executorOf(claimed, { index }));
}

export async function readStamps(claimed: ClaimedPass): Promise<StepProgress[]> {
  const read = (): Promise<StepProgress[]> =>
    Promise.all(
      claimed.execution.steps.map(async (step, index) => ({
        step,
        index,
        ...(await executorOf(claimed, { index }).progress()),
      })),
    );
  const steps = await read();
  // Targets answer at different moments, so a gap may only mean that another replica wrote meanwhile.
  const hasGap = steps.slice(0, countWritten(steps)).some(({ doneAt }) => doneAt === undefined);
  return hasGap ? read() : steps;
}

export async function readSavedOutcomes(claimed: ClaimedPass): Promise<Outcome[]> {
  const notes = await Promise.all(executorsOf(claimed).map((each) => each.note()));
  return notes.flatMap((note) => (note === undefined ? [] : (decodeNote(note) ?? [])));
}

export async function pauseLinkedPulls(claimed: ClaimedPass): Promise<void> {
  for (const executor of executorsOf(claimed)) await executor.pause?.();
}
