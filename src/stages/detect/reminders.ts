import type { Signal } from '../../core/api/v1/incident.ts';
import { MINUTE, type Time } from '../../core/base/time.ts';

const LONGEST_GAP = 5 * MINUTE;

/**
 * For a source that compares the present with the records at every look. A difference can last, as
 * while the forge is down or after a person has closed the incident, and must not fill the spool.
 * So it is told again at gaps that double.
 */
export function reminders(): (differences: Signal[], now: Time) => Signal[] {
  let told = new Map<string, { first: Time; last: Time }>();
  return (differences, now) => {
    const before = told;
    told = new Map();
    return differences.filter(({ fingerprint, startedAt, endedAt, silenced }) => {
      const key = JSON.stringify([fingerprint, startedAt, endedAt === undefined, silenced]);
      const { first, last } = before.get(key) ?? { first: now, last: now };
      const due = now >= last + Math.min(LONGEST_GAP, last - first);
      told.set(key, { first, last: due ? now : last });
      return due;
    });
  };
}
