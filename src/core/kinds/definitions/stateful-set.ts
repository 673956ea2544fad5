import { defineWorkload } from '../define-workload.ts';
import type { Workload } from '../objects.ts';
import type { Reference } from '../reference.ts';

export const statefulSet = defineWorkload({
  kind: 'StatefulSet',
  description: 'A workload whose pods each keep a name and volumes of their own.',
  api: { group: 'apps', version: 'v1', plural: 'statefulsets' },
  podNames: 'numbered',
  restore: { holdsData: true },
  references: volumeClaims,
  workload: {
    scalable: true,
    revisions: 'ControllerRevision',
    rollout: { maxUnavailable: '1', maxSurge: '0' },
    waitsForEachPod: ({ spec }) => spec.podManagementPolicy !== 'Parallel',
  },
});

/** Its controller makes any of these that is missing. */
function volumeClaims({ metadata: { namespace, name }, spec }: Workload): Reference[] {
  return (spec.volumeClaimTemplates ?? []).flatMap(({ metadata }) =>
    Array.from({ length: spec.replicas ?? 1 }, (_, ordinal) => ({
      to: { kind: 'PersistentVolumeClaim', namespace, name: `${metadata.name}-${name}-${ordinal}` },
      ...{
        field: 'spec.volumeClaimTemplates',
        role: 'needs',
        how: 'is mounted by',
        optional: true,
      },
    })),
  );
}
