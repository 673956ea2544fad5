import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Attempt, Incident } from './fold.ts';

/** Whether no cause was named. A decline for want of an action still names one. */
export function abstained({
  declined,
  hypotheses,
}: Pick<Diagnosis, 'declined' | 'hypotheses'>): boolean {
  const doubts = ['weak-evidence', 'ambiguous', 'source-failed'];
  return hypotheses.length === 0 || doubts.includes(declined?.code ?? '');
}

/**
 * The service that an incident goes by: where its cause was last found, and until then the one that
 * alerted first. With `upTo`, later attempts do not count.
 */
export function causeOf(
  { opening, attempts }: Incident,
  upTo?: Pick<Attempt, 'number'>,
): ServiceRef | undefined {
  const found = attempts.findLast(
    ({ number, diagnosis }) =>
      number <= (upTo?.number ?? Infinity) && diagnosis && !abstained(diagnosis),
  );
  return found?.diagnosis?.hypotheses[0]?.service ?? opening.service;
}
