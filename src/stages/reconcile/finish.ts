import { encodeRecord } from '../../core/api/v1/codec.ts';
import { Undo, type Outcome } from '../../core/api/v1/execution.ts';
import { recordPath } from '../../core/api/v1/paths.ts';
import { SETBACK_RESULTS, setbackFolder } from '../../core/govern/grants.ts';
import type { Attempt } from '../../core/incident/fold.ts';
import { revertedByPerson } from '../../core/predict/track-record.ts';
import { revertMessage, undoMessage } from '../../present/story.ts';
import type { NewCommit } from '../../store/records.ts';
import { redactUnder } from '../../store/redact.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { outcomeCommit, writeAttempt } from '../../store/writes.ts';
import type { Job, Reconciler } from './job.ts';

export interface Ended {
  outcome?: Outcome;
  /** Removes the proposal, as `git revert` would. `done` says that the undo has already been written. */
  revert?: 'due' | 'done' | false;
  undo?: Undo;
}

/** In the same commit as what it tells of, so that a grant to merge by itself is suspended at once. */
async function setbackFile(
  snapshot: Snapshot,
  { execution: { proposal } }: Job,
  attempt: Attempt,
): Promise<NewCommit['files']> {
  const { outcome, undo } = attempt;
  const missedAt = outcome && SETBACK_RESULTS.includes(outcome.result) ? outcome.at : undefined;
  const at = missedAt ?? (undo && revertedByPerson(attempt, undo.at));
  const path = `${setbackFolder(proposal)}/${at ?? ''}`;
  if (at === undefined || (await snapshot.entry(path))) return {};
  return { [path]: `${attempt.path}\n` };
}

/** Commits how a claim ended, leaving out whatever another replica has recorded first. */
export async function recordEnd(
  { records, log }: Reconciler,
  job: Job,
  ended: Ended,
): Promise<void> {
  // A reason can quote the cluster's answer, and an admission webhook can say anything.
  const clean = async <T extends { reason: string }>(record?: T): Promise<T | undefined> =>
    record && { ...record, reason: await redactUnder(records.latest, record.reason) };
  const [outcome, undo] = [await clean(ended.outcome), await clean(ended.undo)];

  const wrote = await writeAttempt(
    records,
    undo || ended.revert ? 'urgent' : 'routine',
    job,
    async (attempt, incident, snapshot) => {
      const drafts: NewCommit[] = [];
      if (outcome && !attempt.outcome) drafts.push(outcomeCommit(incident, attempt, outcome));
      // An undo that has happened is recorded whatever the outcome says. One that has not follows the first outcome.
      if (
        attempt.merged &&
        (ended.revert === 'done' || (ended.revert === 'due' && !attempt.outcome))
      ) {
        drafts.push({
          message: revertMessage(incident, attempt),
          files: { [recordPath(attempt, 'proposal')]: null },
        });
      }
      if (undo && !attempt.undo) {
        drafts.push({
          message: undoMessage(incident, attempt, undo),
          files: { [recordPath(attempt, 'undo')]: encodeRecord(Undo, undo) },
        });
      }
      const last = drafts.at(-1);
      if (last)
        Object.assign(
          last.files,
          await setbackFile(snapshot, job, {
            ...attempt,
            outcome: attempt.outcome ?? outcome,
            undo: attempt.undo ?? undo,
          }),
        );
      return drafts;
    },
  );
  if (wrote)
    log.info(
      { attempt: job.attempt.path, outcome: outcome?.result, undo: undo?.result },
      'recorded how a change ended',
    );
}
