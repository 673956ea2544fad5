import type { KindDefinition } from '../definition.ts';

export const job: KindDefinition<'Job'> = {
  kind: 'Job',
  description: 'Runs pods until they have finished.',
  api: { group: 'batch', version: 'v1', plural: 'jobs' },
  reads: ['get', 'list'],
  partOfOwner: true,
  pods: { template: 'spec.template', names: 'random', finish: true },
  alerts: { labels: ['job_name'], afterPod: true },
};
