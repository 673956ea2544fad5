import { z } from 'zod';
import { SEVERITIES } from '../../base/severity.ts';
import { Account, Instant } from './fields.ts';
import { INCIDENT_PATH } from './paths.ts';
import { WorkloadRef } from './refs.ts';

export const LINK_KINDS = ['runbook', 'dashboard', 'panel', 'logs', 'source', 'other'] as const;

export const ServiceRef = z.strictObject({ name: z.string(), workload: WorkloadRef });
export type ServiceRef = z.infer<typeof ServiceRef>;

/** A fact that a source reported. It is firing until it has an end. */
export const Signal = z.strictObject({
  source: z.string(),
  fingerprint: z.string(),
  name: z.string(),
  severity: z.enum(SEVERITIES),
  summary: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  /** Addresses that the alert gave. They are outside text. */
  links: z.partialRecord(z.enum(LINK_KINDS), z.string()).optional(),
  /** Whom it is about. A source that knows says so; otherwise it is found from the labels. */
  service: ServiceRef.optional(),
  /** What was measured, by name. A detector's own measure is `value`. */
  facts: z.record(z.string(), z.union([z.number(), z.string()])).optional(),
  /** What `facts.value` was expected to be. */
  baseline: z.number().optional(),
  /** The detector's confidence that the signal is real, not a diagnosis's in its cause. */
  confidence: z.number().min(0).max(1),
  startedAt: Instant,
  /** The start that its source gives, where that was in the future or is from before it resumed. */
  statedStart: Instant.optional(),
  endedAt: Instant.optional(),
  /** When its end arrived, which tells a return from a report that came before. */
  endHeardAt: Instant.optional(),
  /** It was ended because nothing watches it any more, and not because it was seen to be over. */
  unwatched: z.literal(true).optional(),
  /** Silenced or inhibited at its source. It is not over, and it asks for no change. */
  silenced: z.literal(true).optional(),
});
export type Signal = z.infer<typeof Signal>;

/** `incident.yaml` */
export const Opening = z.strictObject({
  at: Instant,
  environment: z.string(),
  /** Signals with the same key join the same open incident. */
  key: z.string().regex(/^[a-z0-9][a-z0-9._-]*$/),
  service: ServiceRef.optional(),
  /** What it is about, when that is no service: a node, a CronJob, an Argo Rollout, a shared volume. */
  about: z.strictObject({ kind: z.string(), namespace: z.string(), name: z.string() }).optional(),
  /** The services that were on that node, or that mount that volume. */
  affects: z.array(z.string()).optional(),
  /** The incident about the same thing that closed within the day before. */
  recurs: z.string().regex(INCIDENT_PATH).optional(),
  /** Why no service was found, when none was. */
  unmatched: z.string().optional(),
  signals: z.array(Signal).min(1),
});
export type Opening = z.infer<typeof Opening>;

export const Command = z.discriminatedUnion('name', [
  z.strictObject({ name: z.enum(['retry', 'ack', 'resolve']) }),
  z.strictObject({ name: z.literal('mute'), until: Instant }),
  z.strictObject({
    name: z.literal('propose'),
    action: z.string(),
    /** In a cascade, the service that it is for, if not the one that opened the incident. */
    service: z.string().optional(),
    parameters: z.record(z.string(), z.number()),
    /** The reason for breaking glass. */
    force: z.string().optional(),
  }),
]);
export type Command = z.infer<typeof Command>;

/** `events/001-….yaml` */
export const IncidentEvent = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('signals'), at: Instant, signals: z.array(Signal).min(1) }),
  z.strictObject({
    kind: z.literal('command'),
    at: Instant,
    by: Account,
    command: Command,
    /** The comment that gave the command, so that reading it twice records it once. */
    comment: z.number().optional(),
  }),
  /** An attempt's edit, or its undo, waits in a linked pull request for that repository's own rules. */
  z.strictObject({
    kind: z.literal('linked'),
    at: Instant,
    attempt: z.int().min(1),
    direction: z.enum(['do', 'undo']),
    url: z.string(),
  }),
]);
export type IncidentEvent = z.infer<typeof IncidentEvent>;
export type LinkedEvent = Extract<IncidentEvent, { kind: 'linked' }>;
export type CommandEvent = Extract<IncidentEvent, { kind: 'command' }>;

/** `resolution.yaml`. Without `by`, recovery was observed. */
export const Resolution = z.strictObject({
  at: Instant,
  by: Account.optional(),
  /** What changed in the blamed workload meanwhile. Left out, nothing was blamed or it could not be read. */
  changed: z.array(z.string()).optional(),
});
export type Resolution = z.infer<typeof Resolution>;

/**
 * `recovery.yaml`: the trouble is over, but a deviation keeps the incident open. It takes no more
 * signals, so that new trouble gets an incident of its own.
 */
export const Recovery = z.strictObject({ at: Instant });
export type Recovery = z.infer<typeof Recovery>;

/** `incidents/open/<key>` */
export const OpenPointer = z.strictObject({ incident: z.string().regex(INCIDENT_PATH) });
