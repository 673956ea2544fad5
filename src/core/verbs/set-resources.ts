import { z } from 'zod';
import type { Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { formatQuantity, parseQuantity } from '../kinds/quantity.ts';
import { defineVerb } from './definition.ts';
import { Container, filled, Magnitude, named, type Parameters } from './fields.ts';
import { Cannot, containerPathOf } from './live.ts';

const Quantity = z
  .union([z.string(), z.number()])
  .refine(
    (value) => (parseQuantity(value) ?? 0) > 0,
    'write a quantity, such as 512Mi of memory or 500m of CPU',
  )
  .transform(String);

const fields = {
  container: Container,
  resource: z.enum(['cpu', 'memory']).describe('The resource to change.'),
  of: z.enum(['limits', 'requests']).default('limits').describe('Which of its two values.'),
  byPercent: Magnitude.optional().describe(
    'The percentage to add, or to take away if it is negative. The result is rounded up.',
  ),
  to: Quantity.optional().describe('The quantity to set, such as 512Mi or 500m.'),
  limit: Quantity.optional().describe('The most that this step may set.'),
};
type Step = z.infer<z.ZodObject<typeof fields>>;

function pathOf({ of, resource }: Step, container: Path): Path {
  return [...container, 'resources', of, resource];
}

/** In cores or bytes, before rounding. */
function amountFrom(before: Json, { to, byPercent = 0 }: Step, parameters: Parameters): number {
  const percent = 100 + Number(filled(byPercent, parameters));
  return parseQuantity(to) ?? ((parseQuantity(before) ?? 0) * percent) / 100;
}

export const setResources = defineVerb({
  name: 'setResources',
  description: "Changes a container's limit or request of CPU or memory.",
  fields,
  exactlyOne: ['byPercent', 'to'],
  *mistakes(step) {
    const { resource, byPercent } = step;
    if (typeof byPercent === 'number' && (byPercent === 0 || byPercent <= -100)) {
      const fix = 'Use more than -100, and not 0.';
      yield { field: 'byPercent', message: `"byPercent" cannot be ${byPercent}`, fix };
    }
    // Kubernetes takes `512m` of memory for half a byte, and `500Mi` of CPU for half a billion cores.
    for (const field of ['to', 'limit']) {
      const amount = parseQuantity(step[field]);
      if (amount === undefined) continue;
      if (resource === 'memory' && amount < 1e6)
        yield { field, message: 'that is less than a megabyte', fix: 'Write it as 512Mi or 2Gi.' };
      if (resource === 'cpu' && amount >= 1000)
        yield { field, message: 'that is over a thousand cores', fix: 'Write it as 500m or 2.' };
    }
  },
  touches: ({ container, resource, of = 'limits' }) => [
    'the pod template',
    named(container, resource, of),
  ],

  draft(step, live) {
    live.checkRollsOut();
    const { of, resource, to, limit } = step;
    const path = pathOf(step, live.containerPath(step.container));
    return live.setField({ target: live.workload, path }, (before) => {
      const amount = amountFrom(before, step, live.parameters);
      if (!(amount > 0))
        throw new Cannot(`it has no ${resource} ${of.slice(0, -1)} to change by a percentage`);
      const after = to ?? formatQuantity(resource, amount);
      if (amount > (parseQuantity(limit) ?? Infinity))
        throw new Cannot(`${after} is past the action's limit of ${limit ?? ''}`);
      return after;
    });
  },

  bounds(step, { workload, parameters, edits: [edit] }) {
    const amount = amountFrom(edit?.before ?? null, step, parameters);
    const errorOf = (value: Json): number => Math.abs((parseQuantity(value) ?? Infinity) - amount);
    const rounding = errorOf(step.to ?? formatQuantity(step.resource, amount));
    const isAllowed = amount > 0 && amount <= (parseQuantity(step.limit) ?? Infinity);
    const path = pathOf(step, containerPathOf(edit, step.container));
    return [{ target: workload, path, after: (value) => isAllowed && errorOf(value) <= rounding }];
  },
});
