import {
  RESTORE_OFFERED_FOR,
  type Execution,
  type OutcomeSummary,
  type RecentClaim,
} from '../../core/api/v1/execution.ts';
import { recordPath } from '../../core/api/v1/paths.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import { SECOND, type Time } from '../../core/base/time.ts';
import { LONGEST_RATE_WINDOW } from '../../core/config/policy.ts';
import { parseStampName } from '../../core/edit/stamp.ts';
import { targetsOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt } from '../../core/incident/fold.ts';
import type { Facts, Move } from '../../core/reconcile/state.ts';
import { describeStep, fixSteps } from '../../core/verbs/steps.ts';
import { claimMessage } from '../../present/commit-messages.ts';
import { DONE, waitUntil, type StepResult } from '../../runtime/queue.ts';
import { commitThatAdded } from '../../store/git/tree.ts';
import type { NewCommit } from '../../store/records.ts';
import type { View } from '../../store/store.ts';
import { claimPointerFile, outcomeCommit, recordFile } from '../../store/writes.ts';
import { decideAgain } from './authorise.ts';
import type { Pass } from './context.ts';
import type { Executor } from './executors/executor.ts';
import { executorFor } from './executors/executors.ts';
import { readKillSwitch } from './kill-switch.ts';
import { takeBaseline } from './measure.ts';

/** No claim has a hash yet, and any other will do for looking. */
function previewExecutors(pass: Pass, proposal: Proposal): Executor[] {
  const [claim, claimedAt] = [pass.view.commit, pass.clock.now()];
  const steps = fixSteps(proposal.steps, claimedAt);
  return steps.map((step, index) => executorFor({ ...pass, claim, claimedAt, steps, step, index }));
}

async function lacksAny({ snapshot }: View, prefixes: string[]): Promise<boolean> {
  const entries = await Promise.all(
    (await snapshot.claims()).map(({ attempt }) =>
      snapshot.entry(recordPath({ path: attempt }, 'execution')),
    ),
  );
  return prefixes.some((prefix) => !entries.some((entry) => entry?.oid.startsWith(prefix)));
}

/**
 * A force push can drop a claim that no replica remembers, and the attempt then looks as if it had
 * yet to run. Its stamp gives it away: a write since the diagnosis, by a claim that is not on record.
 */
export async function isClaimLost(pass: Pass, proposal: Proposal): Promise<boolean> {
  const { store, clock } = pass;
  // An older claim's pointer may be gone.
  const since = Math.max(pass.attempt.diagnosis?.at ?? 0, clock.now() - LONGEST_RATE_WINDOW);
  const [first] = previewExecutors(pass, proposal);
  const writers = [...((await first?.stamps()) ?? [])].flatMap(([name, { at }]) => {
    const { claim, mark } = parseStampName(name);
    return at + SECOND > since && (mark === 'do' || mark === 'do-begun') ? claim : [];
  });
  // Another replica may have claimed a moment ago.
  return (
    writers.length > 0 &&
    (await lacksAny(store.latest, writers)) &&
    (await lacksAny(await store.sync(), writers))
  );
}

export async function checkTargets(pass: Pass, proposal: Proposal): Promise<Partial<Facts>> {
  const [killSwitch, baseline, ...obstacles] = await Promise.all([
    readKillSwitch(pass),
    takeBaseline(pass, proposal),
    ...previewExecutors(pass, proposal).map((executor) => executor.obstacle('do')),
  ]);
  return { ...killSwitch, baseline, obstacle: obstacles.find(Boolean) ?? null };
}

/** A dry run: the real reads, and the server's own dry run of each write. */
export async function rehearse(pass: Pass, proposal: Proposal): Promise<OutcomeSummary> {
  const { steps } = proposal;
  for (const [index, executor] of previewExecutors(pass, proposal).entries()) {
    const write = await executor.write('do', { dryRun: true });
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
  { snapshot }: View,
  { incident, attempt }: Pass,
  { at, proposal }: Execution,
): Promise<NewCommit['files']> {
  const spent = (await snapshot.claims()).filter((claim) => isSpent(claim, at));
  return {
    ...Object.fromEntries(spent.map((claim) => [claim.pointer, null])),
    ...claimPointerFile(incident, attempt, {
      attempt: attempt.path,
      at,
      environment: proposal.environment,
      service: proposal.service.name,
      targets: targetsOf(proposal),
      restoreAt: proposal.lasts === undefined ? undefined : at + proposal.lasts,
    }),
  };
}

/** Whether it still waits for a claim, with the proposal that it was seen to have. */
function isUnclaimed(attempt: Attempt, pass: Pass): boolean {
  return phaseOf(attempt) === 'to-run' && attempt.merged === pass.attempt.merged;
}

/** For a push that found the attempt changed. */
function tryAgain({ clock }: Pass): StepResult {
  return waitUntil(clock.now() + 2 * SECOND);
}

export async function recordUnclaimed(pass: Pass, summary: OutcomeSummary): Promise<StepResult> {
  const { store, clock } = pass;
  const outcome = await store.redact(summary);
  const wrote = await store.writeAttempt('routine', pass, (attempt, incident) =>
    isUnclaimed(attempt, pass)
      ? [outcomeCommit(incident, attempt, { at: clock.now(), written: 0, ...outcome })]
      : [],
  );
  return wrote ? { kind: 'refused', reason: outcome.reason } : tryAgain(pass);
}

/** A dry run's claim goes in one push with its outcome, so nothing can ever take it for work to do. */
export async function pushClaim(
  pass: Pass,
  { merge, baseline, rehearsal }: Move & { kind: 'claim' },
): Promise<Facts | StepResult> {
  const { store, clock } = pass;
  const rehearsed = rehearsal && (await store.redact(rehearsal));
  let result: Facts | StepResult | undefined;
  await store.writeAttempt('urgent', pass, async (attempt, incident, tip) => {
    result = undefined;
    const at = clock.now();
    // Decided once more on the very commit that the claim goes on top of.
    const path = recordPath(attempt, 'proposal');
    const added = await commitThatAdded(tip.snapshot.git, tip.commit, path);
    if (!isUnclaimed(attempt, pass) || added !== merge.commit) return [];
    const authorisation = await decideAgain({ ...pass, view: tip, incident, attempt }, merge, at);
    if (authorisation.kind !== 'granted') return [];
    const { proposal, decision } = authorisation;
    const { governance, approval, approvers } = decision;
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
    const files = recordFile(attempt, 'execution', execution);
    const message = claimMessage(incident, execution);
    if (rehearsed) {
      const { reason } = rehearsed;
      result = rehearsed.result === 'dry-run' ? DONE : { kind: 'refused', reason };
      const outcome = { at, written: 0, ...rehearsed };
      return [{ message, files }, outcomeCommit(incident, { ...attempt, execution }, outcome)];
    }
    const claim = await store.repository.writeBlob(files[recordPath(attempt, 'execution')] ?? '');
    result = {
      incident,
      attempt: { ...attempt, execution, claim },
      justClaimed: true,
      steps: execution.steps.map((step, index) => ({ step, index })),
    };
    return [{ message, files: { ...files, ...(await pointerFiles(tip, pass, execution)) } }];
  });
  return result ?? tryAgain(pass);
}
