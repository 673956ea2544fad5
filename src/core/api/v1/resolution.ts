import { z } from 'zod';
import { NotedChange } from './change.ts';
import { Account, Instant } from './fields.ts';

export const Credited = NotedChange.extend({
  undoes: z.literal(true).optional().describe('Set when it put back the change that was blamed.'),
}).describe('A change that Pullcord did not make, and that the recovery followed.');
export type Credited = z.infer<typeof Credited>;

export const Resolution = z
  .strictObject({
    at: Instant,
    by: Account.optional(),
    changed: z
      .array(z.string())
      .optional()
      .describe(
        'What others changed meanwhile that reaches its services. Left out, the journal could not tell.',
      ),
    credited: z.array(Credited).optional(),
    background: z
      .array(z.string())
      .optional()
      .describe('The alerts that still fired when it closed, which were background.'),
  })
  .describe(
    '`resolution.yaml` closes the incident. Without `by`, it recovered or had only background left.',
  );
export type Resolution = z.infer<typeof Resolution>;

export const Recovery = z
  .strictObject({ at: Instant })
  .describe(
    '`recovery.yaml` says that the alerts are over, while a deviation keeps the incident open. New alerts then get an incident of their own.',
  );
export type Recovery = z.infer<typeof Recovery>;
