import type { Execution, Outcome, OutcomeSummary } from '../api/v1/execution.ts';
import { recordPath } from '../api/v1/paths.ts';
import { formatDuration, HOUR, SECOND } from '../base/time.ts';
import { needsReconciling, phaseOf, type Attempt } from '../incident/fold.ts';
import { symptomsOf } from '../predict/symptoms.ts';
import { judgeFix } from '../predict/verdict.ts';
import { isMiss, judgeSamples, sampleInterval } from '../predict/verification.ts';
import { describeStep } from '../verbs/steps.ts';
import {
  countWritten,
  failedStep,
  isStamped,
  isTakenBack,
  openStep,
  stillTrue,
  syncWithin,
  withDoubt,
} from './progress.ts';
import {
  stalledBy,
  unlessKillSwitch,
  wait,
  type ClaimState,
  type Move,
  type State,
  type WriteResult,
} from './state.ts';
import {
  authenticate,
  endClaim,
  endReverted,
  finishUndo,
  NOT_AUTHENTIC,
  undoReverted,
} from './undo.ts';

// The reconciler's state machine, from a merge to a conclusion. undo.ts has the rest.
//
//   merged ─▶ claim ─▶ write each step ─▶ verify ─▶ conclude ─▶ cancel, undo ─▶ record

const LOST_CLAIM: OutcomeSummary = {
  result: 'unknown',
  reason:
    'its target has the stamp of a claim that the repository does not hold, so it has probably run and history was rewritten. Pullcord will not run it again, and cannot undo it',
};

/** Whether it has ended, and by its records has left something in place. */
function isInPlace({ execution, merged, outcome, undo }: Attempt): boolean {
  const left = outcome?.result === 'unknown' || (outcome?.written ?? 0) > 0;
  return left && execution !== undefined && merged !== undefined && !undo;
}

export function mayHaveMove(attempt: Attempt): boolean {
  return needsReconciling(attempt) || isInPlace(attempt);
}

/** A copy of a real claim has the real one's hash, and so would find its stamps. */
function isMisplaced({ attempt, environment }: State, { proposal }: Execution): boolean {
  return (
    proposal.path !== recordPath(attempt, 'proposal') ||
    proposal.environment !== environment ||
    proposal.mode !== 'live'
  );
}

export function nextMove(state: State): Move {
  const { attempt, steps, now: at } = state;
  const { execution, outcome } = attempt;
  if (!mayHaveMove(attempt)) return { kind: 'done' };
  if (!execution) return claim(state);
  if (isMisplaced(state, execution)) {
    const { reason } = NOT_AUTHENTIC;
    return {
      kind: 'record',
      outcome: { at, written: 0, ...NOT_AUTHENTIC },
      undo: { at, result: 'refused', reason, steps: [] },
      refusal: reason,
    };
  }
  const isReverted = phaseOf(attempt) === 'to-undo';
  if (isReverted && outcome) return undoReverted(state, execution, outcome);
  if (!steps) return { kind: 'read-stamps' };
  const claimed = { ...state, execution, steps };
  if (isReverted) return endReverted(claimed);
  if (outcome) return finishUndo(claimed);
  return state.conclusion ? endClaim(claimed, state.conclusion) : run(claimed);
}

/** Decides again, checks the live values, and pushes the claim. That push is the lock. */
function claim(state: State): Move {
  const { authorisation, claimIsLost, killSwitch, baseline, obstacle, rehearsal } = state;
  const end = (outcome: OutcomeSummary): Move => ({ kind: 'record-unclaimed', outcome });
  if (!authorisation) return { kind: 'authorise' };
  // Lifting the switch must never set off what was merged under it.
  const blocked =
    killSwitch && !state.switchUnreadable && end({ result: 'blocked', reason: killSwitch });
  if (authorisation.kind === 'pending')
    return killSwitch === undefined
      ? { kind: 'read-kill-switch' }
      : blocked || wait(authorisation.until);
  // Before a refusal too: a fix that has run looks stale, and would be proposed afresh.
  if (authorisation.proposal && claimIsLost === undefined)
    return { kind: 'look-for-lost-claim', proposal: authorisation.proposal };
  if (claimIsLost) return end(LOST_CLAIM);
  if (authorisation.kind === 'refused') return end(authorisation.outcome);

  const { proposal, merge } = authorisation;
  if (baseline === undefined) return { kind: 'check-targets', proposal };
  if (killSwitch) return blocked || stalledBy(killSwitch);
  if (obstacle) return end({ result: 'stale', reason: obstacle });
  if (proposal.mode !== 'live' && !rehearsal) return { kind: 'rehearse', proposal };
  return { kind: 'claim', merge, baseline, rehearsal };
}

/**
 * Whether a verification has gone unwatched for so long that another replica may have ended it well,
 * and today's readings would say nothing of the fix.
 */
function wasAway({ execution, steps, samples, now }: ClaimState): boolean {
  const writtenAt = Math.max(...steps.map(({ doneAt }) => doneAt ?? Infinity));
  const dueAt = writtenAt + execution.proposal.success.window;
  return now > Math.max(dueAt, samples.at(-1)?.at ?? 0) + HOUR;
}

/** Takes a claim from its first write to its conclusion. */
function run(state: ClaimState): Move {
  const { steps, outdated, write, now } = state;
  const isUnproven = !state.justClaimed && !isStamped(steps);
  if (outdated === undefined && (isUnproven || wasAway(state))) return { kind: 'fetch-records' };
  // What has come in may be a revert, or another replica's outcome.
  if (outdated) return wait(now);
  if (isUnproven && !state.authentic) return authenticate(state);

  if (write) return afterWrite(state, write);
  // A step that has begun is past stopping, and only has to be waited for.
  const open = openStep(steps);
  if (open) return { kind: 'await-end', index: open.index };
  const isWritten = countWritten(steps) === steps.length;
  if (isTakenBack(steps))
    return conclude(state, {
      result: isWritten ? 'no-effect' : 'failed',
      reason: 'Pullcord took it back, and its note of why is gone',
    });
  return isWritten ? verify(state) : writeNext(state, isUnproven);
}

