import type { KindDefinition } from '../definition.ts';

export const cronJob: KindDefinition<'CronJob'> = {
  kind: 'CronJob',
  description: 'Starts a Job on a schedule.',
  api: { group: 'batch', version: 'v1', plural: 'cronjobs' },
  reads: ['get', 'list'],
  editable: true,
  journal: { notes: 'fields' },
  restore: {},
  discovery: 'optional',
  pods: { template: 'spec.jobTemplate.spec.template', names: 'scheduled', finish: true },
  alerts: { labels: ['cronjob'], afterPod: true },
};
