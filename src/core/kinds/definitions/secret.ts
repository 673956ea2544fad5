import { textAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';

export const secret: KindDefinition<'Secret'> = {
  kind: 'Secret',
  description:
    'Credentials that pods read. Pullcord can note that one changed, and never what it holds.',
  api: { group: '', version: 'v1', plural: 'secrets' },
  reads: [],
  journal: {
    notes: 'nothing',
    // Helm keeps each release's history in one.
    routine: (object) => (textAt(object, 'metadata.labels.owner') === 'helm' ? [[]] : []),
  },
  restore: { guarded: () => 'Pullcord never keeps what a Secret holds' },
};
