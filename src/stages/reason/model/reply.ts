import { z } from 'zod';
import { isObject } from '../../../core/base/json.ts';
import { Mistake } from '../../../core/evidence/offers.ts';

/** Limit: A model's reply may have this many characters, not counting its thinking. */
const MAX_REPLY = 8000;

/** Finds the JSON object in a reply. Models wrap it in fences, prose and their own thinking. */
export function findJson(reply: string): unknown {
  const thought = reply.lastIndexOf('</think>');
  const text = thought < 0 ? reply : reply.slice(thought);
  if (text.length > MAX_REPLY) throw new Mistake(`it is longer than ${MAX_REPLY} characters`);
  const fenced = /```(?:json)?\s*(\{[^]*\})\s*```/.exec(text)?.[1];
  const json = fenced ?? text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1);
  try {
    return JSON.parse(json);
  } catch {
    throw new Mistake('it is not one valid JSON object');
  }
}

export function readAs<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = result.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${path.join('.') || 'the object'}: ${message}`);
  throw new Mistake(issues.join('; '));
}

const Abstention = z.object({ abstain: z.string().min(1) });

/** Why a reply has no answer, if it says so and has none under `key`. */
export function abstentionIn(reply: unknown, key: string): z.infer<typeof Abstention> | undefined {
  const abstains = isObject(reply) && 'abstain' in reply && !(key in reply);
  return abstains ? readAs(Abstention, reply) : undefined;
}
