import { z } from 'zod';
import type { Path } from '../base/path.ts';
import { defineVerb } from './definition.ts';
import { Container, filled, named } from './fields.ts';
import { containerPathOf } from './live.ts';

function pathOf(container: Path, name: string): Path {
  return [...container, 'env', { name }, 'value'];
}

export const setEnv = defineVerb({
  name: 'setEnv',
  description: "Sets one of a container's environment variables.",
  fields: {
    container: Container,
    name: z
      .string()
      .regex(/^[A-Za-z_][\w.-]*$/, 'write the name of an environment variable')
      .describe('The name of the variable.'),
    // YAML would read an unquoted 1.10 as 1.1.
    value: z
      .string('write the value as a string, in quotes if it is a number or true')
      .min(1)
      .max(500)
      .describe(
        'The value as a string, or `$name` for a parameter. The step is declined if the present value may be a secret.',
      ),
  },
  touches: ({ container, name }) => ['the pod template', `the variable ${named(container, name)}`],

  draft({ container, name, value }, live) {
    live.checkRollsOut();
    const path = pathOf(live.containerPath(container), name);
    const after = String(filled(value, live.parameters));
    return live.setField({ target: live.workload, path }, () => after);
  },

  bounds({ container, name, value }, { workload, parameters, edits: [edit] }) {
    const path = pathOf(containerPathOf(edit, container), name);
    return [{ target: workload, path, after: String(filled(value, parameters)) }];
  },
});
