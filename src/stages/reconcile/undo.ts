import type { Execution } from '../../core/api/v1/execution.ts';
import { incidentPathOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Step } from '../../core/api/v1/step.ts';
import { unique } from '../../core/base/lists.ts';
import { effectsOf } from '../../core/edit/edit.ts';
import { parseStampName, stampName, type Stamps } from '../../core/edit/stamp.ts';
import { targetsOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt } from '../../core/incident/fold.ts';
import { replicasOf } from '../../core/kinds/workload-state.ts';
import type { StepProgress } from '../../core/reconcile/progress.ts';
import type { Facts } from '../../core/reconcile/state.ts';
import { describeStep } from '../../core/verbs/steps.ts';
import { entryAtCommit } from '../../store/git/tree.ts';
import type { ClaimedPass } from './context.ts';
import { executorOf, readStamps } from './executors/executors.ts';
import { writtenSinceClaim } from './measure.ts';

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
 * The fixes that were claimed since this one, and have left one of these stamps. Their pointers may
 * be long gone, so they are found among the records that have been written since.
 */
async function laterFixes(claimed: ClaimedPass, stamps: Stamps[]): Promise<Attempt[]> {
  const stampers = stamps
    .flatMap((some) => [...some.keys()])
    .map((name) => parseStampName(name).claim);
  const isStamper = (claim = ''): boolean =>
    claim !== claimed.claim && stampers.some((start) => claim.startsWith(start));
  if (stampers.every((start) => claimed.claim.startsWith(start))) return [];
  const paths = (await writtenSinceClaim(claimed))
    .filter(({ after }) => isStamper(after?.oid))
    .flatMap(({ path }) => incidentPathOf(path) ?? []);
  const later: Attempt[] = [];
  for (const { attempts } of await claimed.store.latest.readableIncidents(unique(paths)))
    for (const attempt of attempts.filter(({ claim }) => isStamper(claim)))
      if (attempt.execution && (await isLater(attempt.execution, claimed))) later.push(attempt);
  return later;
}

/**
 * Whether a fix set the same field as this step, and has not been undone. If it set the same value,
 * the value alone would pass for this step's own.
 */
function standsOver({ execution, claim = '' }: Attempt, step: Step, stamps: Stamps): boolean {
  const placesOf = (each: Step): string[] =>
    effectsOf(each).map(({ target, path, within }) => JSON.stringify([target.uid, path, within]));
  const own = placesOf(step);
  return (execution?.steps ?? []).some(
    (other, index) =>
      placesOf(other).some((place) => own.includes(place)) &&
      stamps.has(stampName(claim, index, 'do')) &&
      !stamps.has(stampName(claim, index, 'undo')),
  );
}

export async function findUndoObstacle(
  claimed: ClaimedPass,
  steps: StepProgress[],
): Promise<string | null> {
  const standing = new Map<Step, Stamps>();
  for (const { step, index, doneAt } of steps) {
    const executor = executorOf(claimed, { index });
    const obstacle = await executor.obstacle('undo');
    // Read second, so that another replica's undo is not taken for someone's later change.
    const since = await executor.progress();
    if (since.undoneAt !== undefined) continue;
    if (since.gone === undefined && (doneAt ?? since.doneAt) === undefined)
      return `its target does not carry this claim's stamp (${describeStep(step)})`;
    if (obstacle !== undefined) return obstacle;
    standing.set(step, await executor.stamps(true));
  }
  const later = (await laterFixes(claimed, [...standing.values()])).find((fix) =>
    [...standing].some(([step, stamps]) => standsOver(fix, step, stamps)),
  );
  return later ? `a later fix, ${later.path}, has since set the same value` : null;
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
