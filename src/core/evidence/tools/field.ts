import { z } from 'zod';
import { EditableRef, Owner, WorkloadRef } from '../../api/v1/refs.ts';
import { StoredPath, Swap } from '../../api/v1/step.ts';
import { same } from '../../base/json.ts';
import { describePath, valueAt } from '../../base/path.ts';
import { readField } from '../../edit/swap.ts';
import { TextError } from '../../edit/yaml-text.ts';
import { findOwner } from '../../kinds/family.ts';
import { describeRef } from '../../kinds/objects.ts';
import { may } from '../../kinds/permissions.ts';
import { redactAndCap } from '../../redact/redact.ts';
import { isSecretName } from '../../redact/secret-names.ts';
import { defineTool, kubectlName } from '../definition.ts';

const Field = Swap.pick({ before: true, creates: true, spelling: true }).extend({
  uid: z.string(),
  owner: Owner.optional(),
  withheld: z.string().optional().describe('Why the value is left out, and cannot be changed.'),
});

export const fieldTool = defineTool({
  name: 'field',
  description: 'The present value of one field that an action would change.',
  arguments: WorkloadRef.extend({
    field: z.strictObject({ object: EditableRef, path: StoredPath, within: StoredPath.optional() }),
  }),
  result: Field,
  role: 'live',
  // The verb that names an object asks for the permission to read it.
  permissions: may('list', ['Rollout']),
  // A before-state goes into git for ever, so one that may be a secret is withheld, and with it the action.
  async read({ field: { object: ref, path, within } }, { cluster, config }) {
    const object = await cluster.get(ref);
    if (!object) return undefined;
    const common = {
      uid: object.metadata.uid,
      owner: await findOwner(cluster, ref, object.metadata),
    };
    const withhold = (withheld: string): z.infer<typeof Field> => ({
      ...common,
      before: null,
      withheld,
    });
    if (valueAt(object, path.with(-1, 'valueFrom')) !== null)
      return withhold('that variable takes its value from elsewhere');
    try {
      const { before, creates, spelling } = readField(object, { path, within });
      const names = [...path.slice(-2), ...(within ?? [])].map((segment) =>
        typeof segment === 'string' ? segment : (segment.name ?? ''),
      );
      const { value, cut } = await redactAndCap(before, config.redact);
      if (cut) return withhold('its present value is too long to keep; name a path inside it');
      if (names.some(isSecretName) || !same(value, before))
        return withhold('its present value may be a secret, which must stay out of git');
      return { ...common, before, creates, spelling };
    } catch (error) {
      if (error instanceof TextError)
        return withhold(`${describeRef(ref)}, ${describePath(path)}: ${error.message}`);
      throw error;
    }
  },
  command: ({ field }) => `kubectl get -o yaml ${kubectlName(field.object)}`,
  prose: ['withheld'],
});
