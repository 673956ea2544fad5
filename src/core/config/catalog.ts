import { z } from 'zod';
import { Description, duration, Name, ServiceName } from '../base/fields.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../base/time.ts';
import { TOOLS, type ToolSign } from '../evidence/list.ts';
import { METRIC_KINDS } from '../metrics/bounds.ts';
import { AuthoredSteps } from '../verbs/verbs.ts';
import { ListedEdge, Tie } from './edges.ts';
import { listOf } from './fields.ts';
import { ManifestSource } from './manifests.ts';
import { Scope } from './scope.ts';

export const Query = z.strictObject({
  name: Name.describe('Actions and signs refer to it by this name.'),
  description: Description.describe('What it measures.'),
  promql: z
    .string()
    .trim()
    .min(1)
    .max(4000)
    .describe(
      'It must give one series. `{{service}}`, `{{namespace}}` and `{{workload}}` are filled in.',
    ),
  unit: z
    .enum(['ratio', 'seconds', 'number'])
    .default('number')
    .describe('How its values are shown.'),
  signal: z
    .enum(METRIC_KINDS)
    .optional()
    .describe('Makes it a golden signal, which a diagnosis compares with its last six hours.'),
});
export type Query = z.infer<typeof Query>;

const Threshold = {
  above: z.number().optional().describe('The query must be above this. Give this or `below`.'),
  below: z.number().optional().describe('The query must be below this.'),
};

/** The signs that one tool can show by itself. A threshold is listed beside the query that takes it. */
const toolSigns = Object.fromEntries(
  TOOLS.flatMap(({ signs = [] }) => signs).flatMap(({ name, value }) =>
    Object.entries<z.ZodType>({ [name]: value.optional(), ...(name === 'query' && Threshold) }),
  ),
) as { [S in ToolSign as S['name']]: z.ZodOptional<S['value']> };

export const Sign = z
  .strictObject({
    ...toolSigns,
    ...Threshold,
    // These weigh what several tools found.
    log: z
      .enum(['own-errors', 'dependency-errors', 'exhaustion'])
      .optional()
      .describe('The log shows errors of this kind that it did not show before.'),
    logged: z
      .array(z.string().min(1))
      .min(1)
      .optional()
      .describe('A new kind of log line has one of these phrases, in any case.'),
    change: z
      .enum(['config', 'commit', 'other', 'any'])
      .optional()
      .describe(
        'Such a change could be the cause. `other` is of anything but a pod template or a ConfigMap. `any` includes a rollout, and `other` if a class requires that.',
      ),
    reference: z
      .literal('broken')
      .optional()
      .describe('A reference leads nowhere, its harm is seen, and no known change broke it.'),
    condition: z
      .enum(['hung', 'outdated', 'starting', 'overloaded', 'outside-failing'])
      .optional()
      .describe(
        'What its pods, its log and its callers show together: a process that has stopped serving, pods that still run with an edit that was put back, pods that are only starting, more work than it can take, or a failing host outside the cluster.',
      ),
    callers: z
      .literal('affected')
      .optional()
      .describe('A service that calls this one has a problem that could come from here.'),
  })
  .meta({
    title: 'Sign',
    description: 'A sign is one thing to look for. Give one key, or `query` with a threshold.',
  });
export type Sign = z.infer<typeof Sign>;

export const SIGN_KINDS = Object.keys(Sign.shape).filter((key) => !(key in Threshold));

export const FailureClass = z.strictObject({
  name: Name.describe('Actions refer to it by this name.'),
  description: Description.describe('What is wrong, in a sentence.'),
  requires: z.array(Sign).min(1).describe('All of these must be seen.'),
  supports: listOf(Sign, 'Each one that is seen adds to the evidence.'),
  predicts: listOf(
    Sign,
    'Each one adds to the evidence if it is seen, and counts against if it is absent.',
  ),
  against: listOf(Sign, 'Each one that is seen counts against the class.'),
  unless: listOf(Sign, 'One that is seen, or cannot be measured, rules the class out.'),
});
export type FailureClass = z.infer<typeof FailureClass>;

