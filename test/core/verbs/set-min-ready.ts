import { defineVerb } from '../../../src/core/verbs/definition.ts';
import { filled, Magnitude } from '../../../src/core/verbs/fields.ts';

const path = ['spec', 'minReadySeconds'];

/** A verb that Pullcord does not have. */
export const setMinReady = defineVerb({
  name: 'setMinReady',
  description: 'Sets how long a new pod must be ready before a rollout goes on.',
  fields: { seconds: Magnitude.describe('How long, in seconds.') },
  *mistakes({ seconds }) {
    if (typeof seconds === 'number' && seconds < 0)
      yield { field: 'seconds', message: 'a wait cannot be negative', fix: 'Use at least 0.' };
  },
  touches: () => ['the wait for a new pod'],
  keepsBehaviour: true,
  label: 'seconds to wait for a new pod',

  draft: ({ seconds }, live) =>
    live.setField({ target: live.workload, path }, () => filled(seconds, live.parameters)),

  bounds: ({ seconds }, { workload, parameters }) => [
    { target: workload, path, after: filled(seconds, parameters) },
  ],
});
