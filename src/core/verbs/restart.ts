import { toInstant } from '../base/time.ts';
import { TEMPLATE } from '../edit/edit.ts';
import { RESTARTED_AT } from '../kinds/pod-template.ts';
import { defineVerb } from './definition.ts';
import { Cannot } from './live.ts';

const EDIT = {
  path: [...TEMPLATE, 'metadata', 'annotations', RESTARTED_AT],
  after: 'the time of the claim',
};

export const restart = defineVerb({
  name: 'restart',
  description: "Replaces the workload's pods, as `kubectl rollout restart` does.",
  fields: {},
  touches: () => ['the pod template', 'the time of the last restart'],
  // Argo CD and Flux leave alone an annotation that git does not mention.
  whenOwned: 'beside',
  label: 'restarted at',
  undo: 'nothing',
  valueAtClaim: toInstant,

  draft(_step, live) {
    live.checkRollsOut();
    const { restartedAt, owner, gitDeclaresRestart } = live.state;
    if (gitDeclaresRestart)
      throw new Cannot(
        'its manifests set the restart annotation, so the next sync would restart it a second time',
      );
    return { edits: [{ target: live.target, before: restartedAt, ...EDIT }], owner };
  },

  bounds: (_step, { workload }) => [{ target: workload, ...EDIT }],
});
