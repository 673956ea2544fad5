import type { Located, Location } from './intake.ts';

// Every commit costs what is open, so without a limit a flood of distinct alerts would slow the one that matters.
/** Limit: With this many incidents open, further info alerts share one. Warnings have 200 more, and critical alerts 400. */
const MAX_OPEN = 1200;
const MORE_BY_SEVERITY = { info: 0, warning: 200, critical: 400 };

/** Only an incident with a service can get a fix. */
const MORE_FOR_SERVICES = 100;

const KIND = 'Overflow';

/** The incident that a signal shares with the others of its severity, if there is no room for its own. */
export function overflowFor(
  { signal, service, about }: Located,
  open: number,
): Location | undefined {
  const most = MAX_OPEN + MORE_BY_SEVERITY[signal.severity] + (service ? MORE_FOR_SERVICES : 0);
  if (open < most || about?.kind === KIND) return undefined;
  return {
    about: { kind: KIND, namespace: '', name: `${signal.severity}-overflow` },
    unmatched: `${most} incidents were open, so further ${signal.severity} alerts share this one`,
  };
}
