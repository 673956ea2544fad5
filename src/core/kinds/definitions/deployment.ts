import { defineWorkload } from '../define-workload.ts';

export const deployment = defineWorkload({
  kind: 'Deployment',
  description: 'A workload whose pods are interchangeable.',
  api: { group: 'apps', version: 'v1', plural: 'deployments' },
  podNames: 'hashed',
  counters: ['deployment.kubernetes.io/revision'],
  workload: {
    scalable: true,
    revisions: 'ReplicaSet',
    rollout: { maxUnavailable: '25%', maxSurge: '25%', hasDeadline: true },
  },
});
