import { z } from 'zod';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { ObjectName } from '../base/fields.ts';
import { isObject, type Json } from '../base/json.ts';
import { describeRef } from '../kinds/objects.ts';
import { defineVerb, mayEdit } from './definition.ts';
import { filled, KeyPath, named, type Parameters } from './fields.ts';
import { Cannot, type Place } from './live.ts';

const fields = {
  configMap: ObjectName.describe("The ConfigMap, which is in the workload's namespace."),
  key: z
    .string()
    .regex(/^[\w.-]+$/, 'write the name of a ConfigMap key')
    .describe('The key in its data.'),
  path: KeyPath.optional().describe(
    "One value inside the key's JSON or YAML, as keys joined by dots or as a list such as `[flags, { name: fancy }, enabled]`. Left out, the key's whole value is set.",
  ),
  value: z
    .union(
      [z.string().max(500), z.number(), z.boolean()],
      'write a string, a number, true or false',
    )
    .describe(
      'The value, or `$name` for a parameter. The step is declined if the present value may be a secret.',
    ),
};
type Step = z.infer<z.ZodObject<typeof fields>>;

function placeOf({ configMap: name, key, path }: Step, { namespace }: WorkloadRef): Place {
  return { target: { kind: 'ConfigMap', namespace, name }, path: ['data', key], within: path };
}

/** A key holds only text, and a parameter that replaces a text is written as one too. */
function valueFor(before: Json, { path, value }: Step, parameters: Parameters): Json {
  const after = filled(value, parameters);
  return !path || (typeof before === 'string' && value !== after) ? String(after) : after;
}

export const setConfig = defineVerb({
  name: 'setConfig',
  description:
    'Sets a key of a ConfigMap, or one value inside the JSON or YAML that a key holds, and restarts nothing.',
  fields,
  touches: ({ configMap, key, path }) => [named(configMap, key, path)],
  permissions: ({ configMap }) => mayEdit('ConfigMap', configMap),

  draft(step, live) {
    const place = placeOf(step, live.workload);
    return live.setField(place, (before) => {
      if (isObject(before) || Array.isArray(before))
        throw new Cannot(`that path in ${describeRef(place.target)} holds more than one value`);
      return valueFor(before, step, live.parameters);
    });
  },

  bounds: (step, { workload, parameters, edits: [edit] }) => [
    { ...placeOf(step, workload), after: valueFor(edit?.before ?? null, step, parameters) },
  ],
});
