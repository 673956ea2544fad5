import type { KindDefinition } from '../definition.ts';

export const replicationController: KindDefinition<'ReplicationController'> = {
  kind: 'ReplicationController',
  description: 'The forerunner of the ReplicaSet, which discovery finds in manifests.',
  api: { group: '', version: 'v1', plural: 'replicationcontrollers' },
  reads: [],
  pods: { template: 'spec.template' },
};
