import type { KindDefinition } from '../definition.ts';
import type { KubeObject, PodTemplate } from '../objects.ts';

export interface ReplicaSet extends KubeObject {
  spec: { template: PodTemplate };
}

export const replicaSet: KindDefinition<'ReplicaSet', ReplicaSet> = {
  kind: 'ReplicaSet',
  description: 'One revision of a Deployment, which owns the pods of that revision.',
  api: { group: 'apps', version: 'v1', plural: 'replicasets' },
  reads: ['get', 'list'],
  partOfOwner: true,
  pods: { template: 'spec.template' },
  alerts: { labels: ['replicaset'] },
};
