import type { Criterion } from '../api/v1/proposal.ts';
import { HOUR, type Time } from '../base/time.ts';
import type { Incident } from '../incident/fold.ts';
import { lastEndedAt } from '../incident/status.ts';
import { meets } from '../metrics/measure.ts';

// Prometheus also resolves an alert whose series has vanished, so an alert's end is not enough.

/** Once data has been back this long, any alert that was going to fire again has done so. */
const LONGEST_PENDING = HOUR;

/** The moment at which data must have existed for the end of the alerts to mean something. */
export function witnessedAt(incident: Incident, now: Time): Time {
  return Math.min(now, Math.max(lastEndedAt(incident), now - LONGEST_PENDING));
}

/**
 * Why alerts that have ended do not show recovery, given the success query's value then and now.
 * After a gap they are silent for a while whatever the truth, so only a good value counts.
 */
export function doubtOf(
  criterion: Criterion,
  values: { then: number | null; now: number | null },
): string | undefined {
  if (values.now === null) return 'has no data';
  return values.then === null && !meets(criterion, values.now)
    ? 'had no data when they did, and is not yet healthy'
    : undefined;
}
