import { z } from 'zod';
import { MINUTE, type Time } from '../base/time.ts';
import { DROP_REASONS } from './drops.ts';

export const SourceHealth = z.object({
  name: z.string(),
  /** How far it has read, in words for a person. */
  cursor: z.string().optional(),
  lastSuccess: z.number().optional(),
  lastError: z.object({ at: z.number(), reason: z.string() }).optional(),
  /** Whether the latest look ended in `lastError`. */
  failing: z.boolean(),
  /** Running totals, by a plural noun such as `late lines`. */
  counts: z.record(z.string(), z.number()),
  /** Running totals of the signals that were taken and led to no incident. */
  dropped: z
    .array(
      z.object({ reason: z.enum(DROP_REASONS), matcher: z.string().optional(), total: z.number() }),
    )
    .optional(),
});
export type SourceHealth = z.infer<typeof SourceHealth>;

/** What a running Pullcord leaves in its local state, for `pullcord status` to read. */
export const HealthReport = z.object({
  at: z.number(),
  environment: z.string(),
  /** Processes that run different stages each have a report. */
  stages: z.array(z.string()),
  sources: z.array(SourceHealth),
  /** The stages that are stalled or failing. */
  troubles: z.array(z.string()),
});
export type HealthReport = z.infer<typeof HealthReport>;

/** A report is written at least this often, so an older one is from a process that has gone. */
export const HEARTBEAT = MINUTE;

export function isStale({ at }: HealthReport, now: Time): boolean {
  return now > at + 3 * HEARTBEAT;
}

/** How one look at a source, or one delivery from it, went. */
export interface Checkup {
  cursor?: string;
  /** Added to the running totals. */
  counts?: Record<string, number>;
  /** Why the source, or a part of it, could not be read. */
  error?: string;
}
