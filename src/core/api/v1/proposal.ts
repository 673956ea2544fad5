import { z } from 'zod';
import { Account, Instant, Oid, Span } from './fields.ts';
import { ServiceRef } from './incident.ts';
import { Unit } from './observation.ts';
import { Prediction } from './prediction.ts';
import { Step } from './step.ts';

export const Blast = z.enum(['low', 'medium', 'high']);

export const Mode = z.enum(['live', 'dry-run']);
export type Mode = z.infer<typeof Mode>;

export const Criterion = z.strictObject({
  /** Without a query, the measure is the share of the workload's pods that are ready. */
  query: z.strictObject({ name: z.string(), promql: z.string() }).optional(),
  unit: Unit,
  comparison: z.enum(['below', 'above', 'at-least']),
  threshold: z.number(),
  window: Span,
  sustain: Span,
});
export type Criterion = z.infer<typeof Criterion>;

/** `proposal.yaml`: the only file that a fix's pull request adds. */
export const Proposal = z.strictObject({
  /** Where this file belongs, so that a copy of it anywhere else is worthless. */
  path: z.string(),
  environment: z.string(),
  mode: Mode,
  service: ServiceRef,
  failureClass: z.string(),
  confidence: z.number(),
  action: z.string(),
  parameters: z.record(z.string(), z.number()),
  steps: z.array(Step).min(1),
  blast: Blast,
  onMiss: z.enum(['undo', 'stay']),
  /** For a temporary action: how long after it ran a pull request offers to restore. */
  lasts: Span.optional(),
  success: Criterion,
  prediction: Prediction,
  requestedBy: Account.optional(),
  forced: z.string().optional(),
  /** The commit at which the prediction recomputes. */
  basis: Oid,
  drafter: z.int().optional(),
  proposedAt: Instant,
  expiresAt: Instant,
});
export type Proposal = z.infer<typeof Proposal>;
