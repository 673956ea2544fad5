import { z } from 'zod';
import { messageOf } from '../base/errors.ts';
import { duration } from '../base/fields.ts';
import { contradictionIn, parseMatchers } from '../base/matchers.ts';
import { Name } from '../base/names.ts';
import { HOUR, MINUTE, SECOND } from '../base/time.ts';
import { LABEL_MEANINGS } from './label-meanings.ts';

export const Matchers = z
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

export const AlertSettings = z.strictObject({
  /** An alert counts only if all of these hold. */
  match: MatcherList.default([]),
});

/** It is polled in each environment that gives its address. */
export const AlertmanagerSettings = z.strictObject({
  /** The receiver that sends to Pullcord. What is routed elsewhere is not caught up on. */
  receiver: z.string().min(1).default('pullcord'),
  every: duration(SECOND, HOUR).prefault('30s'),
  /** How long Prometheus may take to tell a restarted Alertmanager what is firing. */
  warmUp: duration(0, HOUR).prefault('5m'),
});
export type AlertmanagerSettings = z.infer<typeof AlertmanagerSettings>;

/** Keys joined by dots, with a number for a list's item. `\.` is a dot within a key. */
const Path = z
  .string()
  .min(1)
  .max(200)
  .refine(
    (path) => !/^\$?\.|\[(\d+|\*)\]|\{\{|[“”‘’]|^\s|\s$/.test(path),
    'write keys joined by dots, such as alerts.0.name, with no quotes, brackets, braces or leading "$."',
  );

const Field = z.union(
  [Path, z.strictObject({ value: z.string() })],
  'write a path such as check.name, or a constant such as { value: shop }',
);
export type Field = z.infer<typeof Field>;

/** Where the parts of an alert are in some other system's JSON. */
export const Mapping = z.strictObject({
  /** The list of alerts. Without it, the body is one alert or a list of them. */
  alerts: Path.optional(),
  name: Field,
  /** What tells one alert from another. Without it, the name and the labels do. */
  id: Path.optional(),
  summary: Field.optional(),
  severity: Field.optional(),
  startedAt: Path.optional(),
  endedAt: Path.optional(),
  /** Addresses to show to people. */
  runbook: Field.optional(),
  dashboard: Field.optional(),
  link: Field.optional(),
  /** An alert is over when this field has one of these values. */
  resolved: z
    .strictObject({
      when: Path,
      is: z.array(z.union([z.string(), z.number(), z.boolean()])).min(1),
    })
    .optional(),
  labels: z.record(z.string().regex(/^[a-zA-Z][a-zA-Z0-9_]*$/), Field).default({}),
});
export type Mapping = z.infer<typeof Mapping>;

export const Webhooks = z
  .record(Name, Mapping)
  .refine(
    (mappings) => !('alertmanager' in mappings || 'grafana' in mappings),
    'choose another name, since alertmanager and grafana are built in',
  );

export const KubernetesSettings = z.strictObject({
  enabled: z.boolean().default(true),
  /** Left out, nodes are watched unless the environment lists its namespaces. */
  nodes: z.boolean().optional(),
  every: duration(SECOND, 5 * MINUTE).prefault('10s'),
  /** How long trouble must last before it is raised, and be gone before it ends. */
  for: duration(0, HOUR).prefault('1m'),
  /** How long a pod may wait for a node, and a new node for readiness: an autoscaler takes minutes. */
  pendingFor: duration(0, HOUR).prefault('5m'),
  /** For StatefulSets and DaemonSets. A Deployment has its own `progressDeadlineSeconds`. */
  stuckAfter: duration(SECOND, 24 * HOUR).prefault('10m'),
});
export type KubernetesSettings = z.infer<typeof KubernetesSettings>;

/** Nodes take a ClusterRole, which someone who lists namespaces may not have. */
export function watchesNodes(
  { enabled, nodes }: KubernetesSettings,
  { namespaces }: { namespaces?: string[] },
): boolean {
  return enabled && (nodes ?? namespaces === undefined);
}

export function labelsFor(meanings: LabelMeanings, meaning: LabelMeanings[string]): string[] {
  return Object.keys(meanings).filter((label) => meanings[label] === meaning);
}

export type LabelMeanings = Record<string, (typeof LABEL_MEANINGS)[number]>;
