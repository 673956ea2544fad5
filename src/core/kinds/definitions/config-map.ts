import type { KindDefinition } from '../definition.ts';
import type { Metadata } from '../objects.ts';

interface ConfigMap {
  metadata: Metadata;
  data?: Record<string, string>;
}

export const configMap: KindDefinition<'ConfigMap', ConfigMap> = {
  kind: 'ConfigMap',
  description: 'Settings that pods read as variables or files.',
  api: { group: '', version: 'v1', plural: 'configmaps', scope: 'namespace' },
  reads: ['get'],
  editable: true,
  discovery: 'optional',
};
