import { z } from 'zod';
import { Account, Instant } from './fields.ts';

export const SCOPE_KINDS = ['service', 'namespace', 'environment'] as const;

export const Scope = z.strictObject({ kind: z.enum(SCOPE_KINDS), name: z.string() });
export type Scope = z.infer<typeof Scope>;

export const Mute = z
  .strictObject({
    at: Instant,
    by: Account,
    environment: z.string(),
    scope: Scope,
    from: Instant,
    until: Instant,
    reason: z.string().optional(),
  })
  .describe(
    '`incidents/mutes/NAME.yaml` announces planned work. It is removed once it is over, and stays in history.',
  );
export type Mute = z.infer<typeof Mute>;

/** Why signals are quiet. With neither `scope` nor `silence`, Alertmanager inhibits them. */
export const Quiet = z.strictObject({
  scope: Scope.optional().describe('What was muted for planned work.'),
  silence: z.string().optional().describe("The matchers of Alertmanager's silence."),
  awaited: z
    .literal(true)
    .optional()
    .describe('The alert that the silence names has yet to fire, so this holds only briefly.'),
  by: z.string().optional(),
  reason: z.string().optional(),
  from: Instant,
  until: Instant.optional(),
});
export type Quiet = z.infer<typeof Quiet>;

export const QuietEvent = z.strictObject({
  kind: z.literal('quiet'),
  at: Instant,
  why: z.array(Quiet).describe('The planned work and the silences that now cover the incident.'),
  held: z
    .boolean()
    .describe("Whether Pullcord's own proposals, notices and merges for it are held back."),
  silenced: z.array(z.string()).describe('The fingerprints that are quiet from now on.'),
  heard: z.array(z.string()).describe('The fingerprints that are heard from now on.'),
});
export type QuietEvent = z.infer<typeof QuietEvent>;