const Parameter = z.strictObject({
  min: z.int().describe('The least that may be asked for.'),
  max: z.int().describe('The most that may be asked for.'),
  default: z.int().describe('What Pullcord itself proposes.'),
});

export const Success = z.strictObject({
  query: Name.optional().describe('The query to judge by. Give this or `workload`.'),
  ...Threshold,
  workload: z
    .literal('healthy')
    .optional()
    .describe('The rollout must be over, and the pods ready.'),
  ready: z
    .number()
    .gt(0)
    .max(1)
    .optional()
    .describe('With `workload`, the share of pods that must be ready. By default, all.'),
  window: duration(SECOND, 24 * HOUR).describe(
    'How long the fix has, from when it is live. A rollout first gets as long for each pod.',
  ),
  sustain: duration(SECOND, HOUR)
    .prefault('1m')
    .describe('How long the criterion must then hold without a break.'),
});
export type Success = z.infer<typeof Success>;

const PERCENTAGE = 'write a signed percentage, such as -90%';

export const Forecast = z.strictObject({
  change: z
    .string(PERCENTAGE)
    .regex(/^[+-]\d+(\.\d+)? ?%$/, PERCENTAGE)
    .transform((text) => Number.parseFloat(text) / 100)
    .optional()
    .describe('How the success query should move, such as `-90%`.'),
  within: duration(SECOND, 24 * HOUR).describe('How soon the criterion should hold.'),
});

export const Action = z.strictObject({
  name: Name.describe('People ask for it by this name.'),
  description: Description.describe('What it does, in a sentence for the reviewer.'),
  failureClasses: z.array(Name).min(1).describe('The failure classes that it treats.'),
  tiers: Scope.tiers.unwrap().describe('The tiers that it is for.'),
  services: Scope.services.describe(
    'The services that it is for. By default, all. One that names them is preferred to one that does not.',
  ),
  environments: Scope.environments,
  target: ServiceName.optional().describe('Short for `services` with one name.'),
  blast: z
    .enum(['low', 'medium', 'high'])
    .describe('How much harm it could do, which decides the approvals that it needs.'),
  parameters: z
    .record(Name, Parameter)
    .default({})
    .describe('Whole numbers that a step can use as `$name`. Each must be used.'),
  steps: AuthoredSteps.min(1)
    .max(10)
    .describe(
      'They run in order. If one fails, the earlier ones are undone. No two may edit the same thing.',
    ),
  success: Success.describe(
    'The criterion that judges the fix. If it held before the change, the alerts must clear too.',
  ),
  forecast: Forecast.optional().describe(
    'What to expect. The prediction starts from this, and it never causes an undo.',
  ),
  onMiss: z
    .enum(['undo', 'stay'])
    .default('undo')
    .describe('What to do if it did not help. Use `stay` if an undo would bring the fault back.'),
  expiresAfter: duration(MINUTE, 30 * DAY)
    .optional()
    .describe('Makes it temporary. This long after it ran, a pull request offers to restore.'),
});
export type Action = z.infer<typeof Action>;

export function scopeOf({ target, services, tiers, environments }: Action): Scope {
  return { services: target === undefined ? services : [target], tiers, environments };
}

export const CatalogDocument = z.strictObject({
  actions: listOf(
    Action,
    'The fixes that Pullcord may propose. Of several that fit, it takes the first, unless another has clearly better results.',
  ),
  failureClasses: listOf(
    FailureClass,
    'The faults to look for. One that no action treats is left to a person.',
  ),
  queries: listOf(Query, 'Prometheus queries, for evidence and for judging fixes.'),
  manifests: listOf(
    ManifestSource,
    'Where the manifests are, for each service that Argo CD or Flux owns.',
  ),
  edges: listOf(ListedEdge, 'Which service calls which.'),
  ties: listOf(Tie, 'What else a service is tied to: an Ingress, a shared ConfigMap or a node.'),
});
