import type { Execution, Outcome, OutcomeSummary, Undo } from '../api/v1/execution.ts';
import type { Step } from '../api/v1/step.ts';
import { formatDuration, SECOND } from '../base/time.ts';
import { reverse } from '../edit/edit.ts';
import { findKind } from '../kinds/kinds.ts';
import { describeStep, undoMeans } from '../verbs/steps.ts';
import {
  beginsFirst,
  countWritten,
  isOvertaken,
  isStamped,
  isTakenBack,
  openStep,
  stillTrue,
  syncWithin,
  withDoubt,
  type Conclusion,
  type StepProgress,
} from './progress.ts';
import { unlessKillSwitch, wait, type ClaimState, type Move, type State } from './state.ts';

// The rest of the state machine: how a claim ends, and how what it wrote is taken back.

export const NOT_AUTHENTIC: OutcomeSummary = {
  result: 'blocked',
  reason: 'no merged and approved pull request stands behind its execution record',
};

/** The move for a claim that has left no stamp, and is not known to be real. */
export function authenticate({ authentic, now }: State): Move {
  if (authentic === undefined) return { kind: 'authenticate' };
  const outcome = { at: now, written: 0, ...NOT_AUTHENTIC };
  return { kind: 'record', outcome, refusal: outcome.reason };
}

/** Steps are written in order, so cancelling the next one stops them all, unless it was written first. */
function cancelNext(
  { steps, cancelled }: ClaimState,
  outcomeAfter: (written: number) => Outcome,
): Move | undefined {
  const index = countWritten(steps);
  if (index === steps.length || index === cancelled) return undefined;
  return { kind: 'cancel', index, because: outcomeAfter(index) };
}

/** A claim authorises its own undo, so the cluster is put right first and git is told afterwards. */
export function endClaim(state: ClaimState, conclusion: Conclusion): Move {
  const { steps } = state;
  const { takeBack, ...outcome } = conclusion;
  const overtaken = isOvertaken(conclusion, steps);
  const cancel = cancelNext(state, (written) => {
    if (written === outcome.written) return outcome;
    const reason = `${outcome.reason}, though step ${written} was written meanwhile`;
    return { ...outcome, written, result: 'failed', reason };
  });
  // Once cancelling has begun, it goes on until a step is stopped.
  if (cancel && takeBack && (!overtaken || state.cancelled !== undefined))
    return unlessKillSwitch(state, cancel);
  if (overtaken) return { kind: 'drop-conclusion' };
  if (!takeBack) return recordOutcome(state, outcome, outcome.written);

  const undone = undoSteps(state, steps.slice(0, outcome.written), false, outcome);
  if (isWork(undone)) return undone;
  const revert = 'result' in undone && undone.steps.length > 0 ? 'done' : 'due';
  const record = recordOutcome(state, outcome, outcome.written, undone);
  return outcome.written > 0 ? { ...record, revert } : record;
}

/** Ends a claim that was reverted while it ran. */
export function endReverted(state: ClaimState): Move {
  const { steps, write, savedOutcomes, behindLaterUndo, now: at } = state;
  const revertedAfter = (written: number): Outcome =>
    written > 0
      ? { at, written, result: 'reverted', reason: 'nobody knows whether it would have helped' }
      : { at, written, result: 'withdrawn', reason: 'it was reverted before anything was written' };
  if (!isStamped(steps) && !state.authentic) return authenticate(state);
  if (write && write.kind !== 'unknown') return wait(at + SECOND);
  if (!savedOutcomes) {
    const cancel = cancelNext(state, revertedAfter);
    if (cancel) return unlessKillSwitch(state, cancel);
    const open = write ? undefined : openStep(steps);
    if (open) return unlessKillSwitch(state, { kind: 'await-end', index: open.index });
    return unlessKillSwitch(state, { kind: 'read-saved-outcomes' });
  }

  const written = countWritten(steps);
  const outcome: Outcome =
    stillTrue(savedOutcomes, steps) ??
    (write
      ? { at, written, result: 'unknown', reason: `step ${written + 1}: ${write.reason}` }
      : revertedAfter(written));
  if (behindLaterUndo === undefined) return { kind: 'look-for-later-undo' };
  if (behindLaterUndo) return recordOutcome(state, outcome, written);
  // The operator is waiting for the undo, and not for its record.
  const undone = undoSteps(state, steps.slice(0, written), write !== undefined, outcome);
  if (isWork(undone)) return undone;
  return { ...recordOutcome(state, outcome, written, undone), undoIsOver: 'result' in undone };
}

/** An outcome does not wait for an undo that is held up. `undoReverted` takes that up afterwards. */
function isWork(undone: Undo | Move): undone is Exclude<Move, { kind: 'wait' | 'stalled' }> {
  return 'kind' in undone && undone.kind !== 'wait' && undone.kind !== 'stalled';
}

/** An undo that could not be finished is recorded with the outcome. One that was is verified first. */
function recordOutcome(
  { steps }: ClaimState,
  outcome: Outcome,
  written: number,
  undone?: Undo | Move,
): Move & { kind: 'record' } {
  const failed =
    undone && 'result' in undone && ['refused', 'partly-undone'].includes(undone.result);
  return {
    kind: 'record',
    outcome: { ...outcome, reason: withDoubt(outcome.reason, steps[written]) },
    undo: failed ? undone : undefined,
  };
}

/**
 * An undo that has begun is finished and recorded, even if the tree has stopped asking for it: the
 * revert was reverted meanwhile, or another replica recorded first that the change would stay.
 */
export function finishUndo({ steps }: ClaimState): Move {
  return isTakenBack(steps.slice(0, countWritten(steps)))
    ? { kind: 'record', revert: 'done' }
    : { kind: 'done' };
}

