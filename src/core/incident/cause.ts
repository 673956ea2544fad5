import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Attempt, Incident } from './fold.ts';

/** These are declines for want of an action, and cast no doubt on the cause. */
const CAUSE_STANDS = ['no-service', 'no-action', 'cannot-apply', 'duplicate', 'attempts-spent'];

/** Whether no cause was named. A decline that only a later version knows is taken to name none. */
export function abstained(diagnosis: Pick<Diagnosis, 'declined' | 'hypotheses'>): boolean {
  const { declined, hypotheses } = diagnosis;
  return (
    hypotheses.length === 0 || (declined !== undefined && !CAUSE_STANDS.includes(declined.code))
  );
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
