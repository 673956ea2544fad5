import { z } from 'zod';
import { Run } from '../../api/v1/prediction.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { defineTool } from '../definition.ts';

export const trackTool = defineTool({
  name: 'track',
  description: 'How an action fared each time that it lately ran on the service.',
  arguments: WorkloadRef.extend({
    action: z.string(),
    cause: z
      .string()
      .optional()
      .describe(
        'What it is now meant for. If an earlier run was for that too, the trouble has returned.',
      ),
  }),
  result: z.array(Run),
  role: 'background',
  permissions: [],
  read: ({ action, cause, ...workload }, { records, since }) =>
    records.runsOf(workload, action, cause === undefined ? undefined : { cause, beganAt: since }),
  command: (args, config) => `pullcord audit --service ${config.serviceName(args)}`,
  prose: [],
});
