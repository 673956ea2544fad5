import type { Result } from '../api/v1/execution.ts';
import type { Run } from '../api/v1/prediction.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { DAY, type Time } from '../base/time.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { sameRef } from '../kinds/objects.ts';
import { firingsIn } from './verdict.ts';
import { isMiss } from './verification.ts';

const RETURNS_WITHIN = DAY;

/** Any other result says nothing of the action: it never ran, or nobody saw what it did. */
const JUDGED: Result[] = ['fixed', 'partly-fixed', 'no-effect', 'made-worse', 'failed'];

interface Subject {
  environment: string;
  workload: WorkloadRef;
  action: string;
}

/** Pullcord reverts only a miss, and restoring a temporary action when it is due says nothing against it. */
export function revertedByPerson(
  { execution, outcome, merged, undo }: Attempt,
  now: Time,
): Time | undefined {
  const at = undo?.at ?? now;
  const stood =
    outcome && outcome.written > 0 && !isMiss(outcome.result) && outcome.result !== 'failed';
  return execution && stood && !merged && at < execution.at + (execution.proposal.lasts ?? Infinity)
    ? at
    : undefined;
}

/**
 * When an alert that a change was for first fired again, if within a day and before the change was
 * taken back. `firings` are those of its environment, oldest first.
 */
export function returnedAt(
  { execution, outcome, undo }: Attempt,
  firings: ReturnType<typeof firingsIn>,
): Time | undefined {
  if (!execution || !outcome) return undefined;
  const { workload } = execution.proposal.service;
  const { clears } = execution.proposal.prediction;
  const until = Math.min(
    outcome.at + RETURNS_WITHIN,
    undo?.result === 'undone' ? undo.at : Infinity,
  );
  return firings.find(
    ({ name, service, startedAt }) =>
      startedAt > outcome.at &&
      startedAt <= until &&
      sameRef(service.workload, workload) &&
      (clears.length === 0 || clears.includes(name)),
  )?.startedAt;
}

/** Each time that an action ran on a workload, newest first. A fix whose alerts returned has not worked. */
export function runsOf(
  incidents: Incident[],
  { environment, workload, action }: Subject,
  now: Time,
): Run[] {
  const here = incidents.filter(({ opening }) => opening.environment === environment);
  const firings = firingsIn(here).filter(({ service }) => sameRef(service.workload, workload));
  return here
    .flatMap(({ attempts }) => attempts)
    .flatMap((attempt): Run[] => {
      const { path, diagnosis, execution, outcome } = attempt;
      const revertedAt = revertedByPerson(attempt, now);
      if (outcome?.result === 'rejected' || outcome?.result === 'reverted') {
        const blamed = diagnosis?.hypotheses[0]?.service.workload;
        const isIt = diagnosis?.choice?.action === action && blamed && sameRef(blamed, workload);
        return isIt ? [{ attempt: path, at: outcome.at, result: 'rejected', revertedAt }] : [];
      }
      if (!execution || !outcome?.written || !JUDGED.includes(outcome.result)) return [];
      const { proposal, baseline } = execution;
      if (proposal.action !== action || !sameRef(proposal.service.workload, workload)) return [];
      const returned = returnedAt(attempt, firings) !== undefined;
      const { measured, observed } = outcome;
      const moved = baseline && measured !== undefined ? measured / baseline - 1 : undefined;
      return [
        {
          attempt: path,
          at: outcome.at,
          result: outcome.result !== 'fixed' ? 'missed' : returned ? 'returned' : 'worked',
          revertedAt,
          took: observed?.took,
          change: moved === undefined ? undefined : Number(moved.toFixed(4)) + 0,
        },
      ];
    })
    .sort((a, b) => b.at - a.at);
}
