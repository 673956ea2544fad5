import { z } from 'zod';
import { openList, Span } from './fields.ts';

/** What was spent on a model. A step is one request. */
export const Usage = z.strictObject({ steps: z.int(), time: Span, tokens: z.int() });
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = { steps: 0, time: 0, tokens: 0 };

export function combine(a: Usage, b: Usage, how: (a: number, b: number) => number): Usage {
  return {
    steps: how(a.steps, b.steps),
    time: how(a.time, b.time),
    tokens: how(a.tokens, b.tokens),
  };
}

export function plus(a: Usage, b: Usage): Usage {
  return combine(a, b, (x, y) => x + y);
}

/** Never below zero. */
export function minus(a: Usage, b: Usage): Usage {
  return combine(a, b, (x, y) => Math.max(0, x - y));
}

/** Why a model gave no answer. */
export const NoAnswer = z.strictObject({
  code: openList({
    quota: 'The server answered 429 or 402.',
    blocked: 'The provider withheld the reply.',
    timeout: 'Time ran out.',
    budget: 'One of `models.limits` is reached.',
    busy: 'Eight other incidents are with the model.',
    'bad-reply': 'Three replies could not be used.',
    unavailable:
      'Anything else went wrong, such as a missing key, a wrong model name or a cut prompt.',
  }),
  reason: z.string(),
});
export type NoAnswer = z.infer<typeof NoAnswer>;

/** A model's part in a diagnosis. */
export const ModelUse = z.strictObject({
  name: z.string(),
  checkedBy: z.string().optional(),
  used: Usage.describe(
    "Since the incident's last diagnosis, so that the sum over them is the incident's cost.",
  ),
  setback: NoAnswer.optional().describe(
    "With one, the diagnosis is the built-in reasoner's alone.",
  ),
  remark: z
    .string()
    .optional()
    .describe(
      'Why the model named no cause, or why the second pass threw its cause out, in its own words.',
    ),
});
export type ModelUse = z.infer<typeof ModelUse>;

export function reasonerOf(model: ModelUse | undefined): string {
  return model && !model.setback ? 'model-assisted' : 'built-in';
}
