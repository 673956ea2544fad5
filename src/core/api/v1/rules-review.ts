import { z } from 'zod';
import { Account, Instant, Oid } from './fields.ts';

export const RULES_REVIEWS = 'incidents/rules';

const PATH = new RegExp(String.raw`^${RULES_REVIEWS}/\d{6}\.yaml$`);

export function rulesReviewPath(number: number): string {
  return `${RULES_REVIEWS}/${String(number).padStart(6, '0')}.yaml`;
}

export function isRulesReviewPath(path: string): boolean {
  return PATH.test(path);
}

/** How far a team's rules have been reviewed. Nothing is held back while `reviewed` is `commit`. */
export const RulesVerdict = z.strictObject({
  /** The newest change of rules that had been looked at. */
  commit: Oid,
  /** The last commit whose rules were in force as they are written. */
  reviewed: Oid,
  /** Later commits that skipped review. What they tighten holds until a review lifts it. */
  tightened: z.array(Oid),
  /** The newest pull request that passed, since the last record. */
  passed: z.strictObject({ pullRequest: z.int(), approvers: z.array(Account) }).optional(),
  /** Whoever runs Pullcord had it take these rules with no review. */
  accepted: z.literal(true).optional(),
  /** What skipped review since the last record, in words. */
  skipped: z.array(z.string()),
});
export type RulesVerdict = z.infer<typeof RulesVerdict>;

/** `incidents/rules/<number>.yaml`. The newest is all that the rules in force depend on. */
export const RulesReview = z.strictObject({ at: Instant, ...RulesVerdict.shape });
export type RulesReview = z.infer<typeof RulesReview>;

export function takenAsWritten(commit: Oid): RulesVerdict {
  return { commit, reviewed: commit, tightened: [], skipped: [] };
}
