import { z } from 'zod';
import { duration } from '../base/fields.ts';
import { MINUTE, SECOND } from '../base/time.ts';
import { defineVerb, PATCH_WORKLOAD } from './definition.ts';
import { Container } from './fields.ts';

const Argv = z
  .array(z.string('write each argument as a string, in quotes if it is a number').max(2000))
  .min(1)
  .max(64);

export const exec = defineVerb({
  name: 'exec',
  description: "Runs a command in one of the workload's pods, at most once.",
  fields: {
    container: Container,
    argv: Argv.describe('The program and its arguments. They are run as they are, with no shell.'),
    timeout: duration(SECOND, 10 * MINUTE)
      .prefault('30s')
      .describe('How long to wait for it. The command itself cannot be stopped.'),
    reverse: Argv.optional().describe(
      'The command that undoes it. Without one, the action cannot be undone.',
    ),
  },
  touches: () => [],
  permissions: () => [
    // The workload takes the stamp.
    ...PATCH_WORKLOAD,
    // Over a WebSocket it is a get, and newer servers ask for create as well.
    ...(['get', 'create'] as const).map((verb) => ({ group: '', resource: 'pods/exec', verb })),
  ],
  whenOwned: 'ignore',

  draft: (step, live) => ({
    ...step,
    target: live.target,
    container: live.container(step.container),
  }),

  bounds: ({ container, argv, timeout, reverse }, { workload }) => [
    { target: workload, container: container ?? (() => true), argv, timeout, reverse },
  ],
});
