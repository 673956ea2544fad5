import { z } from 'zod';
import { duration, Name, ObjectName, ServiceName, Tenant } from '../base/fields.ts';
import { DAY, MINUTE, SECOND } from '../base/time.ts';
import { METRIC_KINDS } from '../metrics/bounds.ts';
import { PRESETS, REQUEST_PRESETS } from '../metrics/presets.ts';
import { Query } from './catalog.ts';
import { listOf, section } from './fields.ts';
import { Period } from './policy.ts';
import { Scope as RuleScope } from './scope.ts';

const Scope = { environments: RuleScope.environments, services: RuleScope.services };

const OBJECTIVE = 'write a percentage from 50% up to but not including 100%, such as 99.9%';
const Windowed = Query.shape.promql.refine(
  (promql) => promql.includes('{{window}}'),
  'write its range as [{{window}}]',
);

export const Slo = z.strictObject({
  name: Name.describe('`pullcord status` lists it as `slo/NAME`.'),
  ...Scope,
  objective: z
    .string(OBJECTIVE)
    .regex(/^[5-9]\d(\.\d{1,6})? ?%$/, OBJECTIVE)
    .transform((text) => Number.parseFloat(text) / 100)
    .describe('The share of events that must be good, such as `99.9%`.'),
  period: duration(7 * DAY, 92 * DAY)
    .prefault('30d')
    .describe('What the error budget must last for.'),
  preset: z
    .enum(REQUEST_PRESETS)
    .optional()
    .describe(
      'Measures the share of requests that do not fail. Give this, or `errors` and `total`.',
    ),
  errors: Windowed.optional().describe(
    'A query template for the rate of bad events. It may have no series.',
  ),
  total: Windowed.optional().describe('A query template for the rate of all events.'),
  exclusions: listOf(
    Period,
    'Times, such as planned maintenance, at which a signal gets 30% less confidence. So do stale data and an alerting dependency, and `facts.doubts` says which.',
  ),
});
export type Slo = z.infer<typeof Slo>;

const GoldenQuery = z.strictObject({
  name: Name.describe('`pullcord status` lists it as `golden/NAME`.'),
  kind: z.enum(METRIC_KINDS).describe('What it measures.'),
  promql: Query.shape.promql.describe(
    'A template that gives one series for one service. `{{service}}`, `{{namespace}}` and `{{workload}}` become names, `{{pods}}` and `{{kubeServices}}` become regular expressions, and `{{window}}` becomes a range.',
  ),
  unit: Query.shape.unit,
  limit: z
    .number()
    .positive()
    .optional()
    .describe(
      'Where a saturation runs out. By default 1 while no value is above 1, then 100, then nowhere.',
    ),
  minChange: z
    .number()
    .min(0)
    .optional()
    .describe('The least change that matters. By default, 0.01 for errors and otherwise 0.'),
  ...Scope,
});

const Log = { name: Name.describe('`pullcord status` lists it as `logs/NAME`.'), ...Scope };
const LineOwner = {
  service: ServiceName.optional().describe('The service that every line belongs to.'),
  namespace: ObjectName.optional().describe('The namespace of lines that name none.'),
};
const LogStore = {
  ...LineOwner,
  overlap: duration(10 * SECOND, 10 * MINUTE)
    .prefault('1m')
    .describe('How late a line may reach the store and still be read.'),
};

const Field = z.string().regex(/^[\w@][\w@./-]*$/, 'name one field, such as kubernetes.pod.name');
const LogPath = z
  .string()
  .min(1)
  .max(500)
  .refine(
    (path) => !/^[/!]|\.\.|\\/.test(path),
    'write a path inside the folder that PULLCORD_LOG_ROOT names, such as shop/*.log',
  );

export const LogSource = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('pods'), ...Log }),
  z.strictObject({
    type: z.literal('files'),
    ...Log,
    ...LineOwner,
    paths: z
      .array(LogPath)
      .min(1)
      .describe(
        'Globs inside `PULLCORD_LOG_ROOT`. Match only the live files, and leave the last rotated one uncompressed, as `delaycompress` does.',
      ),
  }),
  z.strictObject({
    type: z.literal('loki'),
    ...Log,
    ...LogStore,
    query: z
      .string()
      .trim()
      .max(4000)
      .regex(/^\{/, 'write a LogQL log query in quotes, such as \'{namespace="shop"}\'')
      .describe('A LogQL log query.'),
    tenant: Tenant.optional().describe('Sent as `X-Scope-OrgID`.'),
  }),
  z.strictObject({
    type: z.literal('elasticsearch'),
    ...Log,
    ...LogStore,
    index: z
      .string()
      .max(255)
      .regex(/^\.?[a-z0-9*][a-z0-9*,:._+-]*$/, 'name an index or a pattern, such as logs-*')
      .describe('An index, a data stream or a pattern.'),
    query: z.string().trim().min(1).max(4000).optional().describe("A filter in Lucene's syntax."),
    fields: section(
      "Which field holds each part of a line, where the usual shippers' names do not fit.",
      {
        time: Field.default('@timestamp'),
        message: Field.optional(),
        namespace: Field.optional(),
        pod: Field.optional(),
        service: Field.optional(),
      },
    ),
  }),
]);
export type LogSource = z.infer<typeof LogSource>;

export const TELEMETRY_SOURCES = {
  slos: listOf(
    Slo,
    'Each raises `SloBurn`. It is critical if `facts.speed` is `fast` (2% of the budget in an hour) or `medium` (5% in 6 hours), and a warning if `slow` (10% in 3 days) or `accelerating`.',
  ),
  goldenSignals: section(
    'Raises `ErrorsRise`, `LatencyRise`, `SaturationRise`, `TrafficRise`, `TrafficCollapse` and `RunningOut`. Each query is read once a minute.',
    {
      presets: listOf(z.enum(PRESETS), 'Ready-made queries for these exporters.'),
      queries: listOf(GoldenQuery, 'Your own queries. They inherit `services` and `environments`.'),
      ...Scope,
    },
  ),
  logs: listOf(
    LogSource,
    'Each is read every 30 seconds. `pods` can miss the last seconds of a deleted pod or a rotated log, and `elasticsearch` also reads OpenSearch.',
  ),
};
