import { z } from 'zod';
import { Instant } from './fields.ts';

export const Unit = z.enum(['ratio', 'seconds', 'number']);
export type Unit = z.infer<typeof Unit>;

export type Result<Data> =
  | { status: 'ok'; data: Data; cut?: boolean }
  | { status: 'empty' }
  | { status: 'failed'; error: string };

/** Any tool's name, arguments and data fit, so a record from a version with more tools still opens. */
export const Observation = z
  .strictObject({
    handle: z.string().describe('What evidence cites. The same call always gets the same one.'),
    tool: z.string(),
    arguments: z.record(z.string(), z.unknown()),
    query: z.string().describe('What a person would run to see the same.'),
    at: Instant,
    result: z.discriminatedUnion('status', [
      z.strictObject({
        status: z.literal('ok'),
        data: z.unknown().describe('Each tool has its own shape.'),
        cut: z.boolean().optional().describe('Set when some of it was left out.'),
      }),
      z.strictObject({ status: z.literal('empty') }),
      z.strictObject({ status: z.literal('failed'), error: z.string() }),
    ]),
  })
  .describe('What one read-only call to a tool returned.');
export type Observation = z.infer<typeof Observation>;
