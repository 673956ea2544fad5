import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { Name } from '../../base/fields.ts';
import { MINUTE } from '../../base/time.ts';
import { METRIC_KINDS } from '../../metrics/bounds.ts';
import { formatValue, meets } from '../../metrics/measure.ts';
import { defineSign, defineTool, LEAD, type Bounds } from '../definition.ts';
import { anomalyOf, goldenSignals, Series, usualOf, type Reading } from '../series.ts';

const CHART = { points: 30, step: MINUTE };
/** The six hours that a golden signal is compared with. */
const PAST = { points: 72, step: 5 * MINUTE };

function boundOf({ above, below }: Bounds): Parameters<typeof meets>[0] {
  return { comparison: below === undefined ? 'above' : 'below', threshold: below ?? above ?? 0 };
}

function presentValue(
  name: string,
  readings: Reading[],
): (Reading & { value: number }) | undefined {
  const reading = readings.find((each) => each.arguments.query === name);
  const value = reading?.data.values.at(-1) ?? null;
  return reading && value !== null ? { ...reading, value } : undefined;
}

const querySign = defineSign({
  name: 'query',
  value: Name.describe('The latest value of this query is past the threshold.'),
  find(name, readings: Reading[], _view, bounds) {
    const [present, bound] = [presentValue(name, readings), boundOf(bounds)];
    if (!present || !meets(bound, present.value)) return [];
    const format = (value: number): string => formatValue(value, present.data.unit);
    const shows = `${name} is ${format(present.value)}, ${bound.comparison} ${format(bound.threshold)}`;
    return [{ handle: present.handle, shows }];
  },
  isUnknown: (name, readings) => !presentValue(name, readings),
  absence: (name, bounds) =>
    `${name} is not ${boundOf(bounds).comparison} ${boundOf(bounds).threshold}`,
});

const anomalySign = defineSign({
  name: 'anomaly',
  value: z
    .array(z.enum(METRIC_KINDS))
    .min(1)
    .describe('A golden signal of one of these kinds has risen far above its own past.'),
  find: (kinds, readings: Reading[], { alertedAt, changedAt = 0 }) =>
    goldenSignals(readings, kinds)
      .flatMap((reading) => anomalyOf(reading, alertedAt) ?? [])
      .filter(({ since }) => since >= changedAt)
      .slice(0, 1)
      .map(({ handle, shows }) => ({ handle, shows })),
  isUnknown: (kinds, readings) => goldenSignals(readings, kinds).length === 0,
  absence: (kinds) => `${kinds.join(' and ')} did not rise`,
});

export const queryTool = defineTool({
  name: 'query',
  description: 'The last half hour of a metric query from the catalog.',
  arguments: WorkloadRef.extend({ query: z.string() }),
  result: Series,
  role: 'live',
  offered: { query: z.string().max(63).describe('The name of the query.') },
  mistakeIn({ query }, { queries }) {
    const names = queries.map(({ name }) => name);
    return names.includes(query) ? undefined : `The queries are ${names.join(', ') || 'none'}.`;
  },
  permissions: [],
  async read({ query: name, ...workload }, context) {
    const query = context.config.query(name, workload);
    if (!query) throw new Error(`the catalog has no query ${name}`);
    const { promql, unit, signal } = query;
    const values = await context.metrics(promql, context.now, CHART);
    if (values.every((value) => value === null)) return undefined;
    const past = signal ? await context.metrics(promql, context.since - LEAD, PAST) : [];
    return { unit, step: CHART.step, values, signal, usual: usualOf(past) };
  },
  handle: ({ query, namespace, name }) => `${query}:${namespace}/${name}`,
  command: ({ query, ...workload }, config) => config.query(query, workload)?.promql ?? '',
  prose: [],
  signs: [querySign, anomalySign],
});
