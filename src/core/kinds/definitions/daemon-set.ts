import { defineWorkload } from '../define-workload.ts';

export const daemonSet = defineWorkload({
  kind: 'DaemonSet',
  description: 'A workload with one pod on each node.',
  api: { group: 'apps', version: 'v1', plural: 'daemonsets' },
  podNames: 'random',
  counters: ['deprecated.daemonset.template.generation'],
  workload: {
    scalable: false,
    onEveryNode: true,
    revisions: 'ControllerRevision',
    rollout: { maxUnavailable: '1', maxSurge: '0', roundsUp: true },
    counts: ({ status = {} }) => ({
      wanted: status.desiredNumberScheduled,
      total: status.currentNumberScheduled,
      updated: status.updatedNumberScheduled,
      ready: status.numberReady,
    }),
  },
});
