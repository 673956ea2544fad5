import { encodeRecord } from '../../core/api/v1/codec.ts';
import {
  ClaimPointer,
  Execution,
  RESTORE_OFFERED_FOR,
  type RecentClaim,
} from '../../core/api/v1/execution.ts';
import { CLAIMS, recordPath } from '../../core/api/v1/paths.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import type { Time } from '../../core/base/time.ts';
import { LONGEST_RATE_WINDOW } from '../../core/config/policy.ts';
import { targetsOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt, type Incident } from '../../core/incident/fold.ts';
import { describeStep } from '../../core/verbs/describe.ts';
import { fixSteps } from '../../core/verbs/steps.ts';
import { claimMessage } from '../../present/story.ts';
import { commitThatAdded } from '../../store/git/tree.ts';
import type { NewCommit } from '../../store/records.ts';
import { redactUnder } from '../../store/redact.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { outcomeCommit, writeAttempt } from '../../store/writes.ts';
import { authorise, type Ending, type Merge } from './authorise.ts';
import type { Executor } from './executors/executor.ts';
import { executorFor } from './executors/executors.ts';
import type { Job, Reconciler } from './job.ts';
import { writesStopped } from './kill-switch.ts';
import { findLostClaim } from './lost-claim.ts';
import { takeBaseline } from './measure.ts';

export interface Seen {
  incident: Incident;
  attempt: Attempt;
}

export type Claiming =
  | { kind: 'claimed'; job: Job }
  | { kind: 'ended'; ending: Ending }
  | { kind: 'stopped'; reason: string }
  | { kind: 'not-yet' };

function isUnchanged(attempt: Attempt, seen: Seen): boolean {
  return phaseOf(attempt) === 'to-run' && attempt.merged === seen.attempt.merged;
}

export async function endUnclaimed(
  { records, clock }: Reconciler,
  seen: Seen,
  ending: Ending,
): Promise<Claiming> {
  const value = await redactUnder(records.latest, ending);
  const wrote = await writeAttempt(records, 'routine', seen, (attempt, incident) =>
    isUnchanged(attempt, seen)
      ? [outcomeCommit(incident, attempt, { at: clock.now(), written: 0, ...value })]
      : [],
  );
  return wrote ? { kind: 'ended', ending: value } : { kind: 'not-yet' };
}

/** The real reads, and the server's own dry run of each write. */
async function rehearse(hands: Executor[], { steps }: Proposal): Promise<Ending> {
  for (const [index, hand] of hands.entries()) {
    const write = await hand.rehearse();
    if (write.kind === 'changed') return { result: 'stale', reason: write.reason };
    // The server sees each step alone, and an autoscaler's new minimum is valid only after its new maximum.
    const buildsOnLast = [steps[index - 1], steps[index]].every(
      (step) => step && 'path' in step && step.target.kind === 'HorizontalPodAutoscaler',
    );
    if (write.kind === 'denied' && !buildsOnLast)
      return { result: 'failed', reason: `the dry run was refused: ${write.reason}` };
  }
  return {
    result: 'dry-run',
    reason: `it would have done this: ${steps.map(describeStep).join('; ')}`,
  };
}

/** A pointer stays while a limit may count it, or while its change is still to be restored. */
function isSpent({ held, at, restoreAt = 0 }: RecentClaim, now: Time): boolean {
  return !held && now > Math.max(at + LONGEST_RATE_WINDOW, restoreAt + RESTORE_OFFERED_FOR);
}

async function pointerFiles(
  snapshot: Snapshot,
  { incident, attempt }: Seen,
  { at, proposal }: Execution,
): Promise<NewCommit['files']> {
  const spent = (await snapshot.claims()).filter((claim) => isSpent(claim, at));
  const pointer = {
    attempt: attempt.path,
    at,
    environment: proposal.environment,
    service: proposal.service.name,
    targets: targetsOf(proposal),
    restoreAt: proposal.lasts === undefined ? undefined : at + proposal.lasts,
  };
  return {
    ...Object.fromEntries(spent.map((claim) => [claim.pointer, null])),
    [`${CLAIMS}/${incident.id}.${attempt.number}`]: encodeRecord(ClaimPointer, pointer),
  };
}

/** Decides, checks the live values, and pushes the claim. That push is the lock. */
export async function claimMerged(
  reconciler: Reconciler,
  snapshot: Snapshot,
  seen: Seen,
  merge: Merge,
): Promise<Claiming> {
  const { records, clock } = reconciler;
  const first = await authorise(
    reconciler,
    snapshot,
    seen.incident,
    seen.attempt,
    merge,
    clock.now(),
  );
  if (first.kind === 'held') return { kind: 'not-yet' };

  // No claim has a hash yet, and any other will do for looking.
  const unclaimed = {
    claim: snapshot.commit,
    claimedAt: clock.now(),
    incident: seen.incident,
    attempt: seen.attempt.number,
    pullRequest: merge.number,
  };
  const hands = fixSteps(first.proposal?.steps ?? [], clock.now()).map((step, index) =>
    executorFor(reconciler, { step, index, ...unclaimed }),
  );
  const lost = hands[0] && (await findLostClaim(reconciler, seen.attempt, hands[0]));
  if (lost) return endUnclaimed(reconciler, seen, lost);
  if (first.kind === 'refused') return endUnclaimed(reconciler, seen, first.ending);
  const { proposal } = first;

  const [stopped, baseline, ...obstacles] = await Promise.all([
    writesStopped(reconciler),
    takeBaseline(reconciler, proposal, seen.attempt),
    ...hands.map((hand) => hand.obstacle('do')),
  ]);
  if (stopped !== undefined) return { kind: 'stopped', reason: stopped };
  const obstacle = obstacles.find((reason) => reason !== undefined);
  if (obstacle !== undefined)
    return endUnclaimed(reconciler, seen, { result: 'stale', reason: obstacle });
  const rehearsed =
    proposal.mode === 'live'
      ? undefined
      : await redactUnder(records.latest, await rehearse(hands, proposal));

  let result: Claiming = { kind: 'not-yet' };
  await writeAttempt(records, 'urgent', seen, async (attempt, incident, tip) => {
    result = { kind: 'not-yet' };
    const at = clock.now();
    // Decided once more on the very commit that the claim goes on top of.
    const added = await commitThatAdded(tip.git, tip.commit, recordPath(attempt, 'proposal'));
    const authority =
      isUnchanged(attempt, seen) && added === merge.commit
        ? await authorise(reconciler, tip, incident, attempt, merge, at)
        : undefined;
    if (authority?.kind !== 'granted') return [];
    const { governance, approval, approvers } = authority.decision;
    const execution: Execution = {
      at,
      pullRequest: merge.number,
      approvers,
      decision: { rules: tip.commit, governance: governance.summary, approval: approval.summary },
      steps: fixSteps(proposal.steps, at),
      baseline,
      consent: merge.consent,
      proposal,
    };
    const text = encodeRecord(Execution, execution);
    const files = { [recordPath(attempt, 'execution')]: text };
    const message = claimMessage(incident, execution);
    if (rehearsed) {
      result = { kind: 'ended', ending: rehearsed };
      return [
        { message, files },
        outcomeCommit(incident, { ...attempt, execution }, { at, written: 0, ...rehearsed }),
      ];
    }
    const claim = await records.repository.writeBlob(text);
    result = {
      kind: 'claimed',
      job: { incident, attempt: { ...attempt, execution, claim }, execution, claim },
    };
    return [{ message, files: { ...files, ...(await pointerFiles(tip, seen, execution)) } }];
  });
  return result;
}
