import type { KindDefinition } from '../definition.ts';
import { touchesLabel } from '../objects.ts';
import { admitsPodsOf } from '../reference.ts';

/** Admission controllers and service meshes go by these. */
const SECURITY_LABEL = /security|admission|webhook|policy|gatekeeper|kyverno|istio|linkerd/;

export const namespace: KindDefinition<'Namespace'> = {
  kind: 'Namespace',
  description: 'Holds other objects. Its labels decide which pods are admitted.',
  api: { group: '', version: 'v1', plural: 'namespaces', scope: 'cluster' },
  reads: [],
  editable: true,
  references: ({ metadata }) =>
    admitsPodsOf(metadata.name, 'metadata.labels', 'admits the pods of'),
  journal: { notes: 'labels' },
  restore: {
    holdsData: true,
    admitsPods: true,
    guarded: (path) =>
      touchesLabel(path, SECURITY_LABEL)
        ? "that label decides what the namespace's pods are allowed to do"
        : undefined,
  },
};
