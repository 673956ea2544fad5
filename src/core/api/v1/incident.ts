import { z } from 'zod';
import { SEVERITIES } from '../../base/severity.ts';
import { Command } from './command.ts';
import { Account, Instant, UNKNOWN } from './fields.ts';
import { QuietEvent } from './mute.ts';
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
  links: z
    .partialRecord(z.enum(LINK_KINDS), z.string())
    .optional()
    .describe('Addresses that the alert gave. They are outside text.'),
  service: ServiceRef.optional().describe(
    'Whom it is about. A source that knows says so; otherwise it is found from the labels.',
  ),
  facts: z
    .record(z.string(), z.union([z.number(), z.string()]))
    .optional()
    .describe("What was measured, by name. A detector's own measure is `value`."),
  baseline: z.number().optional().describe('What `facts.value` was expected to be.'),
  confidence: z
    .number()
    .min(0)
    .max(1)
    .describe("The detector's confidence that the signal is real, not a diagnosis's in its cause."),
  startedAt: Instant,
  statedStart: Instant.optional().describe(
    'The start that its source gives, where that was in the future or is from before it resumed.',
  ),
  endedAt: Instant.optional(),
  endHeardAt: Instant.optional().describe(
    'When its end arrived, which tells a return from a report that came before.',
  ),
  unwatched: z
    .literal(true)
    .optional()
    .describe(
      'It was ended because nothing watches it any more, and not because it was seen to be over.',
    ),
  silenced: z
    .literal(true)
    .optional()
    .describe(
      'Silenced or inhibited at its source, as earlier versions recorded it. A `quiet` event now says so.',
    ),
});
export type Signal = z.infer<typeof Signal>;

export const Opening = z
  .strictObject({
    at: Instant,
    environment: z.string(),
    key: z
      .string()
      .regex(/^[a-z0-9][a-z0-9._-]*$/)
      .describe(
        'The name of its pointer. It starts with what the incident is about, and differs from that of any other that was open.',
      ),
    service: ServiceRef.optional(),
    about: z
      .strictObject({ kind: z.string(), namespace: z.string(), name: z.string() })
      .optional()
      .describe(
        'What it is about, when that is no service: a node, a CronJob, an Argo Rollout, a shared volume.',
      ),
    affects: z
      .array(z.string())
      .optional()
      .describe('The services that were on that node, or that mount that volume.'),
    recurs: z
      .string()
      .regex(INCIDENT_PATH)
      .optional()
      .describe('The incident about the same thing that closed within the day before.'),
    unmatched: z.string().optional().describe('Why no service was found, when none was.'),
    signals: z.array(Signal).min(1),
  })
  .describe('`incident.yaml` holds what was first observed.');
export type Opening = z.infer<typeof Opening>;

export const IncidentEvent = z
  .discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('signals'), at: Instant, signals: z.array(Signal).min(1) }),
    z.strictObject({
      kind: z.literal('command'),
      at: Instant,
      by: Account,
      command: Command,
      comment: z
        .number()
        .optional()
        .describe('The comment that gave the command, so that reading it twice records it once.'),
    }),
    /** An attempt's edit, or its undo, waits in a linked pull request for that repository's own rules. */
    z.strictObject({
      kind: z.literal('linked'),
      at: Instant,
      attempt: z.int().min(1),
      direction: z.enum(['do', 'undo']),
      url: z.string(),
    }),
    QuietEvent,
    z.strictObject({ kind: z.literal(UNKNOWN), at: Instant }),
  ])
  .describe(
    '`events/001-….yaml` holds later signals, a command, a linked pull request, or what is quiet.',
  );
export type IncidentEvent = z.infer<typeof IncidentEvent>;
export type LinkedEvent = Extract<IncidentEvent, { kind: 'linked' }>;
export type CommandEvent = Extract<IncidentEvent, { kind: 'command' }>;

export const OpenPointer = z
  .strictObject({ incident: z.string().regex(INCIDENT_PATH) })
  .describe(
    '`incidents/open/KEY` points to an incident that needs attention. A second one on the same subject has `KEY.n2`, and so on. `incidents/background/DAY.ID` points to a closed one, until the background that it left firing has ended.',
  );
