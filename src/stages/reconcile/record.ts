import { SETBACK_RESULTS } from '../../core/govern/grants.ts';
import type { Attempt } from '../../core/incident/fold.ts';
import { isRequest } from '../../core/incident/request.ts';
import { returnedAt, revertedByPerson, troublesIn } from '../../core/predict/track-record.ts';
import type { FinalRecords } from '../../core/reconcile/state.ts';
import { returnMessage, revertMessage, undoMessage } from '../../present/commit-messages.ts';
import type { Context } from '../../runtime/context.ts';
import { controller, DONE, type Controller } from '../../runtime/queue.ts';
import type { NewCommit } from '../../store/records.ts';
import type { View } from '../../store/store.ts';
import { outcomeCommit, recordFile, revertFile, setbackFile } from '../../store/writes.ts';
import type { ClaimedPass } from './context.ts';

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
    if (last && at !== undefined && !isRequest(incident))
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

/** Records a setback for each fix whose cause came back, since the track record forgets it in time. */
export function watchReturns({ store }: Context): Controller {
  return controller('returns', async () => {
    const view = store.latest;
    const fixed = await view.recentlyFixed();
    if (fixed.length === 0) return DONE;
    const troubles = (await store.activeIncidents(view)).flatMap(troublesIn);

    for (const incident of await view.readableIncidents(fixed)) {
      for (const attempt of incident.attempts) {
        const { execution } = attempt;
        const at = isRequest(incident) ? undefined : returnedAt(attempt, troubles);
        if (!execution || at === undefined) continue;
        const plan = async ({ snapshot }: View): Promise<NewCommit[]> => {
          const files = await setbackFile(snapshot, execution.proposal, attempt, at);
          return files ? [{ message: returnMessage(incident, execution), files }] : [];
        };
        if ((await plan(view)).length > 0) await store.write('routine', plan);
      }
    }
    return DONE;
  });
}
