import type { Result } from '../api/v1/execution.ts';
import { incidentIdOf } from '../api/v1/paths.ts';
import type { Run } from '../api/v1/prediction.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { minOf, unique } from '../base/lists.ts';
import { oncePerObject } from '../base/once.ts';
import { DAY, type Time } from '../base/time.ts';
import { resultsOf } from '../evidence/results.ts';
import { causeNamedBy, keyOfCause } from '../incident/cause.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { isRequest, namesCause } from '../incident/request.ts';
import { sameRef } from '../kinds/objects.ts';
import { firingsOfCause } from './symptoms.ts';
import { isMiss } from './verification.ts';

/** Limit: A fix has not lasted if its cause is diagnosed again, in trouble that began within this long. */
const RETURNS_WITHIN = DAY;

/** Any other result says nothing of the action: it never ran, or nobody saw what it did. */
const JUDGED: Result[] = ['fixed', 'partly-fixed', 'no-effect', 'made-worse', 'failed'];

interface Subject {
  environment: string;
  workload: WorkloadRef;
  action: string;
  /** What the diagnosis that asks has found, which is not on record yet. */
  present?: Trouble;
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

/** Trouble whose cause has been found. */
export interface Trouble {
  /** As `keyOfCause` gives it. */
  cause: string;
  beganAt: Time;
}

/** An alert alone is none, since the same one fires for many faults. */
export const troublesIn = oncePerObject((incident: Incident): Trouble[] =>
  incident.attempts.flatMap(({ diagnosis }) => {
    const cause = causeNamedBy(diagnosis);
    if (!cause || !namesCause(cause)) return [];
    const key = keyOfCause(cause);
    const starts = firingsOfCause(incident, diagnosis).map(({ startedAt }) => startedAt);
    return unique(starts).map((beganAt) => ({ cause: key, beganAt }));
  }),
);

/** When the cause that a fix had ended was first back, if within a day and while the fix was in place. */
export function returnedAt(attempt: Attempt, troubles: Trouble[]): Time | undefined {
  const { diagnosis, execution, outcome, undo, merged } = attempt;
  const cause = causeNamedBy(diagnosis);
  // Until its undo is recorded, nobody can say whether the fix was still in place.
  if (!cause || !execution || outcome?.result !== 'fixed' || !(merged ?? undo)) return undefined;
  // An undo is recorded once it has rolled out, and what it brings back may be sooner.
  const undoneAt = undo?.steps.length ? undo.at - execution.proposal.success.window : Infinity;
  const until = Math.min(outcome.at + RETURNS_WITHIN, undoneAt);
  const key = keyOfCause(cause);
  const returns = troubles.filter((one) => one.cause === key && one.beganAt > outcome.at);
  const first = minOf(returns, ({ beganAt }) => beganAt);
  return first <= until ? first : undefined;
}

/** The id of the incident that closed shortly before this one, once a diagnosis shows the same fault. */
export function recurrenceOf({ opening, attempts, signals }: Incident): string | undefined {
  const { diagnosis } =
    attempts.find((attempt) => causeNamedBy(attempt.diagnosis)) ?? attempts[0] ?? {};
  if (opening.recurs === undefined || !diagnosis) return undefined;
  const [id, cause] = [incidentIdOf(opening.recurs), causeNamedBy(diagnosis)];
  const past = resultsOf(diagnosis.observations, 'history')
    .flatMap(({ data }) => data)
    .find(({ incident }) => incident === id);
  if (cause?.change && cause.change.at > (past?.at ?? -Infinity)) return undefined;
  const isAlike = cause
    ? past?.attempts.some(({ failureClass }) => failureClass === cause.failureClass)
    : past?.alerts.some((name) => signals.some((signal) => signal.name === name));
  return isAlike === false ? undefined : id;
}

/** Each time that an action ran on a workload for some trouble, newest first. */
export function runsOf(
  incidents: Incident[],
  { environment, workload, action, present }: Subject,
  now: Time,
): Run[] {
  const here = incidents.filter(
    (incident) => incident.opening.environment === environment && !isRequest(incident),
  );
  const isAbout = ({ diagnosis }: Attempt): boolean => {
    const blamed = diagnosis?.hypotheses[0]?.service.workload;
    return blamed !== undefined && sameRef(blamed, workload);
  };
  const about = here.filter(({ attempts }) => attempts.some(isAbout));
  const troubles = [...about.flatMap(troublesIn), ...(present ? [present] : [])];
  return about
    .flatMap(({ attempts }) => attempts)
    .filter((attempt) => isAbout(attempt) && attempt.diagnosis?.choice?.action === action)
    .flatMap((attempt): Run[] => {
      const { path, diagnosis, execution, outcome } = attempt;
      if (!outcome) return [];
      const run = { attempt: path, at: outcome.at, revertedAt: revertedByPerson(attempt, now) };
      if (outcome.result === 'rejected' || outcome.result === 'reverted')
        return [{ ...run, result: 'rejected' }];
      if (!execution || !outcome.written || !JUDGED.includes(outcome.result)) return [];
      const { proposal, baseline } = execution;
      const { result, measured, observed } = outcome;
      const back = returnedAt(attempt, troubles);
      // A guilty change does not come back by itself: someone made it again.
      const isExcused =
        back === undefined
          ? result === 'partly-fixed' || (result !== 'fixed' && !namesCause(proposal))
          : causeNamedBy(diagnosis)?.change !== undefined;
      const moved = baseline && measured !== undefined ? measured / baseline - 1 : undefined;
      return [
        {
          ...run,
          result: result !== 'fixed' ? 'missed' : back === undefined ? 'worked' : 'returned',
          returnedAt: back,
          excused: isExcused || undefined,
          took: observed?.took,
          change: moved === undefined ? undefined : Number(moved.toFixed(4)) + 0,
        },
      ];
    })
    .sort((a, b) => b.at - a.at);
}
