import { z } from 'zod';
import { isObject } from '../../../core/base/json.ts';

/** Limit: A model's reply may have this many characters, not counting its thinking. */
const MAX_REPLY = 8000;

export type Read<T> = { value: T } | { mistake: string };

/** Finds the JSON object in a reply. Models wrap it in fences, prose and their own thinking. */
export function findJson(reply: string): Read<unknown> {
  const thought = reply.lastIndexOf('</think>');
  const text = thought < 0 ? reply : reply.slice(thought);
  if (text.length > MAX_REPLY) return { mistake: `it is longer than ${MAX_REPLY} characters` };
  const fenced = /```(?:json)?\s*(\{[^]*\})\s*```/.exec(text)?.[1];
  const json = fenced ?? text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1);
  try {
    return { value: JSON.parse(json) };
  } catch {
    return { mistake: 'it is not one valid JSON object' };
  }
}

export function readAs<T>(schema: z.ZodType<T>, value: unknown): Read<T> {
  const result = schema.safeParse(value);
  if (result.success) return { value: result.data };
  const issues = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${path.join('.') || 'the object'}: ${message}`);
  return { mistake: issues.join('; ') };
}

const Abstention = z.object({ abstain: z.string().min(1) });

/** Reads a reply that ends a conversation: with its answer under `key`, or with why it has none. */
export function readOrAbstain<T>(
  schema: z.ZodType<T>,
  key: string,
  reply: unknown,
): Read<T | z.infer<typeof Abstention>> {
  return isObject(reply) && 'abstain' in reply && !(key in reply)
    ? readAs(Abstention, reply)
    : readAs(schema, reply);
}
