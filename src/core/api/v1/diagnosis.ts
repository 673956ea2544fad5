import { z } from 'zod';
import { Account, Instant, Oid, openList } from './fields.ts';
import { ServiceRef } from './incident.ts';
import { Observation } from './observation.ts';
import { ModelUse } from './usage.ts';

export const Evidence = z
  .strictObject({
    handle: z.string(),
    item: z
      .string()
      .optional()
      .describe(
        'The change, commit, revision or ConfigMap within that observation that is blamed.',
      ),
    shows: z.string(),
  })
  .describe('A sign that was seen, and the handle of the observation that shows it.');
export type Evidence = z.infer<typeof Evidence>;

export const Target = z
  .strictObject({
    kind: z.string(),
    namespace: z.string(),
    name: z.string(),
    container: z.string().optional(),
    field: z.string().optional(),
  })
  .describe(
    'The object that is at fault, with its container and field where the evidence points to one.',
  );
export type Target = z.infer<typeof Target>;

export const Hypothesis = z.strictObject({
  failureClass: z.string(),
  service: ServiceRef,
  target: Target.optional(),
  change: z.string().optional().describe('The id of the journal entry that it blames.'),
  evidence: z.array(Evidence),
  against: z
    .array(z.string())
    .optional()
    .describe('What speaks against it, such as a predicted sign that is absent.'),
  confidence: z.number().min(0).max(1),
});
export type Hypothesis = z.infer<typeof Hypothesis>;

const Choice = z
  .strictObject({
    action: z.string(),
    parameters: z.record(z.string(), z.number()),
    alternatives: z.array(z.string()),
  })
  .describe('The action picked for the first hypothesis.');

export const Decline = z.strictObject({
  code: openList({
    'no-service': 'The alert leads to no service.',
    'source-failed': 'Evidence that could have settled it could not be read.',
    'weak-evidence': 'Fewer than two sources agree, or nothing shows that a change did harm.',
    ambiguous: 'Two causes are about equally likely, or a model favours another.',
    'no-action': 'The catalog has no action left for this cause and service.',
    'cannot-apply': 'The action cannot be applied to the workload as it is.',
    duplicate: 'Another incident is dealing with the same cause.',
    answered: 'A person closed or reverted the fix for this cause, or it has had its dry run.',
    'attempts-spent': 'The cause, or the incident, has had as many attempts as it may.',
  }),
  reason: z.string(),
});
export type Decline = z.infer<typeof Decline>;

export const Diagnosis = z
  .strictObject({
    at: Instant,
    basis: Oid.describe('The commit whose catalog and policy it was made under.'),
    drafter: z
      .int()
      .optional()
      .describe('The version of the code that drafts its proposal. Left out, it is 1.'),
    eventsSeen: z.int().describe("How many of the incident's events it took into account."),
    reasoner: z.string(),
    model: ModelUse.optional(),
    request: z
      .strictObject({ by: Account, force: z.string().optional() })
      .optional()
      .describe('Set when a person named the action.'),
    choice: Choice.optional(),
    declined: Decline.optional(),
    hypotheses: z.array(Hypothesis).describe('The likeliest first.'),
    cleared: z
      .array(Evidence)
      .optional()
      .describe('Recent changes that are not the cause, each with what shows that.'),
    rejected: z
      .array(z.string())
      .optional()
      .describe('The causes that a model named and that did not pass the checks, and why.'),
    observations: z.array(Observation),
  })
  .describe(
    '`diagnosis.yaml` holds the evidence and the ranked causes. It has a choice or a decline, never both.',
  );
export type Diagnosis = z.infer<typeof Diagnosis>;
