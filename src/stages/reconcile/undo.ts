import type { Execution } from '../../core/api/v1/execution.ts';
import { recordPath } from '../../core/api/v1/paths.ts';
import { targetsOf } from '../../core/govern/policy.ts';
import { phaseOf } from '../../core/incident/fold.ts';
import { replicasOf } from '../../core/kinds/workload-state.ts';
import type { StepProgress } from '../../core/reconcile/progress.ts';
import type { Facts } from '../../core/reconcile/state.ts';
import { describeStep } from '../../core/verbs/steps.ts';
import { entryAtCommit } from '../../store/git/tree.ts';
import type { ClaimedPass } from './context.ts';
import { executorOf, readStamps } from './executors/executors.ts';

// What is read before and after an undo.

export async function isBehindLaterUndo(claimed: ClaimedPass): Promise<boolean> {
  const { store, memories, attempt: own, execution } = claimed;
  // By the order of their commits, since a clock can step back.
  const isLater = (other: Execution): Promise<boolean> =>
    entryAtCommit(store.repository, other.decision.rules, recordPath(own, 'execution')).then(
      (entry) => entry !== undefined,
      // A force push has taken that commit away.
      () => other.at > execution.at,
    );
  const targets = targetsOf(execution.proposal);
  for (const attempt of (await store.activeIncidents()).flatMap(({ attempts }) => attempts)) {
    const { execution: other, claim = '' } = attempt;
    if (
      other &&
      phaseOf(attempt) === 'to-undo' &&
      !memories.peek(claim)?.undoIsOver &&
      other.proposal.environment === execution.proposal.environment &&
      targetsOf(other.proposal).some((target) => targets.includes(target)) &&
      (await isLater(other))
    )
      return true;
  }
  return false;
}

export async function findUndoObstacle(
  claimed: ClaimedPass,
  steps: StepProgress[],
): Promise<string | null> {
  for (const { step, index, doneAt } of steps) {
    const executor = executorOf(claimed, { index });
    const obstacle = await executor.obstacle('undo');
    // Read second, so that another replica's undo is not taken for someone's later change.
    const since = await executor.progress();
    if (since.undoneAt !== undefined) continue;
    if (since.gone === undefined && (doneAt ?? since.doneAt) === undefined)
      return `its target does not carry this claim's stamp (${describeStep(step)})`;
    if (obstacle !== undefined) return obstacle;
  }
  return null;
}

export async function readUndoRollout(claimed: ClaimedPass): Promise<Facts['undoRollout']> {
  const undone = (await readStamps(claimed)).filter(
    ({ doneAt, undoneAt, crowded }) => (doneAt !== undefined || crowded) && undoneAt !== undefined,
  );
  const steps = await Promise.all(
    undone.map(async (step) => ({
      ...step,
      readBack: await executorOf(claimed, step).readBack('undo'),
    })),
  );
  const { workload } = claimed.execution.proposal.service;
  // The pods are looked at last, or their state from before the undo arrived could pass for its rollout.
  const object = steps.every(({ readBack }) => readBack === 'holds')
    ? await claimed.cluster.get(workload)
    : undefined;
  return { steps, rolledOut: object !== undefined && replicasOf(workload.kind, object).rolledOut };
}
