import type { Execution } from '../../core/api/v1/execution.ts';
import { incidentPathOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Step } from '../../core/api/v1/step.ts';
import { unique } from '../../core/base/lists.ts';
import { effectsOf } from '../../core/edit/edit.ts';
import { stampName, type Stamps } from '../../core/edit/stamp.ts';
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

/** By the order of their commits, since a clock can step back. */
function isLater(other: Execution, { store, attempt, execution }: ClaimedPass): Promise<boolean> {
  const own = recordPath(attempt, 'execution');
  return entryAtCommit(store.repository, other.decision.rules, own).then(
    (entry) => entry !== undefined,
    // A force push has taken that commit away.
    () => other.at > execution.at,
  );
}

export async function isBehindLaterUndo(claimed: ClaimedPass): Promise<boolean> {
  const { store, memories, execution } = claimed;
  const targets = targetsOf(execution.proposal);
  for (const attempt of (await store.activeIncidents()).flatMap(({ attempts }) => attempts)) {
    const { execution: other, claim = '' } = attempt;
    if (
      other &&
      phaseOf(attempt) === 'to-undo' &&
      !memories.peek(claim)?.undoIsOver &&
      other.proposal.environment === execution.proposal.environment &&
      targetsOf(other.proposal).some((target) => targets.includes(target)) &&
      (await isLater(other, claimed))
    )
      return true;
  }
  return false;
}

/**
 * A later fix that set the same field, and has not been undone. If it set the same value, the value
 * alone would pass for this step's own.
 */
async function laterFixOf(
  claimed: ClaimedPass,
  step: Step,
  stamps: Stamps,
): Promise<string | undefined> {
  const view = claimed.store.latest;
  const targets = targetsOf(claimed.execution.proposal);
  const near = (await view.claims()).filter((each) =>
    each.targets.some((one) => targets.includes(one)),
  );
  const incidents = await view.readableIncidents(
    unique(near.flatMap(({ attempt }) => incidentPathOf(attempt) ?? [])),
  );
  const placesOf = (each: Step): string[] =>
    effectsOf(each).map(({ target, path, within }) => JSON.stringify([target.uid, path, within]));
  const own = placesOf(step);
  for (const { path, execution, claim } of incidents.flatMap(({ attempts }) => attempts)) {
    if (!execution || claim === undefined || claim === claimed.claim) continue;
    const stands = execution.steps.some(
      (other, index) =>
        placesOf(other).some((place) => own.includes(place)) &&
        stamps.has(stampName(claim, index, 'do')) &&
        !stamps.has(stampName(claim, index, 'undo')),
    );
    if (stands && (await isLater(execution, claimed))) return path;
  }
  return undefined;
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
    const later = await laterFixOf(claimed, step, await executor.stamps());
    if (later !== undefined) return `a later fix, ${later}, has since set the same value`;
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
