import { z } from 'zod';
import { Instant, openList, Span } from './fields.ts';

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
  sharers: z
    .array(z.strictObject({ service: z.string(), shares: z.string() }))
    .describe('Other services that use an object which the change touches.'),
  unread: z.array(z.string()).describe('What could not be read, and so is not known to be fine.'),
});
export type Impact = z.infer<typeof Impact>;

/** What the `track` tool returns one of for each time that an action ran on a service. */
export const Run = z.strictObject({
  attempt: z.string(),
  at: Instant,
  result: z
    .enum(['worked', 'returned', 'missed', 'rejected'])
    .describe(
      '`returned` is a fix whose cause was back within a day. A person ended a `rejected` one before it was judged.',
    ),
  revertedAt: Instant.optional().describe('When a person took it back.'),
  returnedAt: Instant.optional(),
  excused: z
    .literal(true)
    .optional()
    .describe(
      "Set when it fell short and casts no doubt on diagnoses: it helped in part, it was a person's guess, or someone made the guilty change again.",
    ),
  took: Span.optional(),
  change: z.number().optional().describe('How the measure moved, as a fraction of what it was.'),
});
export type Run = z.infer<typeof Run>;

export const Disturbed = z.strictObject({
  service: z.string(),
  as: openList({
    caller: 'It calls the changed service.',
    callee: 'It takes more connections from the changed service.',
    sharer: 'It shares something with the changed service.',
  }),
  path: z
    .array(z.string())
    .describe('From caller to callee. For a sharer, what is shared is in the middle.'),
  doubtful: z
    .literal(true)
    .optional()
    .describe('Whether a call on the path comes from a weak source.'),
});
export type Disturbed = z.infer<typeof Disturbed>;

export const Pods = z.strictObject({
  before: z.int(),
  after: z.int(),
  replaced: z.int(),
  ready: z.int().describe('How many are ready now.'),
  least: z.int().describe('The fewest that will be ready meanwhile.'),
  waves: z.int().describe('How many batches the rollout takes.'),
  blocked: z.int().describe('How many of the pods that it needs the quota has no room for.'),
});
export type Pods = z.infer<typeof Pods>;

export const Forecast = z.strictObject({
  within: Span,
  value: z.number().optional(),
  authored: z
    .strictObject({ within: Span, value: z.number().optional() })
    .describe("The catalog's own figures."),
  adjustedFor: z.array(
    openList({
      rollout: 'The rollout takes several batches.',
      quota: 'The quota has no room for some pods.',
      dependencies: 'A service that it calls is failing too.',
      'track-record': 'Past runs went otherwise.',
    }),
  ),
});
export type Forecast = z.infer<typeof Forecast>;

export const Prediction = z.strictObject({
  clears: z.array(z.string()).describe('The alerts that should clear.'),
  baseline: z
    .number()
    .nullable()
    .describe("The criterion's measure before the change. `null` is unmeasured."),
  forecast: Forecast.nullable().describe('`null` when the catalog authors none.'),
  pods: Pods,
  budget: Budget.optional(),
  quota: Quota.optional(),
  disturbed: z.array(Disturbed),
  notRestarted: z
    .array(z.string())
    .optional()
    .describe(
      'Services whose pods will not follow the change at once, and that it does not restart.',
    ),
  exposed: z
    .array(z.string())
    .describe('Ingresses that lead to a service which may fail requests meanwhile.'),
  record: z
    .strictObject({ runs: z.int(), worked: z.int(), returned: z.int() })
    .nullable()
    .describe("This action's runs on this service. `null` when the records could not be read."),
  setbackAt: Instant.optional().describe(
    'Its latest miss, revert or return here, which suspends a grant to merge by itself.',
  ),
  unread: z.array(z.string()),
});
export type Prediction = z.infer<typeof Prediction>;

export const Verdict = openList({
  match:
    'It was fixed in time, the measure came at least half way to the forecast, and any new alerts were on predicted services.',
  partial:
    'It helped, but later or less than predicted, or an alert that should have cleared had not.',
  deviation:
    'It did not help, or an alert that was not predicted began within its reach, with no other change to blame.',
});
export type Verdict = z.infer<typeof Verdict>;

/** What was seen between the claim and the outcome. */
export const Observed = z.strictObject({
  took: Span.optional().describe('How long after the change arrived the criterion began to hold.'),
  firing: z.array(z.string()).describe('Those of the alerts that should clear that had not yet.'),
  troubled: z
    .array(z.strictObject({ service: z.string(), alert: z.string(), at: Instant }))
    .describe(
      'Services within its reach whose alerts began meanwhile with no other change to blame, or the changed one with a new critical alert.',
    ),
});
export type Observed = z.infer<typeof Observed>;
