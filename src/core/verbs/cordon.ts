import { ObjectName } from '../base/fields.ts';
import { defineVerb, mayEdit } from './definition.ts';
import { named } from './fields.ts';
import { Cannot, type Place } from './live.ts';

function placeOf(name: string): Place {
  return { target: { kind: 'Node', namespace: '', name }, path: ['spec', 'unschedulable'] };
}

export const cordon = defineVerb({
  name: 'cordon',
  description: 'Keeps new pods off a node, and evicts none.',
  fields: {
    node: ObjectName.optional().describe(
      "The node. Left out, it is the one that all of the workload's unhealthy pods are on.",
    ),
  },
  touches: ({ node }) => [named('the node', node)],
  permissions: ({ node }) => mayEdit('Node', node),
  whenOwned: 'ignore',
  keepsBehaviour: true,

  draft({ node }, live) {
    const { troubledNodes } = live.state;
    const name = node ?? (troubledNodes.length === 1 ? troubledNodes[0] : undefined);
    if (name === undefined)
      throw new Cannot(
        `its troubled pods are on ${troubledNodes.length} nodes, where it takes exactly one to blame`,
      );
    return live.setField(placeOf(name), () => true);
  },

  bounds({ node }, { edits: [edit], wasObserved }) {
    const name = node ?? edit?.target.name ?? '';
    return node !== undefined || wasObserved(name) ? [{ ...placeOf(name), after: true }] : [];
  },
});