/** Undoes a claim that has an outcome, and whose proposal has left the tree. */
export function undoReverted(state: State, execution: Execution, outcome: Outcome): Move {
  const { undo, behindLaterUndo, authentic, now } = state;
  if (undo) return { kind: 'record-undo', undo };
  // Stacked changes come off newest first, since each was made on top of the one before.
  if (behindLaterUndo === undefined) return { kind: 'look-for-later-undo' };
  if (behindLaterUndo) return wait(now + SECOND);
  if (!state.steps) return { kind: 'read-stamps' };

  // Where later stamps have crowded a step's out, the outcome of a real claim vouches for the write.
  const isDropped = ({ index, doneAt, crowded = false }: StepProgress): boolean =>
    index < outcome.written && doneAt === undefined && crowded;
  if (state.steps.some(isDropped) && authentic === undefined) return { kind: 'authenticate' };
  const steps = state.steps.map((step) =>
    authentic && isDropped(step) ? { ...step, doneAt: execution.at } : step,
  );

  const written = countWritten(steps);
  const undone = undoSteps(
    state,
    steps.slice(0, Math.max(outcome.written, written)),
    openStep(steps) !== undefined || (outcome.result === 'unknown' && written <= outcome.written),
  );
  if ('kind' in undone) return undone;
  const verified = undone.steps.length > 0 ? verifyUndo(state, execution, undone) : undone;
  return 'kind' in verified ? verified : { kind: 'record-undo', undo: verified };
}

/**
 * The next move in taking back the steps that were written, last first, or how that has ended.
 * `nextMayHaveRun` is about the step after them.
 */
function undoSteps(
  state: State,
  written: StepProgress[],
  nextMayHaveRun: boolean,
  because?: Outcome,
): Undo | Move {
  const { undoObstacle, undoWrites = {}, afterRefusal, now: at } = state;
  const restorable = written.filter(({ step }) => undoMeans(step) === 'restores').reverse();
  // Pods that were replaced to follow the edits are replaced again, to follow their undo.
  const followers = written.filter(
    ({ step, gone, undoneAt }) => 'pods' in step && (gone === undefined || undoneAt !== undefined),
  );
  const next = state.attempt.execution?.steps[written.length];
  const lasting = nextMayHaveRun
    ? `its ${next && 'edits' in next ? 'creation or deletion' : 'command'} may have run, and only a person can find that out`
    : written.some(({ step }) => undoMeans(step) === 'impossible') && 'its command has no reverse';
  const steps: Step[] = [];
  const refuse = (reason: string): Undo => ({
    at,
    result: steps.length > 0 ? 'partly-undone' : 'refused',
    reason,
    steps,
  });
  if (restorable.length === 0) {
    const [first] = written;
    const reason = first
      ? `a ${first.step.verb} leaves nothing to undo`
      : 'nothing had been written';
    return lasting ? refuse(lasting) : { at, result: 'nothing-to-undo', reason, steps };
  }

  // All are checked before any is written, so that a refusal does not leave the action half undone.
  const left = restorable.filter(({ undoneAt }) => undoneAt === undefined);
  if (undoObstacle === undefined) return { kind: 'check-undo', steps: left };
  for (const progress of [...restorable, ...followers]) {
    const { step, index, doneAt, undoneAt } = progress;
    const write = undoWrites[index];
    if (write?.kind === 'pending') return wait(write.until);
    if (undoneAt !== undefined || write?.kind === 'written') {
      steps.push(reverse(step));
      continue;
    }
    const failure = write?.reason ?? undoObstacle;
    if (failure === null) return unlessKillSwitch(state, { kind: 'undo', index, because });
    if (!afterRefusal) {
      // A refusal is final, so no other replica may go on with the undo once it is recorded.
      const refusal: Move = { kind: 'refuse-undo', index, because, stamp: doneAt !== undefined };
      return write ? refusal : unlessKillSwitch(state, refusal);
    }
    // Another replica's undo came before the refusal.
    if (afterRefusal.undoneAt !== undefined) return wait(at);
    const inDoubt =
      beginsFirst(step) && afterRefusal.undoBegun && (!write || write.kind === 'changed');
    const reason = withDoubt(failure, { ...progress, ...afterRefusal });
    return refuse(`${reason}${inDoubt ? '; its reverse was begun, and may have run' : ''}`);
  }
  const reason = steps.map(describeStep).join('; ');
  return lasting ? refuse(`${reason}; ${lasting}`) : { at, result: 'undone', reason, steps };
}

/** Waits until the cluster runs what it had before, for as long as the change itself was given. */
function verifyUndo({ undoRollout, now }: State, { proposal }: Execution, undo: Undo): Undo | Move {
  if (!undoRollout) return { kind: 'read-undo-rollout' };
  const { steps, rolledOut } = undoRollout;
  const unverified = (why: string): Undo => ({
    ...undo,
    verified: false,
    reason: `${undo.reason}, but ${why}`,
  });
  const lost = steps.find(({ readBack }) => readBack === 'lost');
  if (lost) return unverified(`${lost.gone ?? 'someone has changed it again'} since`);
  if (rolledOut) return { ...undo, verified: true };

  const { window, sustain } = proposal.success;
  const allowed = window + Math.max(0, ...steps.map(({ step }) => syncWithin(step)));
  if (now < Math.max(0, ...steps.map(({ undoneAt = 0 }) => undoneAt)) + allowed)
    return wait(now + Math.min(5 * SECOND, sustain));
  const { kind } = proposal.service.workload;
  const advice = findKind(kind)?.workload?.waitsForEachPod
    ? `. A ${kind} waits for a pod that is not ready, so delete any such pod`
    : '';
  return unverified(`that had not rolled out after ${formatDuration(allowed)}${advice}`);
}
