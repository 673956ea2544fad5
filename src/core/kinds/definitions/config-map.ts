import { mappingAt, textAt } from '../../base/select.ts';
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
  journal: { notes: 'fields', routine: (object) => (isBookkeeping(object) ? [[]] : []) },
  restore: {},
  discovery: 'optional',
};

/** Kubernetes puts this one in every namespace, and mounts it in every pod. */
export const ROOT_CERTIFICATE = 'kube-root-ca.crt';

/** Programs keep their own state in these: a status, a lock or a release's history. */
function isBookkeeping(object: unknown): boolean {
  return (
    [ROOT_CERTIFICATE, 'cluster-autoscaler-status'].includes(
      textAt(object, 'metadata.name') ?? '',
    ) ||
    'control-plane.alpha.kubernetes.io/leader' in mappingAt(object, 'metadata.annotations') ||
    textAt(object, 'metadata.labels.owner') === 'helm'
  );
}
