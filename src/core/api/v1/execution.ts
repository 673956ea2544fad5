import { z } from 'zod';
import { DAY } from '../../base/time.ts';
import { Account, Instant, Oid, openList } from './fields.ts';
import { ATTEMPT_PATH } from './paths.ts';
import { Observed, Verdict } from './prediction.ts';
import { Proposal } from './proposal.ts';
import { Step } from './step.ts';

/** An account, with its access to the repository when it was asked about. */
export const Member = Account.extend({
  canWrite: z.boolean(),
  verified: z.boolean().describe('False where anyone can claim any name, as on the local forge.'),
  teams: z
    .array(z.string())
    .describe('Those of the teams that policy names to which the account belongs.'),
});
export type Member = z.infer<typeof Member>;

export const Review = z.strictObject({
  by: Member,
  state: z.enum(['approved', 'changes-requested', 'commented', 'dismissed']),
  at: Instant,
  current: z
    .boolean()
    .describe('Whether the reviewed commit had the very content that the pull request has now.'),
});
export type Review = z.infer<typeof Review>;

/** Everything about people that a decision rests on. The claim keeps it, for an audit to replay. */
export const Consent = z.strictObject({
  author: Account,
  reviews: z.array(Review).describe('Oldest first.'),
  merge: z.strictObject({ by: Member, at: Instant }).optional(),
});
export type Consent = z.infer<typeof Consent>;

export const Execution = z
  .strictObject({
    at: Instant,
    pullRequest: z.int(),
    approvers: z.array(Account),
    decision: z
      .strictObject({ rules: Oid, governance: z.string(), approval: z.string() })
      .describe('The commit whose rules allowed it, and what they said.'),
    steps: z.array(Step).min(1),
    baseline: z
      .number()
      .nullable()
      .describe("The criterion's measure just before the change. `null` is unmeasured."),
    consent: Consent,
    proposal: Proposal,
  })
  .describe('`execution.yaml` is the claim. It stands alone, since a revert removes the proposal.');
export type Execution = z.infer<typeof Execution>;

export const ClaimPointer = z
  .strictObject({
    attempt: z.string().regex(ATTEMPT_PATH),
    at: Instant,
    environment: z.string(),
    service: z.string(),
    targets: z.array(z.string()),
    restoreAt: Instant.optional().describe(
      'When a temporary action is due to be restored. The pointer is kept until then.',
    ),
  })
  .describe(
    '`incidents/claims/INCIDENT.ATTEMPT` points to a recent claim, so that limits and holds are checked without reading history.',
  );
export type ClaimPointer = z.infer<typeof ClaimPointer>;

/** How long after it is due Pullcord goes on trying to offer a restore. */
export const RESTORE_OFFERED_FOR = 7 * DAY;

/** A recent claim. Its targets are held until it has an outcome. */
export type RecentClaim = ClaimPointer & { pointer: string; held: boolean; result?: Result };

export const Result = openList({
  fixed: 'The success criterion held for long enough, and the symptoms had gone.',
  'partly-fixed':
    'The measure got at least half way, or kept slipping, or only some of the symptoms ended, or the alerts cleared with some new pods unready. The change stays.',
  'no-effect':
    'Neither the measure nor a symptom got better, or the rollout stalled. It is undone, unless the action has `onMiss: stay`.',
  'made-worse':
    'The measure moved clearly the wrong way. It is treated as `no-effect`, without waiting for the window.',
  unmeasured:
    'There was too little data to say, or another change or fault hid what it did. The change stays, and a person is notified.',
  overridden: 'Someone changed what was written, and Pullcord leaves that alone.',
  failed:
    'A step was refused, or its commit never reached the cluster. What was written is undone.',
  unknown:
    'A command, a creation or a deletion began and nobody saw it end, or a force push dropped the claim. Nothing is repeated or undone.',
  reverted: 'A person reverted it before it was judged.',
  'dry-run': 'The API server tried it, and nothing was written.',
  stale: 'The proposal was out of date.',
  blocked: 'It was merged, but broke a rule, so it did not run.',
  withdrawn: 'It was no longer needed.',
  rejected: 'A person closed the pull request.',
});
export type Result = z.infer<typeof Result>;

export const Outcome = z
  .strictObject({
    at: Instant,
    result: Result,
    reason: z.string(),
    written: z.int().describe('How many steps reached the cluster.'),
    measured: z.number().optional().describe("The criterion's measure at the end."),
    observed: Observed.optional(),
    verdict: Verdict.optional(),
  })
  .describe('`outcome.yaml` says how an attempt ended. It is final.');
export type Outcome = z.infer<typeof Outcome>;
export type OutcomeSummary = Pick<Outcome, 'result' | 'reason'>;

export const Undo = z
  .strictObject({
    at: Instant,
    result: openList({
      undone: 'What was there before is back.',
      'partly-undone': 'Some steps were undone, and others could not be.',
      'nothing-to-undo': 'No step had left anything to take back.',
      refused: 'Nothing was written, for the reason given.',
    }),
    verified: z
      .boolean()
      .optional()
      .describe('Whether the cluster was then seen to run what it had before.'),
    reason: z.string(),
    steps: z.array(Step).describe('The reverse edits that were written.'),
  })
  .describe('`undo.yaml` says what a revert did. A refusal is final too.');
export type Undo = z.infer<typeof Undo>;
