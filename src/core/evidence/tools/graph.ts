import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { defineTool } from '../definition.ts';

export const graphTool = defineTool({
  name: 'graph',
  description: 'What it calls, and what calls it.',
  arguments: WorkloadRef,
  result: z.strictObject({ calls: z.array(z.string()), calledBy: z.array(z.string()) }),
  role: 'background',
  offered: {},
  permissions: [],
  read(workload, { config }) {
    const [name, edges] = [config.serviceName(workload), config.edges()];
    return {
      calls: edges.filter(({ from }) => from === name).map(({ to }) => to),
      calledBy: edges.filter(({ to }) => to === name).map(({ from }) => from),
    };
  },
  command: (workload, config) => `pullcord graph ${config.serviceName(workload)}`,
  prose: [],
});