function writeNext(state: ClaimState, isUnproven: boolean): Move {
  const { execution, steps, killSwitch, authorisation, readBack, now } = state;
  const index = countWritten(steps);
  // First, since under the switch in git a new decision would refuse what only has to wait.
  if (killSwitch === undefined) return { kind: 'read-kill-switch' };
  if (killSwitch && steps[index]?.begun) {
    const reason = `${killSwitch}, so its linked pull request was closed`;
    return conclude(state, { result: 'blocked', reason });
  }
  if (killSwitch) return stalledBy(killSwitch);

  // A claim that nothing has been written for is trusted no more than a merge is.
  if (isUnproven) {
    if (!authorisation) return { kind: 'authorise' };
    if (authorisation.kind === 'pending') return wait(authorisation.until);
    if (authorisation.kind === 'refused') return conclude(state, authorisation.outcome);
  }
  if (now >= execution.proposal.expiresAt)
    return conclude(state, stoppedAt(index, `it expired before step ${index + 1} was written`));

  // A step waits until the one before it has reached the cluster: a restart must find its new config there.
  const previous = steps[index - 1];
  if (previous) {
    if (!readBack) return { kind: 'read-back', steps: [previous] };
    if (readBack.includes('lost'))
      return conclude(state, stoppedAt(index, 'someone changed what an earlier step had written'));
    if (readBack.includes('syncing')) {
      const allowed = syncWithin(previous.step);
      if (now < (previous.doneAt ?? 0) + allowed) return wait(now + 5 * SECOND);
      const reason = `its commit had not reached the cluster after ${formatDuration(allowed)}`;
      return conclude(state, stoppedAt(index, reason));
    }
  }
  return unlessKillSwitch(state, { kind: 'write', index });
}

function stoppedAt(index: number, reason: string): OutcomeSummary {
  return { result: index === 0 ? 'stale' : 'failed', reason };
}

function afterWrite(state: ClaimState, write: WriteResult): Move {
  const index = countWritten(state.steps);
  switch (write.kind) {
    // Each step gets a pass of its own, which starts from the newest records.
    case 'written':
      return wait(state.now);
    case 'pending':
      return wait(write.until);
    case 'changed':
      return conclude(state, stoppedAt(index, write.reason));
    case 'denied':
      return conclude(state, failedStep(index, write.reason));
    case 'unknown': {
      // What it did is for a person to find out, so nothing is taken back around it.
      const reason = `step ${index + 1}: ${write.reason}`;
      return conclude(state, { result: 'unknown', reason }, false);
    }
  }
}

/** What else has happened costs more to read than a sample, so it is read at one in this many, and at the end. */
const LOOK_AROUND = 4;

/** Reads every write back and takes a sample, until the samples say how the change came out. */
function verify(state: ClaimState): Move {
  const { execution, steps, samples, readBack, watchedBefore, surroundings, now } = state;
  const { diagnosis } = state.attempt;
  const { proposal, baseline } = execution;
  const due = (samples.at(-1)?.at ?? -Infinity) + sampleInterval(proposal.success);
  if (!readBack) return now < due ? wait(due) : { kind: 'read-back', steps };

  const hadArrived = samples.some(({ progress }) => progress !== 'syncing');
  const lost = steps.find(
    ({ doneAt, index }) =>
      doneAt === undefined ||
      readBack[index] === 'lost' ||
      (hadArrived && readBack[index] === 'syncing'),
  );
  // Whoever changed it knows something that Pullcord does not, so it is never fought over.
  if (lost) {
    const reason = `someone else has changed what was written, which was ${describeStep(lost.step)}`;
    return conclude(state, { result: 'overridden', reason: withDoubt(reason, lost) }, false);
  }

  if (watchedBefore === undefined) return { kind: 'sample', syncing: readBack.includes('syncing') };
  const watch = {
    criterion: proposal.success,
    onMiss: proposal.onMiss,
    baseline,
    writtenAt: Math.max(...steps.map(({ doneAt }) => doneAt ?? 0)),
    syncWithin: Math.max(...steps.map(({ step }) => syncWithin(step))),
    samples,
    watchedBefore,
    symptoms: symptomsOf(state.incident, execution, diagnosis),
  };
  if (samples.length % LOOK_AROUND !== 0 && !judgeSamples(watch)) return wait(due);
  if (!surroundings) return { kind: 'read-surroundings' };
  const found = judgeFix(execution, diagnosis, watch, surroundings);
  if (!found) return wait(due);
  // A commit that never arrived must not be left to arrive some day, unwatched.
  const takeBack =
    found.result === 'failed' || (isMiss(found.result) && proposal.onMiss === 'undo');
  return conclude(state, found, takeBack);
}

/** If a process has begun to take the claim back, the outcome in its stamp comes before what this one found. */
function conclude(
  state: ClaimState,
  found: OutcomeSummary & Partial<Outcome>,
  takeBack = true,
): Move {
  const { steps, savedOutcomes, justClaimed, now } = state;
  if (!savedOutcomes && !justClaimed) return { kind: 'read-saved-outcomes' };
  const saved = stillTrue(savedOutcomes ?? [], steps);
  const conclusion = saved
    ? { ...saved, takeBack: true }
    : { at: now, written: countWritten(steps), ...found, takeBack };
  return { kind: 'conclude', conclusion };
}
