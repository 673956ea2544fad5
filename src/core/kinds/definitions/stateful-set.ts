import { defineWorkload } from '../define-workload.ts';

export const statefulSet = defineWorkload({
  kind: 'StatefulSet',
  description: 'A workload whose pods each keep a name and volumes of their own.',
  api: { group: 'apps', version: 'v1', plural: 'statefulsets' },
  podNames: 'numbered',
  restore: { holdsData: true },
  workload: {
    scalable: true,
    revisions: 'ControllerRevision',
    rollout: { maxUnavailable: '1', maxSurge: '0' },
    waitsForEachPod: ({ spec }) => spec.podManagementPolicy !== 'Parallel',
  },
});
