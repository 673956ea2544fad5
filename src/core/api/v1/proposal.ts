import { z } from 'zod';
import { Account, Instant, Oid, Span } from './fields.ts';
import { ServiceRef } from './incident.ts';
import { Unit } from './observation.ts';
import { Prediction } from './prediction.ts';
import { WorkloadRef } from './refs.ts';
import { Step } from './step.ts';

export const Blast = z.enum(['low', 'medium', 'high']);

export const Mode = z.enum(['live', 'dry-run']);
export type Mode = z.infer<typeof Mode>;

export const Criterion = z.strictObject({
  query: z
    .strictObject({ name: z.string(), promql: z.string() })
    .optional()
    .describe("Without a query, the measure is the share of the workload's pods that are ready."),
  unit: Unit,
  comparison: z.enum(['below', 'above', 'at-least']),
  threshold: z.number(),
  window: Span,
  sustain: Span,
});
export type Criterion = z.infer<typeof Criterion>;

export const Proposal = z
  .strictObject({
    path: z
      .string()
      .describe('Where this file belongs, so that a copy of it anywhere else is worthless.'),
    environment: z.string(),
    mode: Mode,
    service: ServiceRef,
    failureClass: z
      .string()
      .describe('It is `no known cause` where a person asked, and Pullcord names none.'),
    confidence: z.number().describe('It counts for nothing where a person asked.'),
    action: z.string(),
    parameters: z.record(z.string(), z.number()),
    steps: z.array(Step).min(1),
    serves: z
      .array(WorkloadRef)
      .optional()
      .describe(
        'The other workloads that would notice a restore. Their approvers and freezes hold too.',
      ),
    blast: Blast,
    onMiss: z.enum(['undo', 'stay']),
    lasts: Span.optional().describe(
      'For a temporary action: how long after it ran a pull request offers to restore.',
    ),
    success: Criterion,
    prediction: Prediction,
    requestedBy: Account.optional().describe('Whose recorded `propose` command it answers.'),
    forced: z.string().optional(),
    basis: Oid.describe('The commit at which the prediction recomputes.'),
    drafter: z.int().optional(),
    proposedAt: Instant,
    expiresAt: Instant,
  })
  .describe('`proposal.yaml` is the only file that the pull request of a fix adds.');
export type Proposal = z.infer<typeof Proposal>;
