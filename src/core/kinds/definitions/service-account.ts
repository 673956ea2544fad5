import type { KindDefinition } from '../definition.ts';
import { pullSecrets } from '../pod-references.ts';

export const serviceAccount: KindDefinition<'ServiceAccount'> = {
  kind: 'ServiceAccount',
  description: 'The identity that pods run as.',
  api: { group: '', version: 'v1', plural: 'serviceaccounts' },
  reads: [],
  editable: true,
  references: (object) => pullSecrets(object, object.metadata.namespace),
  journal: { notes: 'fields', routine: () => [['secrets']] },
  restore: { admitsPods: true },
};
