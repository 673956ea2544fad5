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
  commit: Oid.describe('The newest change of rules that had been looked at.'),
  reviewed: Oid.describe('The last commit whose rules were in force as they are written.'),
  tightened: z
    .array(Oid)
    .describe(
      'Later commits that skipped review. What they tighten holds until a review lifts it.',
    ),
  passed: z
    .strictObject({ pullRequest: z.int(), approvers: z.array(Account) })
    .optional()
    .describe('The newest pull request that passed, since the last record.'),
  accepted: z
    .literal(true)
    .optional()
    .describe('Whoever runs Pullcord had it take these rules with no review.'),
  skipped: z.array(z.string()).describe('What skipped review since the last record, in words.'),
});
export type RulesVerdict = z.infer<typeof RulesVerdict>;

export const RulesReview = z
  .strictObject({ at: Instant, ...RulesVerdict.shape })
  .describe(
    '`incidents/rules/NUMBER.yaml` says how far the rules have been reviewed. The rules in force depend only on the newest.',
  );
export type RulesReview = z.infer<typeof RulesReview>;

export function takenAsWritten(commit: Oid): RulesVerdict {
  return { commit, reviewed: commit, tightened: [], skipped: [] };
}
