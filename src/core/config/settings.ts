import { z } from 'zod';
import { duration, Name, ObjectName, Tenant } from '../base/fields.ts';
import { HOUR, MINUTE } from '../base/time.ts';
import { compilePattern } from '../redact/own-patterns.ts';
import { ALERT_SOURCES, LABEL_MEANINGS, MatcherList } from './alert-sources.ts';
import { listOf, section } from './fields.ts';
import { JournalSettings } from './journal.ts';
import { McpServers, ModelSettings } from './models.ts';
import { TELEMETRY_SOURCES } from './telemetry-sources.ts';

const ServerUrl = z
  .url({ protocol: /^https?$/, error: 'write an http:// or https:// address', abort: true })
  .refine(
    (text) => new URL(text).username === '' && new URL(text).password === '',
    'keep credentials out of git, and pass a token in the environment instead',
  );

export const Environment = z.strictObject({
  policy: Name.default('default').describe(
    'The file in `policies/` that governs it, without the extension.',
  ),
  context: z
    .string()
    .min(1)
    .optional()
    .describe("A kubeconfig context. By default, the current one, or the pod's service account."),
  namespaces: z
    .array(ObjectName)
    .min(1)
    .optional()
    .describe('The namespaces to watch. By default, all of them.'),
  match: MatcherList.refine((list) => list.length > 0, 'give at least one matcher')
    .optional()
    .describe("Alertmanager matchers that pick out this environment's alerts. All must hold."),
  prometheus: ServerUrl.optional().describe('The address of Prometheus, or of Thanos or Mimir.'),
  alertmanager: ServerUrl.optional().describe(
    'The address at which to poll for silences and lost alerts.',
  ),
  prometheusTenant: Tenant.optional().describe(
    'Sent as `X-Scope-OrgID`. Mimir takes several as `a|b`.',
  ),
  alertmanagerTenant: Tenant.optional().describe('Sent to Alertmanager as `X-Scope-OrgID`.'),
  loki: ServerUrl.optional().describe('The address for log sources of type `loki`.'),
  elasticsearch: ServerUrl.optional().describe('The address of Elasticsearch or OpenSearch.'),
  controlNamespace: ObjectName.default('default').describe(
    "Where the cluster's kill switch and the replicas' Lease are.",
  ),
});
export type Environment = z.infer<typeof Environment>;

export const Route = z.strictObject({
  name: Name.describe('Its address comes from the variable `PULLCORD_NOTIFY_<NAME>`.'),
  type: z.enum(['slack', 'webhook']).describe('`slack` takes the address of an incoming webhook.'),
  owners: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe('Whose services it is for. By default, it takes what no other route does.'),
  escalation: z
    .boolean()
    .default(false)
    .describe('Whether it gets only each `escalation`, and `resolved` when that incident ends.'),
});
export type Route = z.infer<typeof Route>;

const RedactPattern = z
  .string()
  .min(1)
  .max(500)
  .superRefine((pattern, context) => {
    try {
      if (compilePattern(pattern).matches(''))
        context.addIssue('write a pattern that needs at least one character');
    } catch {
      context.addIssue(
        'write an RE2 regular expression, which has no look-around or back-reference',
      );
    }
  });

export const Settings = z.strictObject({
  environments: z
    .record(Name, Environment)
    .refine((environments) => Object.keys(environments).length > 0, 'name at least one environment')
    .describe('Each entry is one cluster, or some of its namespaces.'),
  defaultTier: Name.describe('The tier of a service that the catalog gives none.'),
  redact: z
    .array(RedactPattern)
    .max(50)
    .default([])
    .describe(
      'RE2 patterns to mask in alerts, evidence and the log. An action whose before-state matches one is declined.',
    ),
  // An address belongs to its environment, and a token comes from a fixed PULLCORD_* variable, so
  // that no change of config can name another secret to send.
  sources: section(
    'Where signals come from. Removing a source ends its signals, marked as `unwatched`.',
    { ...ALERT_SOURCES, ...TELEMETRY_SOURCES },
  ),
  journal: JournalSettings,
  models: ModelSettings.prefault({}).describe('The language models to use, if any.'),
  mcpServers: McpServers.default({}).describe('The MCP servers whose tools a model may call.'),
  detection: section('How signals become incidents.', {
    groupWait: duration(0, HOUR)
      .prefault('10s')
      .describe('How long a new incident gathers related alerts before it is diagnosed.'),
    cascade: duration(0, HOUR)
      .prefault('5m')
      .describe(
        'Alerts on services that call each other share an incident if they begin this close together. `0s` turns that off.',
      ),
    settle: duration(0, 24 * HOUR)
      .prefault('5m')
      .describe('How long every alert must stay resolved before the incident closes.'),
    labels: z
      .record(z.string().min(1).max(200), z.enum(LABEL_MEANINGS))
      .default({})
      .describe(
        'What your own alert labels hold. `application` is an Argo CD application. They are tried first.',
      ),
  }),
  pullRequests: section('How pull requests are opened and checked.', {
    maxOpen: z
      .int()
      .min(1)
      .max(100)
      .default(10)
      .describe(
        'A proposal waits while its environment has this many open for incidents at least as severe.',
      ),
    checks: z
      .enum(['action', 'app'])
      .default('action')
      .describe("Who publishes the two checks. With `app`, nobody else's status counts."),
  }),
  learning: section('What Pullcord suggests after an incident.', {
    winsForAutoMerge: z
      .union([z.int().min(1).max(10), z.literal('never')], 'write a number from 1 to 10, or never')
      .default(3)
      .describe(
        'How many fixes in a row must hold for a day before Pullcord suggests `autoMerge`.',
      ),
    draftRunbooks: z
      .boolean()
      .default(true)
      .describe('Whether to offer a runbook when a fix worked and none matched.'),
  }),
  notifications: section('Who is told, and when.', {
    routes: listOf(Route, 'Where notifications go.'),
    remindAfter: duration(MINUTE, 24 * HOUR)
      .prefault('10m')
      .describe('When to remind the owners of a proposal that nobody has merged or acknowledged.'),
    escalateAfter: duration(MINUTE, 24 * HOUR)
      .prefault('30m')
      .describe('When to tell the escalation routes too.'),
  }),
});
export type Settings = z.infer<typeof Settings>;
