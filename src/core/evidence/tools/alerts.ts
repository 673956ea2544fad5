import picomatch from 'picomatch';
import { z } from 'zod';
import { Signal } from '../../api/v1/incident.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { defineSign, defineTool, type Seen } from '../definition.ts';

const Alerts = z.array(
  Signal.pick({ name: true, summary: true, confidence: true, startedAt: true }).extend({
    container: z.string().optional().describe('The one whose CPU or memory it is about.'),
  }),
);

/** On any other alert, the label may only say where the metric was scraped. */
const ABOUT_A_CONTAINER = /cpu|throttl|memory/i;

const alertSign = defineSign({
  name: 'alert',
  value: z
    .array(z.string().min(1))
    .min(1)
    .describe('An alert with one of these names is firing. `*` matches anything.'),
  find(patterns, [seen]: Seen<z.infer<typeof Alerts>>[]) {
    const matches = picomatch(patterns, { nocase: true, bash: true, dot: true });
    const names = [...new Set(seen?.data.map(({ name }) => name))].filter((name) => matches(name));
    return seen && names.length > 0
      ? [{ handle: seen.handle, shows: `${names.join(', ')} firing` }]
      : [];
  },
  absence: () => 'the alert is not of a kind that it would raise',
});

export const alertsTool = defineTool({
  name: 'alerts',
  description: 'The alerts that are firing for a service.',
  arguments: WorkloadRef,
  result: Alerts,
  role: 'reported',
  calledFor: 'each-suspect',
  offered: {},
  permissions: [],
  // One for each name: fifty pods with the same alert would crowd out a different one.
  read: (workload, { records }) =>
    records
      .firingOn(workload)
      .filter((alert, index, all) => all.findIndex(({ name }) => name === alert.name) === index)
      .map(({ name, summary, confidence, startedAt, labels }) => ({
        name,
        summary,
        confidence,
        startedAt,
        container: ABOUT_A_CONTAINER.test(name) ? labels.container : undefined,
      })),
  command: () => 'pullcord status',
  prose: ['summary'],
  signs: [alertSign],
});
