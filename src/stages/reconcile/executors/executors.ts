import type { Outcome } from '../../../core/api/v1/execution.ts';
import { buildsOn, wholeChange } from '../../../core/edit/edit.ts';
import { whyForbidden } from '../../../core/edit/forbidden.ts';
import { hasSealed } from '../../../core/edit/sealed.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import { countWritten, decodeNote, type StepProgress } from '../../../core/reconcile/progress.ts';
import type { ClaimedPass } from '../context.ts';
import { clusterExecutor, fieldsExecutor } from './cluster.ts';
import { execExecutor } from './exec.ts';
import { WRITTEN, type Executor, type StepContext } from './executor.ts';
import { gitExecutor } from './git.ts';
import { restartExecutor, stuckPodsExecutor } from './pods.ts';
import { sealedReason, unsealedEdits } from './unseal.ts';
import { wholeExecutor } from './whole.ts';

/** By the step's shape alone, so that a verb which this version does not know is still a plain swap. */
function byShape(context: StepContext): Executor {
  const { step } = context;
  if ('argv' in step) return execExecutor({ ...context, step });
  if ('files' in step) return gitExecutor({ ...context, step });
  if ('path' in step) return clusterExecutor({ ...context, step });
  if ('pods' in step)
    return (step.pods === 'all' ? restartExecutor : stuckPodsExecutor)({ ...context, step });
  return (wholeChange(step) ? wholeExecutor : fieldsExecutor)({ ...context, step });
}

export function executorFor(context: StepContext): Executor {
  const { cluster, step, steps, index } = context;
  const executor = byShape(context);
  const forbidden = whyForbidden(step);
  // Until another step has created or deleted its target, the cluster can say nothing of this one.
  const isOutOfSight = (direction: Direction): boolean =>
    (direction === 'do' ? steps.slice(0, index) : steps.slice(index + 1)).some((other) =>
      buildsOn(step, other),
    );

  return {
    ...executor,
    async obstacle(direction) {
      if (forbidden !== undefined) return forbidden;
      if (!isOutOfSight(direction)) return executor.obstacle(direction);
      if (!('edits' in step)) return undefined;
      // An object must not be deleted for the sake of one that cannot then be created.
      const edits = await unsealedEdits({ ...context, step }, await cluster.get(step.target));
      return hasSealed(edits) ? sealedReason(step) : undefined;
    },
    async write(direction, options) {
      if (forbidden !== undefined) return { kind: 'denied', reason: forbidden };
      if (options?.dryRun && isOutOfSight(direction)) return WRITTEN;
      return executor.write(direction, options);
    },
  };
}

export function executorOf(
  claimed: ClaimedPass,
  { index, because }: Pick<StepContext, 'index' | 'because'>,
): Executor {
  const { steps, at: claimedAt } = claimed.execution;
  const step = steps[index];
  if (!step) throw new Error(`${claimed.attempt.path} has no step ${index + 1}.`);
  return executorFor({ ...claimed, claimedAt, steps, step, index, because });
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
