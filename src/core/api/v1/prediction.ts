import { z } from 'zod';
import { Instant, Span } from './fields.ts';

/** How a workload's pods are replaced. The two limits are a count or a percentage, as Kubernetes has them. */
export const Strategy = z.strictObject({
  type: z.enum(['rolling', 'recreate']),
  maxUnavailable: z.string(),
  maxSurge: z.string(),
});
export type Strategy = z.infer<typeof Strategy>;

const Budget = z.strictObject({ name: z.string(), needs: z.int() });

/** The tightest limit in the namespace, as the number of further pods that it has room for. */
const Quota = z.strictObject({ name: z.string(), resource: z.string(), room: z.int() });

/** What the `impact` tool returns: what the cluster says that bears on a change to a workload. */
export const Impact = z.strictObject({
  strategy: Strategy,
  budget: Budget.optional(),
  quota: Quota.optional(),
  /** Other services that use a ConfigMap or a node which the change touches. */
  sharers: z.array(z.strictObject({ service: z.string(), shares: z.string() })),
  /** What could not be read, and so is not known to be fine. */
  unread: z.array(z.string()),
});
export type Impact = z.infer<typeof Impact>;

/** What the `track` tool returns one of for each time that an action ran on a service. */
export const Run = z.strictObject({
  attempt: z.string(),
  at: Instant,
  /** `returned` is a fix whose trouble came back within a day. A person ended a `rejected` one before it was judged. */
  result: z.enum(['worked', 'returned', 'missed', 'rejected']),
  /** When a person took it back. */
  revertedAt: Instant.optional(),
  took: Span.optional(),
  /** How the measure moved, as a fraction of what it was. */
  change: z.number().optional(),
});
export type Run = z.infer<typeof Run>;

export const Disturbed = z.strictObject({
  service: z.string(),
  /** It calls the changed service, takes more connections from it, or shares something with it. */
  as: z.enum(['caller', 'callee', 'sharer']),
  /** From caller to callee. For a sharer, what is shared is in the middle. */
  path: z.array(z.string()),
  /** Whether a call on the path comes from a weak source. */
  doubtful: z.literal(true).optional(),
});
export type Disturbed = z.infer<typeof Disturbed>;

export const Pods = z.strictObject({
  before: z.int(),
  after: z.int(),
  replaced: z.int(),
  /** How many are ready now, and the fewest that will be meanwhile. */
  ready: z.int(),
  least: z.int(),
  /** How many batches the rollout takes. */
  waves: z.int(),
  /** How many of the pods that it needs the quota has no room for. */
  blocked: z.int(),
});
export type Pods = z.infer<typeof Pods>;

export const Forecast = z.strictObject({
  within: Span,
  value: z.number().optional(),
  /** The catalog's own figures, and what moved the forecast away from them. */
  authored: z.strictObject({ within: Span, value: z.number().optional() }),
  adjustedFor: z.array(z.enum(['rollout', 'quota', 'dependencies', 'track-record'])),
});
export type Forecast = z.infer<typeof Forecast>;

export const Prediction = z.strictObject({
  /** The alerts that should clear. */
  clears: z.array(z.string()),
  /** The criterion's measure before the change. `null` is unmeasured. */
  baseline: z.number().nullable(),
  /** `null` when the catalog authors none. */
  forecast: Forecast.nullable(),
  pods: Pods,
  budget: Budget.optional(),
  quota: Quota.optional(),
  disturbed: z.array(Disturbed),
  /** Ingresses that lead to a service which may fail requests meanwhile. */
  exposed: z.array(z.string()),
  /** This action's runs on this service. `null` when the records could not be read. */
  record: z.strictObject({ runs: z.int(), worked: z.int(), returned: z.int() }).nullable(),
  /** Its latest miss or revert here, which suspends a grant to merge by itself. */
  setbackAt: Instant.optional(),
  unread: z.array(z.string()),
});
export type Prediction = z.infer<typeof Prediction>;

export const Verdict = z.enum(['match', 'partial', 'deviation']);
export type Verdict = z.infer<typeof Verdict>;

/** What was seen between the claim and the outcome. */
export const Observed = z.strictObject({
  /** How long after the change arrived the criterion began to hold. */
  took: Span.optional(),
  /** Those of the alerts that should clear that had not yet. */
  firing: z.array(z.string()),
  /** Services whose trouble began meanwhile, or the changed one with a new critical alert. */
  troubled: z.array(z.strictObject({ service: z.string(), alert: z.string(), at: Instant })),
});
export type Observed = z.infer<typeof Observed>;
