import { z } from 'zod';
import { Account, Instant } from './fields.ts';

export const Resolution = z
  .strictObject({
    at: Instant,
    by: Account.optional(),
    changed: z
      .array(z.string())
      .optional()
      .describe(
        'What changed in the blamed workload meanwhile. Left out, nothing was blamed or it could not be read.',
      ),
  })
  .describe('`resolution.yaml` closes the incident. Without `by`, recovery was observed.');
export type Resolution = z.infer<typeof Resolution>;

export const Recovery = z
  .strictObject({ at: Instant })
  .describe(
    '`recovery.yaml` says that the alerts are over, while a deviation keeps the incident open. New alerts then get an incident of their own.',
  );
export type Recovery = z.infer<typeof Recovery>;
