import { SECOND } from '../../core/base/time.ts';
import { SETBACK_RESULTS } from '../../core/govern/grants.ts';
import { phaseOf, type Attempt } from '../../core/incident/fold.ts';
import { revertedByPerson } from '../../core/predict/track-record.ts';
import type { FinalRecords, OutcomeSummary } from '../../core/reconcile/state.ts';
import { revertMessage, undoMessage } from '../../present/commit-messages.ts';
import { waitUntil, type StepResult } from '../../runtime/queue.ts';
import type { NewCommit } from '../../store/records.ts';
import { outcomeCommit, recordFile, revertFile, setbackFile } from '../../store/writes.ts';
import type { ClaimedPass, Pass } from './context.ts';

/** Whether it still waits for a claim, with the proposal that it was seen to have. */
export function isUnclaimed(attempt: Attempt, pass: Pass): boolean {
  return phaseOf(attempt) === 'to-run' && attempt.merged === pass.attempt.merged;
}

/** For a push that found the attempt changed. */
export function tryAgain({ clock }: Pass): StepResult {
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

/** When it missed, or a person reverted it. */
function setbackAt(attempt: Attempt): number | undefined {
  const { outcome, undo } = attempt;
  if (outcome && SETBACK_RESULTS.includes(outcome.result)) return outcome.at;
  return undo && revertedByPerson(attempt, undo.at);
}

/** Commits how a claim ended, leaving out whatever another replica has recorded first. */
export async function recordEnd(claimed: ClaimedPass, records: FinalRecords): Promise<void> {
  const { store, log } = claimed;
  // A reason can quote the cluster's answer, and an admission webhook can say anything.
  const redact = async <T extends { reason: string }>(record?: T): Promise<T | undefined> =>
    record && { ...record, reason: await store.redact(record.reason) };
  const { revert } = records;
  const [outcome, undo] = [await redact(records.outcome), await redact(records.undo)];

  const priority = undo || revert ? 'urgent' : 'routine';
  const wrote = await store.writeAttempt(priority, claimed, async (attempt, incident, tip) => {
    const commits: NewCommit[] = [];
    if (outcome && !attempt.outcome) commits.push(outcomeCommit(incident, attempt, outcome));
    // An undo that has happened is recorded whatever the outcome says. One that has not follows the first outcome.
    if (attempt.merged && (revert === 'done' || (revert === 'due' && !attempt.outcome)))
      commits.push({ message: revertMessage(incident, attempt), files: revertFile(attempt) });
    if (undo && !attempt.undo)
      commits.push({
        message: undoMessage(incident, attempt, undo),
        files: recordFile(attempt, 'undo', undo),
      });

    // In the same commit as what it tells of, so that a grant to merge by itself is suspended at once.
    const last = commits.at(-1);
    const at = setbackAt({
      ...attempt,
      outcome: attempt.outcome ?? outcome,
      undo: attempt.undo ?? undo,
    });
    if (last && at !== undefined)
      Object.assign(
        last.files,
        await setbackFile(tip.snapshot, claimed.execution.proposal, attempt, at),
      );
    return commits;
  });
  if (wrote)
    log.info(
      { attempt: claimed.attempt.path, outcome: outcome?.result, undo: undo?.result },
      'recorded how a change ended',
    );
}
