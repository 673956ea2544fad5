import { z } from 'zod';
import { messageOf } from '../base/errors.ts';
import { duration, Name } from '../base/fields.ts';
import { contradictionIn, parseMatchers } from '../base/matchers.ts';
import { formatDuration, HOUR, MINUTE, SECOND } from '../base/time.ts';
import { kindsWhere } from '../kinds/kinds.ts';
import { section } from './fields.ts';

const Matchers = z
  .string()
  .max(2000)
  .transform((text, context) => {
    try {
      return parseMatchers(text);
    } catch (error) {
      context.addIssue(messageOf(error));
      return [];
    }
  });

/** All of them must hold, so together they must be able to. */
export const MatcherList = z.array(Matchers).superRefine((lists, context) => {
  const contradiction = contradictionIn(lists.flat());
  if (contradiction !== undefined) context.addIssue(contradiction);
});

export const AlertmanagerSettings = z.strictObject({
  receiver: z
    .string()
    .min(1)
    .default('pullcord')
    .describe('The receiver that sends to Pullcord. Only its alerts are caught up on.'),
  every: duration(SECOND, HOUR).prefault('30s').describe('How often to poll.'),
  warmUp: duration(0, HOUR)
    .prefault('5m')
    .describe(
      'An alert that vanishes is ended, unless Alertmanager has been up for less than this.',
    ),
});
export type AlertmanagerSettings = z.infer<typeof AlertmanagerSettings>;

const Path = z
  .string()
  .min(1)
  .max(200)
  .refine(
    (path) => !/^\$?\.|\[(\d+|\*)\]|\{\{|[“”‘’]|^\s|\s$/.test(path),
    'write keys joined by dots, such as alerts.0.name, with no quotes, brackets, braces or leading "$."',
  );

const Field = z.union(
  [Path, z.strictObject({ value: z.string() }).meta({ title: 'Constant' })],
  'write a path such as check.name, or a constant such as { value: shop }',
);
export type Field = z.infer<typeof Field>;

export const Mapping = z.strictObject({
  alerts: Path.optional().describe(
    'The list of alerts. By default, the body is one alert or a list.',
  ),
  name: Field.describe("The alert's name."),
  id: Path.optional().describe(
    'What tells one alert from another. By default, the name and labels do.',
  ),
  summary: Field.optional().describe('A line for people to read.'),
  severity: Field.optional().describe("It is read like an alert's `severity` label."),
  startedAt: Path.optional().describe(
    'When it began, as ISO 8601, digits or Unix time. By default, when it arrived.',
  ),
  endedAt: Path.optional().describe(
    'When it ended. Without `resolved`, an alert that has this is over.',
  ),
  runbook: Field.optional().describe('The address of its runbook.'),
  dashboard: Field.optional().describe('The address of its dashboard.'),
  link: Field.optional().describe('Any other address to show.'),
  resolved: z
    .strictObject({
      when: Path.describe('The field to look at.'),
      is: z
        .array(z.union([z.string(), z.number(), z.boolean()]))
        .min(1)
        .describe('The values that mean it is over.'),
    })
    .optional()
    .describe('How to tell that an alert is over.'),
  labels: z
    .record(z.string().regex(/^[a-zA-Z][a-zA-Z0-9_]*$/), Field)
    .default({})
    .describe('The labels by which it finds its service.'),
});
export type Mapping = z.infer<typeof Mapping>;

const Webhooks = z
  .record(Name, Mapping)
  .refine(
    (mappings) => !('alertmanager' in mappings || 'grafana' in mappings),
    'choose another name, since alertmanager and grafana are built in',
  );

/** The default of `sources.kubernetes.for`. */
export const KUBERNETES_FOR = MINUTE;

export const KubernetesSettings = z.strictObject({
  enabled: z.boolean().default(true).describe('Whether to watch at all.'),
  nodes: z
    .boolean()
    .optional()
    .describe('Whether to watch nodes. By default, only if the environment lists no `namespaces`.'),
  every: duration(SECOND, 5 * MINUTE)
    .prefault('10s')
    .describe('How often to look at what the watches hold.'),
  for: duration(0, HOUR)
    .prefault(formatDuration(KUBERNETES_FOR))
    .describe('How long a problem must last before it is raised, and be gone before it ends.'),
  pendingFor: duration(0, HOUR)
    .prefault('5m')
    .describe('How long a pod may wait for a node, or a new node take to be ready.'),
  stuckAfter: duration(SECOND, 24 * HOUR)
    .prefault('10m')
    .describe(
      'How long a StatefulSet or DaemonSet may update no pod. A Deployment has `progressDeadlineSeconds`.',
    ),
});
export type KubernetesSettings = z.infer<typeof KubernetesSettings>;

export const ALERT_SOURCES = {
  alerts: section('Which alerts count.', {
    match: MatcherList.default([]).describe('Alertmanager matchers, which must all hold.'),
  }),
  alertmanager: AlertmanagerSettings.prefault({}).describe(
    'How to poll, in each environment that has an `alertmanager` address.',
  ),
  webhooks: Webhooks.default({}).describe(
    "Where an alert's parts are in the JSON sent to `/alerts/<name>`. Write a path such as `checks.0.name`, with `\\.` for a dot in a key, or a constant as `{ value: shop }`.",
  ),
  kubernetes: KubernetesSettings.prefault({}).describe(
    'Raises `CrashLooping`, `OOMKilled`, `ImagePullFailing`, `ContainerMisconfigured`, `Unschedulable`, `RolloutStuck` and `NodeNotReady`.',
  ),
  changes: section(
    'Compares the services that a change reaches, and their callers, with how they were. Raises `PodsFailing`, `NoEndpoints`, `NewErrors` and `GoldenSignalBroke`.',
    {
      enabled: z
        .boolean()
        .optional()
        .describe(
          'Whether to judge changes. By default, only if `sources.kubernetes` is on. Baselines are kept for diagnoses either way.',
        ),
      for: duration(SECOND, HOUR)
        .prefault('20s')
        .describe(
          'How long harm must last before it is raised. It ends after half of that. If `sources.kubernetes.for` is above its default, `PodsFailing` waits at least that long.',
        ),
      judgeFor: duration(MINUTE, HOUR)
        .prefault('10m')
        .describe('How long a change is judged, from when it takes effect.'),
    },
  ),
};

/** Nodes take a ClusterRole, which someone who lists namespaces may not have. */
export function watchesNodes(
  { enabled, nodes }: KubernetesSettings,
  { namespaces }: { namespaces?: string[] },
): boolean {
  return enabled && (nodes ?? namespaces === undefined);
}

/** What `detection.labels` can say that a label holds. */
export const LABEL_MEANINGS = [
  ...['service', 'namespace', 'cluster', 'url', 'application'],
  ...kindsWhere(({ alerts }) => alerts?.configurable),
] as const;
export type LabelMeanings = Record<string, (typeof LABEL_MEANINGS)[number]>;

export function labelsFor(meanings: LabelMeanings, meaning: LabelMeanings[string]): string[] {
  return Object.keys(meanings).filter((label) => meanings[label] === meaning);
}
