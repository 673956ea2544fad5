import { z } from 'zod';
import { DAY } from '../../base/time.ts';
import { Account, Instant, Oid } from './fields.ts';
import { ATTEMPT_PATH } from './paths.ts';
import { Observed, Verdict } from './prediction.ts';
import { Proposal } from './proposal.ts';
import { Step } from './step.ts';

/** An account, with its standing in the repository when it was asked about. */
export const Member = Account.extend({
  canWrite: z.boolean(),
  /** False where anyone can claim any name, as on the local forge. */
  verified: z.boolean(),
  /** Those of the teams that policy names to which the account belongs. */
  teams: z.array(z.string()),
});
export type Member = z.infer<typeof Member>;

export const Review = z.strictObject({
  by: Member,
  state: z.enum(['approved', 'changes-requested', 'commented', 'dismissed']),
  at: Instant,
  /** Whether the reviewed commit had the very content that the pull request has now. */
  current: z.boolean(),
});
export type Review = z.infer<typeof Review>;

/** Everything about people that a decision rests on. The claim keeps it, for an audit to replay. */
export const Consent = z.strictObject({
  author: Account,
  /** Oldest first. */
  reviews: z.array(Review),
  merge: z.strictObject({ by: Member, at: Instant }).optional(),
});
export type Consent = z.infer<typeof Consent>;

/** `execution.yaml`: the claim. It stands alone, since a revert removes the proposal. */
export const Execution = z.strictObject({
  at: Instant,
  pullRequest: z.int(),
  approvers: z.array(Account),
  /** The commit whose rules allowed it, and what they said. */
  decision: z.strictObject({ rules: Oid, governance: z.string(), approval: z.string() }),
  steps: z.array(Step).min(1),
  /** The criterion's measure just before the change. `null` is unmeasured. */
  baseline: z.number().nullable(),
  consent: Consent,
  proposal: Proposal,
});
export type Execution = z.infer<typeof Execution>;

/** `incidents/claims/<incident>.<attempt>`: lets limits and holds be checked without history. */
export const ClaimPointer = z.strictObject({
  attempt: z.string().regex(ATTEMPT_PATH),
  at: Instant,
  environment: z.string(),
  service: z.string(),
  targets: z.array(z.string()),
  /** When a temporary action is due to be restored. The pointer is kept until then. */
  restoreAt: Instant.optional(),
});
export type ClaimPointer = z.infer<typeof ClaimPointer>;

/** How long after it is due Pullcord goes on trying to offer a restore. */
export const RESTORE_OFFERED_FOR = 7 * DAY;

/** A recent claim. Its targets are held until it has an outcome. */
export type RecentClaim = ClaimPointer & { pointer: string; held: boolean; result?: Result };

export const Result = z.enum([
  'fixed',
  'partly-fixed',
  'no-effect',
  'made-worse',
  'unmeasured',
  'overridden',
  'failed',
  'unknown',
  'reverted',
  'dry-run',
  'stale',
  'blocked',
  'withdrawn',
  'rejected',
]);
export type Result = z.infer<typeof Result>;

/** `outcome.yaml`. Every outcome is final. */
export const Outcome = z.strictObject({
  at: Instant,
  result: Result,
  reason: z.string(),
  /** How many steps reached the cluster. */
  written: z.int(),
  /** The criterion's measure at the end. */
  measured: z.number().optional(),
  observed: Observed.optional(),
  verdict: Verdict.optional(),
});
export type Outcome = z.infer<typeof Outcome>;

/** `undo.yaml`. A refusal is final too. */
export const Undo = z.strictObject({
  at: Instant,
  result: z.enum(['undone', 'partly-undone', 'nothing-to-undo', 'refused']),
  /** Whether the cluster was then seen to run what it had before. */
  verified: z.boolean().optional(),
  reason: z.string(),
  /** The reverse edits that were written. */
  steps: z.array(Step),
});
export type Undo = z.infer<typeof Undo>;
