import { z } from 'zod';
import { ObjectName } from '../api/v1/refs.ts';
import { METRIC_KINDS } from '../api/v1/workload.ts';
import { duration } from '../base/fields.ts';
import { Name, ServiceName, Tenant } from '../base/names.ts';
import { DAY, MINUTE, SECOND } from '../base/time.ts';
import { PRESETS, REQUEST_PRESETS } from '../metrics/presets.ts';
import { Query } from './catalog.ts';
import { Freeze } from './policy.ts';

const Scope = {
  /** Without a list, it runs in every environment. */
  environments: z.array(Name).min(1).optional(),
  /** Without a list, it is for every service. */
  services: z.array(ServiceName).min(1).optional(),
};

const OBJECTIVE = 'write a percentage from 50% up to but not including 100%, such as 99.9%';
const Windowed = Query.shape.promql.refine(
  (promql) => promql.includes('{{window}}'),
  'write its range as [{{window}}]',
);

/** Has either `preset`, or `errors` and `total`. */
export const Slo = z.strictObject({
  name: Name,
  ...Scope,
  /** The share of events that must be good, as a fraction once parsed. */
  objective: z
    .string(OBJECTIVE)
    .regex(/^[5-9]\d(\.\d{1,6})? ?%$/, OBJECTIVE)
    .transform((text) => Number.parseFloat(text) / 100),
  period: duration(7 * DAY, 92 * DAY).prefault('30d'),
  preset: z.enum(REQUEST_PRESETS).optional(),
  errors: Windowed.optional(),
  total: Windowed.optional(),
  /** Times, such as planned maintenance, at which a burn is less surely trouble. */
  exclusions: z.array(Freeze.omit({ exempt: true })).default([]),
});
export type Slo = z.infer<typeof Slo>;

export const GoldenQuery = z.strictObject({
  name: Name,
  kind: z.enum(METRIC_KINDS),
  promql: Query.shape.promql,
  unit: Query.shape.unit,
  limit: z.number().positive().optional(),
  minChange: z.number().min(0).optional(),
  ...Scope,
});
export type GoldenQuery = z.infer<typeof GoldenQuery>;

export const GoldenSignals = z.strictObject({
  presets: z.array(z.enum(PRESETS)).default([]),
  queries: z.array(GoldenQuery).default([]),
  /** For the presets, and for queries that give none of their own. */
  ...Scope,
});

const Log = { name: Name, ...Scope };
const Placed = {
  /** Whose lines these are, where they do not say so themselves. */
  service: ServiceName.optional(),
  namespace: ObjectName.optional(),
};
const Store = {
  ...Placed,
  /** How late a line may reach the store and still be read. */
  overlap: duration(10 * SECOND, 10 * MINUTE).prefault('1m'),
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
  z.strictObject({ type: z.literal('files'), ...Log, ...Placed, paths: z.array(LogPath).min(1) }),
  z.strictObject({
    type: z.literal('loki'),
    ...Log,
    ...Store,
    query: z
      .string()
      .trim()
      .max(4000)
      .regex(/^\{/, 'write a LogQL log query in quotes, such as \'{namespace="shop"}\''),
    tenant: Tenant.optional(),
  }),
  z.strictObject({
    type: z.literal('elasticsearch'),
    ...Log,
    ...Store,
    index: z
      .string()
      .max(255)
      .regex(/^\.?[a-z0-9*][a-z0-9*,:._+-]*$/, 'name an index or a pattern, such as logs-*'),
    /** In Lucene's syntax. */
    query: z.string().trim().min(1).max(4000).optional(),
    /** Where the usual shippers' names do not fit. */
    fields: z
      .strictObject({
        time: Field.default('@timestamp'),
        message: Field.optional(),
        namespace: Field.optional(),
        pod: Field.optional(),
        service: Field.optional(),
      })
      .prefault({}),
  }),
]);
export type LogSource = z.infer<typeof LogSource>;

/** The keys under `sources:` for the sources that measure and learn. */
export const LEARNED_SOURCES = {
  slos: z.array(Slo).default([]),
  goldenSignals: GoldenSignals.prefault({}),
  logs: z.array(LogSource).default([]),
};
