import { z } from 'zod';
import { Blast } from '../api/v1/proposal.ts';
import { METRIC_KINDS } from '../api/v1/workload.ts';
import { duration } from '../base/fields.ts';
import { Description, Name, ServiceName } from '../base/names.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../base/time.ts';
import { AuthoredStep } from '../verbs/steps.ts';
import { ListedEdge, Tie } from './edges.ts';
import { ManifestSource } from './manifests.ts';

export const QUERY_PLACEHOLDERS = ['service', 'namespace', 'workload'] as const;

export const TEMPLATE_PLACEHOLDERS = [
  ...QUERY_PLACEHOLDERS,
  'pods',
  'kubeServices',
  'window',
] as const;

export const Query = z.strictObject({
  name: Name,
  description: Description,
  /** Must give one series. `{{service}}`, `{{namespace}}` and `{{workload}}` are filled in. */
  promql: z.string().trim().min(1).max(4000),
  unit: z.enum(['ratio', 'seconds', 'number']).default('number'),
  /** Makes it a golden signal, which is read for each suspect and compared with its own past. */
  signal: z.enum(METRIC_KINDS).optional(),
});
export type Query = z.infer<typeof Query>;

const Threshold = { above: z.number().optional(), below: z.number().optional() };

export const WORKLOAD_SIGNS = [
  'recent-rollout',
  'crash-looping',
  'image-pull-failing',
  'misconfigured',
  'oom-killed',
  'unschedulable',
  'running-but-unready',
  'scaled-to-zero',
  'healthy',
] as const;
export type WorkloadSign = (typeof WORKLOAD_SIGNS)[number];

export const SIGN_KINDS = [
  'alert',
  'workload',
  'event',
  'query',
  'anomaly',
  'log',
  'logged',
  'change',
  'callers',
] as const;

/** One thing to look for. It has exactly one of `SIGN_KINDS`. */
export const Sign = z.strictObject({
  /** Alert names; `*` matches any run of characters. */
  alert: z.array(z.string().min(1)).min(1).optional(),
  workload: z.enum(WORKLOAD_SIGNS).optional(),
  /** Reasons of Kubernetes warning events. */
  event: z.array(z.string().min(1)).min(1).optional(),
  /** Needs exactly one of `above` and `below`. */
  query: Name.optional(),
  ...Threshold,
  /** A golden signal of one of these kinds has risen far above its own past. */
  anomaly: z.array(z.enum(METRIC_KINDS)).min(1).optional(),
  /** A kind of trouble that the log did not show before. */
  log: z.enum(['own-errors', 'dependency-errors', 'exhaustion']).optional(),
  /** Phrases, in any case, of which one is in a line that the log did not show before. */
  logged: z.array(z.string().min(1)).min(1).optional(),
  /** A change shortly before the trouble. `any` takes a rollout too. */
  change: z.enum(['config', 'commit', 'any']).optional(),
  /** A service that calls this one shows trouble that could have come from here. */
  callers: z.literal('affected').optional(),
});
export type Sign = z.infer<typeof Sign>;

export const FailureClass = z.strictObject({
  name: Name,
  description: Description,
  /** All of these must be seen. */
  requires: z.array(Sign).min(1),
  /** Each of these that is seen adds to the evidence. */
  supports: z.array(Sign).default([]),
  /** Each of these adds to the evidence if it is seen, and counts against it if it is absent. */
  predicts: z.array(Sign).default([]),
  /** Each of these that is seen counts against it. */
  against: z.array(Sign).default([]),
  /** Any of these rules the class out. */
  unless: z.array(Sign).default([]),
});
export type FailureClass = z.infer<typeof FailureClass>;

export const Parameter = z.strictObject({ min: z.int(), max: z.int(), default: z.int() });

/** Has exactly one of `query` (with one of `above` and `below`) and `workload`. */
export const Success = z.strictObject({
  query: Name.optional(),
  ...Threshold,
  workload: z.literal('healthy').optional(),
  /** With `workload`: the share of wanted pods that must be ready. All of them, if left out. */
  ready: z.number().gt(0).max(1).optional(),
  /** How long the fix has to meet the criterion. */
  window: duration(SECOND, 24 * HOUR),
  /** How long it must then go on meeting it. */
  sustain: duration(SECOND, HOUR).prefault('1m'),
});
export type Success = z.infer<typeof Success>;

const PERCENTAGE = 'write a signed percentage, such as -90%';

export const Forecast = z.strictObject({
  /** How the success query's value should move, as a fraction once parsed. */
  change: z
    .string(PERCENTAGE)
    .regex(/^[+-]\d+(\.\d+)? ?%$/, PERCENTAGE)
    .transform((text) => Number.parseFloat(text) / 100)
    .optional(),
  within: duration(SECOND, 24 * HOUR),
});

export const Action = z.strictObject({
  name: Name,
  description: Description,
  failureClasses: z.array(Name).min(1),
  tiers: z.array(Name).min(1),
  /** The one service that this action is for. Without it, it is for whichever is affected. */
  target: ServiceName.optional(),
  blast: Blast,
  parameters: z.record(Name, Parameter).default({}),
  steps: z.array(AuthoredStep).min(1).max(10),
  success: Success,
  forecast: Forecast.optional(),
  /** `stay` is for a fix whose undo would bring the fault back. */
  onMiss: z.enum(['undo', 'stay']).default('undo'),
  /** Makes the action temporary: this long after it ran, a pull request offers to restore. */
  expiresAfter: duration(MINUTE, 30 * DAY).optional(),
});
export type Action = z.infer<typeof Action>;

/** One document in `catalogs/`, unless it is a Backstage entity. */
export const CatalogDocument = z.strictObject({
  actions: z.array(Action).default([]),
  failureClasses: z.array(FailureClass).default([]),
  queries: z.array(Query).default([]),
  manifests: z.array(ManifestSource).default([]),
  edges: z.array(ListedEdge).default([]),
  ties: z.array(Tie).default([]),
});
