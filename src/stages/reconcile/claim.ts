import { fixSteps } from '../../core/change/render.ts';
import { LONGEST_RATE_WINDOW } from '../../core/config/policy.ts';
import { targetsOf } from '../../core/governance/policy.ts';
import { encodeRecord } from '../../core/records/codec.ts';
import {
  ClaimPointer,
  Execution,
  RESTORE_OFFERED_FOR,
  type Claim,
} from '../../core/records/execution.ts';
import { phaseOf, type Attempt, type Incident } from '../../core/records/fold.ts';
import { CLAIMS, recordPath } from '../../core/records/paths.ts';
import type { Proposal } from '../../core/records/proposal.ts';
import type { Time } from '../../core/time.ts';
import { describeStep } from '../../present/steps.ts';
import { claimMessage } from '../../present/story.ts';
import { writeAttempt } from '../../runtime/context.ts';
import { outcomeDraft } from '../../runtime/drafts.ts';
import type { Draft } from '../../runtime/records.ts';
import type { Snapshot } from '../../runtime/snapshot.ts';
import { commitThatAdded } from '../../runtime/tree.ts';
import { redactUnder } from '../../tools/redact-and-cap.ts';
import { authorise, type Ending, type Merge } from './authorise.ts';
import type { Hand } from './hands/hand.ts';
import { handFor } from './hands/hands.ts';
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
      ? [outcomeDraft(incident, attempt, { at: clock.now(), written: 0, ...value })]
      : [],
  );
  return wrote ? { kind: 'ended', ending: value } : { kind: 'not-yet' };
}

/** The real reads, and the server's own dry run of each write. */
async function rehearse(hands: Hand[], { steps }: Proposal): Promise<Ending> {
  for (const [index, hand] of hands.entries()) {
    const write = await hand.rehearse();
    if (write.kind === 'changed') return { result: 'stale', reason: write.reason };
    // The server sees each step alone, and an autoscaler's new minimum is valid only after its new maximum.
    const buildsOnLast = steps[index]?.verb === 'scale' && steps[index - 1]?.verb === 'scale';
    if (write.kind === 'denied' && !buildsOnLast)
      return { result: 'failed', reason: `the dry run was refused: ${write.reason}` };
  }
  return {
    result: 'dry-run',
    reason: `it would have done this: ${steps.map(describeStep).join('; ')}`,
  };
}

/** A pointer stays while a limit may count it, or while its change is still to be restored. */
function isSpent({ held, at, restoreAt = 0 }: Claim, now: Time): boolean {
  return !held && now > Math.max(at + LONGEST_RATE_WINDOW, restoreAt + RESTORE_OFFERED_FOR);
}

async function pointerFiles(
  snapshot: Snapshot,
  { incident, attempt }: Seen,
  { at, proposal }: Execution,
): Promise<Draft['files']> {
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
    handFor(reconciler, { step, index, ...unclaimed }),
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
        outcomeDraft(incident, { ...attempt, execution }, { at, written: 0, ...rehearsed }),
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
