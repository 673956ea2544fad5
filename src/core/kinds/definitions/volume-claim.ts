import type { KindDefinition } from '../definition.ts';
import { annotationsLike } from '../objects.ts';

export const volumeClaim: KindDefinition<'PersistentVolumeClaim'> = {
  kind: 'PersistentVolumeClaim',
  description: 'Storage that pods mount.',
  api: { group: '', version: 'v1', plural: 'persistentvolumeclaims' },
  reads: [],
  editable: true,
  journal: {
    notes: 'fields',
    routine: (object) => [
      ['spec', 'volumeName'],
      ...annotationsLike(object, /^(?:pv|volume(?:\.beta)?)\.kubernetes\.io\//),
    ],
  },
  restore: { holdsData: true },
  alerts: { labels: ['persistentvolumeclaim'], afterPod: true, configurable: true },
};
