import { z } from 'zod';
import { Run } from '../../api/v1/prediction.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { defineTool } from '../definition.ts';

export const trackTool = defineTool({
  name: 'track',
  description: 'How an action fared each time that it lately ran on the service.',
  arguments: WorkloadRef.extend({ action: z.string() }),
  result: z.array(Run),
  role: 'background',
  permissions: [],
  read: ({ action, ...workload }, { records }) => records.runsOf(workload, action),
  command: (args, config) => `pullcord audit --service ${config.serviceName(args)}`,
  prose: [],
});
