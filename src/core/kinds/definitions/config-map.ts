import type { KindDefinition } from '../definition.ts';
import type { KubeObject } from '../objects.ts';

interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}

export const configMap: KindDefinition<'ConfigMap', ConfigMap> = {
  kind: 'ConfigMap',
  description: 'Settings that pods read as variables or files.',
  api: { group: '', version: 'v1', plural: 'configmaps' },
  reads: ['get'],
  editable: true,
  discovery: 'optional',
};
