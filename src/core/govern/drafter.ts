import type { Diagnosis } from '../api/v1/diagnosis.ts';

/**
 * Raise the version whenever the same diagnosis and the same files of rules would give another
 * proposal, or none, as with a new verb or key. No other drafter is kept: its proposals are held
 * to the catalog's bounds.
 */
export const drafter = { version: 4 };

/**
 * Says so, if an attempt is another drafter's. The diagnosis is asked and never the proposal, since
 * anyone who opens a pull request can write that.
 */
export function otherDrafter({ diagnosis }: { diagnosis?: Diagnosis }): string | undefined {
  const theirs = diagnosis?.drafter ?? 1;
  if (!diagnosis || theirs === drafter.version) return undefined;
  return `${theirs < drafter.version ? 'an earlier' : 'a later'} version of Pullcord drafted it (drafter ${theirs}, and this is ${drafter.version})`;
}
