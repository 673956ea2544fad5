import { z } from 'zod';
import { ObjectName } from '../api/v1/refs.ts';
import { duration } from '../base/fields.ts';
import { Name, Tenant } from '../base/names.ts';
import { HOUR, MINUTE } from '../base/time.ts';
import { MatcherList } from './alert-sources.ts';
import { LABEL_MEANINGS } from './label-meanings.ts';
import { McpServers, ModelSettings } from './models.ts';
import { RedactPattern } from './redaction.ts';
import { Sources } from './sources.ts';

const ServerUrl = z
  .url({ protocol: /^https?$/, error: 'write an http:// or https:// address', abort: true })
  .refine(
    (text) => new URL(text).username === '' && new URL(text).password === '',
    'keep credentials out of git, and pass a token in the environment instead',
  );

export const Environment = z.strictObject({
  /** Names a file in `policies/`, without its extension. */
  policy: Name.default('default'),
  /** A kubeconfig context. Without one: the current context, or the pod's service account. */
  context: z.string().min(1).optional(),
  /** Without a list, every namespace is watched. */
  namespaces: z.array(ObjectName).min(1).optional(),
  /** Says which alerts are its own, where several clusters' arrive together. All must hold. */
  match: MatcherList.refine((list) => list.length > 0, 'give at least one matcher').optional(),
  prometheus: ServerUrl.optional(),
  /** Given this, it is polled for silences and for what its webhook lost. */
  alertmanager: ServerUrl.optional(),
  /** Sent as X-Scope-OrgID, which Mimir and Cortex ask for. */
  prometheusTenant: Tenant.optional(),
  alertmanagerTenant: Tenant.optional(),
  loki: ServerUrl.optional(),
  /** Or OpenSearch. */
  elasticsearch: ServerUrl.optional(),
  /** Where the cluster's own kill switch is looked for, and where replicas keep their Lease. */
  controlNamespace: ObjectName.default('default'),
});
export type Environment = z.infer<typeof Environment>;

/** Its address is a secret, so it comes from PULLCORD_NOTIFY_<NAME> in the environment. */
export const Route = z.strictObject({
  name: Name,
  type: z.enum(['slack', 'webhook']),
  /** Whose services it is for. Without owners, it takes what no other route does. */
  owners: z.array(z.string().min(1)).min(1).optional(),
  /** Hears only of pull requests that have waited past `escalateAfter`. */
  escalation: z.boolean().default(false),
});
export type Route = z.infer<typeof Route>;

/** `pullcord.yaml` */
export const Settings = z.strictObject({
  environments: z
    .record(Name, Environment)
    .refine(
      (environments) => Object.keys(environments).length > 0,
      'name at least one environment',
    ),
  /** The tier of a workload that no catalog file gives one. */
  defaultTier: Name,
  /** What to mask in alerts and evidence, beside the secrets that Pullcord knows by itself. */
  redact: z.array(RedactPattern).max(50).default([]),
  sources: Sources.prefault({}),
  models: ModelSettings.prefault({}),
  mcpServers: McpServers.default({}),
  detection: z
    .strictObject({
      /** How long a new incident gathers related alerts before it is diagnosed. */
      groupWait: duration(0, HOUR).prefault('10s'),
      /** How close in time the alerts of services that call each other must begin, to be one incident. */
      cascade: duration(0, HOUR).prefault('5m'),
      /** How long every alert must stay resolved before the incident is. */
      settle: duration(0, 24 * HOUR).prefault('5m'),
      /** What other labels of an alert hold. They are tried before those that Pullcord knows. */
      labels: z.record(z.string().min(1).max(200), z.enum(LABEL_MEANINGS)).default({}),
    })
    .prefault({}),
  pullRequests: z
    .strictObject({
      /** For each environment. The rest wait, worst first. */
      maxOpen: z.int().min(1).max(100).default(10),
      /** With `app`, a status counts only if the App set it, as when the ruleset pins checks to it. */
      checks: z.enum(['action', 'app']).default('action'),
    })
    .prefault({}),
  learning: z
    .strictObject({
      /** How many wins in a row earn the suggestion that an action merge by itself. */
      winsForAutoMerge: z
        .union(
          [z.int().min(1).max(10), z.literal('never')],
          'write a number from 1 to 10, or never',
        )
        .default(3),
      draftRunbooks: z.boolean().default(true),
    })
    .prefault({}),
  notifications: z
    .strictObject({
      routes: z.array(Route).default([]),
      remindAfter: duration(MINUTE, 24 * HOUR).prefault('10m'),
      escalateAfter: duration(MINUTE, 24 * HOUR).prefault('30m'),
    })
    .prefault({}),
});
export type Settings = z.infer<typeof Settings>;
