import type { KindDefinition } from '../definition.ts';

export const serviceAccount: KindDefinition<'ServiceAccount'> = {
  kind: 'ServiceAccount',
  description: 'The identity that pods run as.',
  api: { group: '', version: 'v1', plural: 'serviceaccounts' },
  reads: [],
  editable: true,
  journal: { notes: 'fields', routine: () => [['secrets']] },
  restore: { admitsPods: true },
};
