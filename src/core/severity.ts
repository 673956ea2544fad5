import { needsReconciling, type Incident } from './records/fold.ts';
import { SEVERITIES, type Signal } from './records/incident.ts';
import { leadSignal } from './records/status.ts';

// Wherever work can queue, it is taken by severity.

export type Severity = Signal['severity'];

export function isGraver(a: Severity, b: Severity): boolean {
  return SEVERITIES.indexOf(a) < SEVERITIES.indexOf(b);
}

export function gravest(severities: Severity[]): Severity {
  return SEVERITIES.find((severity) => severities.includes(severity)) ?? 'info';
}

/** The severity at which an incident's work is taken. A merged fix, or its revert, is never noise. */
export function severityOfWork(incident: Incident): Severity {
  if (incident.attempts.some(needsReconciling)) return 'critical';
  const { severity } = leadSignal(incident);
  // With no service it can get no fix, so it makes way for those of its severity that can.
  if (incident.opening.service) return severity;
  return severity === 'critical' ? 'warning' : 'info';
}

/** How many turns in a row may go to graver work. */
export const MAX_PASSED_OVER = 8;

/** Gives each turn to the gravest work that waits, unless some has been passed over too often. */
export class Turns {
  readonly #passedOver = { critical: 0, warning: 0, info: 0 };

  next(waiting: Severity[]): Severity {
    const present = SEVERITIES.filter((severity) => waiting.includes(severity));
    const chosen =
      present.findLast((severity) => this.#passedOver[severity] >= MAX_PASSED_OVER) ??
      gravest(present);
    for (const severity of SEVERITIES)
      this.#passedOver[severity] =
        severity !== chosen && present.includes(severity) ? this.#passedOver[severity] + 1 : 0;
    return chosen;
  }
}
