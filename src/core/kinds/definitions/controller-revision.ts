import type { KindDefinition } from '../definition.ts';
import type { KubeObject, PodTemplate } from '../objects.ts';

export interface ControllerRevision extends KubeObject {
  revision: number;
  data: { spec: { template: PodTemplate } };
}

export const controllerRevision: KindDefinition<'ControllerRevision', ControllerRevision> = {
  kind: 'ControllerRevision',
  description: 'One revision of a StatefulSet or a DaemonSet.',
  api: { group: 'apps', version: 'v1', plural: 'controllerrevisions' },
  reads: ['list'],
};
