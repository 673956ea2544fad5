import { z } from 'zod';
import { Account, Instant, Oid } from './fields.ts';
import { ServiceRef } from './incident.ts';
import { Observation } from './observation.ts';
import { ModelUse } from './usage.ts';

/** A sign that was seen, and the handle of the observation that shows it. */
export const Evidence = z.strictObject({
  handle: z.string(),
  /** The commit, revision or ConfigMap within that observation that is blamed. */
  item: z.string().optional(),
  shows: z.string(),
});
export type Evidence = z.infer<typeof Evidence>;

export const Hypothesis = z.strictObject({
  failureClass: z.string(),
  service: ServiceRef,
  evidence: z.array(Evidence),
  /** What speaks against it, such as a predicted sign that is absent. */
  against: z.array(z.string()).optional(),
  confidence: z.number().min(0).max(1),
});
export type Hypothesis = z.infer<typeof Hypothesis>;

/** The action picked for the first hypothesis. */
export const Choice = z.strictObject({
  action: z.string(),
  parameters: z.record(z.string(), z.number()),
  alternatives: z.array(z.string()),
});
export type Choice = z.infer<typeof Choice>;

export const Decline = z.strictObject({
  code: z.enum([
    'no-service',
    'source-failed',
    'weak-evidence',
    'ambiguous',
    'no-action',
    'cannot-apply',
    'duplicate',
    'attempts-spent',
  ]),
  reason: z.string(),
});
export type Decline = z.infer<typeof Decline>;

/** `diagnosis.yaml`. It has a choice or a decline, never both. */
export const Diagnosis = z.strictObject({
  at: Instant,
  /** The commit whose catalog and policy it was made under. */
  basis: Oid,
  /** The version of the code that drafts its proposal. Left out, it is 1. */
  drafter: z.int().optional(),
  /** How many of the incident's events it took into account. */
  eventsSeen: z.int(),
  reasoner: z.string(),
  model: ModelUse.optional(),
  /** Set when a person named the action. */
  request: z.strictObject({ by: Account, force: z.string().optional() }).optional(),
  choice: Choice.optional(),
  declined: Decline.optional(),
  hypotheses: z.array(Hypothesis),
  /** What a model claimed that did not pass the gate, and why. */
  rejected: z.array(z.string()).optional(),
  observations: z.array(Observation),
});
export type Diagnosis = z.infer<typeof Diagnosis>;
