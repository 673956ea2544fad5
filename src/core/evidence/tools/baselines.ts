import { z } from 'zod';
import { Instant } from '../../api/v1/fields.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import type { Time } from '../../base/time.ts';
import { bearingOn, errorsPerMinute, PodsBefore } from '../baseline.ts';
import { defineTool } from '../definition.ts';
import { SAME_CHANGE } from '../log-patterns.ts';

const Baselines = z
  .array(
    z.strictObject({
      at: Instant.describe('When the change was made.'),
      pods: PodsBefore.optional(),
      errorsPerMinute: z.number().optional().describe('Log lines, in each pod.'),
    }),
  )
  .describe('Oldest first. What could not be read in time is left out.');

/** Whether all its pods were ready and sound before the change made at `at`, if that is known. */
export function wasWell(baselines: z.infer<typeof Baselines>, at: Time): boolean | undefined {
  const pods = baselines.find((each) => Math.abs(each.at - at) <= SAME_CHANGE)?.pods;
  return pods && pods.ready === pods.total && pods.problems.length === 0;
}

export const baselinesTool = defineTool({
  name: 'baselines',
  description: 'How its pods were just before each recent change to it, or to what it calls.',
  arguments: WorkloadRef,
  result: Baselines,
  role: 'live',
  optional: true,
  calledFor: 'failing-suspects',
  offered: {},
  permissions: [],
  read: async (ref, { baselines, since }) =>
    bearingOn((await baselines?.of(ref)) ?? [], since)
      .filter(({ routine, pods, log }) => !routine && (pods ?? log))
      .map(({ at, pods, log }) => ({
        ...{ at, pods },
        errorsPerMinute: log && Math.round(errorsPerMinute(log)),
      })),
  command: (workload, config) => `pullcord changes ${config.serviceName(workload)}`,
  prose: [],
});
