// Wherever work can queue, it is taken by severity.

export const SEVERITIES = ['critical', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

export function isMoreSevere(a: Severity, b: Severity): boolean {
  return SEVERITIES.indexOf(a) < SEVERITIES.indexOf(b);
}

export function highestSeverity(severities: Severity[]): Severity {
  return SEVERITIES.find((severity) => severities.includes(severity)) ?? 'info';
}

/** How many turns in a row may go to more severe work. */
export const MAX_PASSED_OVER = 8;

/** Gives each turn to the most severe work that waits, unless some has been passed over too often. */
export class Turns {
  readonly #passedOver = { critical: 0, warning: 0, info: 0 };

  next(waiting: Severity[]): Severity {
    const present = SEVERITIES.filter((severity) => waiting.includes(severity));
    const chosen =
      present.findLast((severity) => this.#passedOver[severity] >= MAX_PASSED_OVER) ??
      highestSeverity(present);
    for (const severity of SEVERITIES)
      this.#passedOver[severity] =
        severity !== chosen && present.includes(severity) ? this.#passedOver[severity] + 1 : 0;
    return chosen;
  }
}
