import { z } from 'zod';
import { Instant, UNKNOWN } from './fields.ts';

export const Command = z.discriminatedUnion('name', [
  z.strictObject({ name: z.enum(['retry', 'ack', 'resolve', UNKNOWN]) }),
  z.strictObject({ name: z.literal('mute'), until: Instant, reason: z.string().optional() }),
  z.strictObject({
    name: z.literal('propose'),
    action: z.string(),
    service: z
      .string()
      .optional()
      .describe(
        'In a cascade, the service that it is for, if not the one that opened the incident.',
      ),
    parameters: z.record(z.string(), z.number()),
    change: z.string().optional().describe('The id of the journal entry that it should undo.'),
    force: z.string().optional().describe('The reason for breaking glass.'),
  }),
]);
export type Command = z.infer<typeof Command>;
