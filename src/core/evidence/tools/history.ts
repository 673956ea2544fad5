import { z } from 'zod';
import { Instant } from '../../api/v1/fields.ts';
import { slug } from '../../api/v1/paths.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { defineTool } from '../definition.ts';
import type { PastIncident } from '../readers.ts';

/** Limit: The `history` tool shows this many of a service's closed incidents. */
const MAX_SHOWN = 5;

const Summary = z.strictObject({
  incident: z.string(),
  at: Instant,
  until: Instant.optional().describe('When the last of its warnings and critical alerts ended.'),
  alerts: z.array(z.string()),
  attempts: z.array(
    z.strictObject({
      failureClass: z.string().optional(),
      action: z.string().optional(),
      result: z.string(),
    }),
  ),
});

function summaryOf({ id, opening, signals, attempts }: PastIncident): z.infer<typeof Summary> {
  const ends = signals.flatMap(({ severity, endedAt }) => (severity !== 'info' && endedAt) || []);
  return {
    incident: id,
    at: opening.at,
    until: ends.length > 0 ? ends.reduce((a, b) => Math.max(a, b)) : undefined,
    alerts: [...new Set(signals.map(({ name }) => name))].slice(0, 3),
    attempts: attempts.slice(-3).map(({ diagnosis, outcome }) => ({
      failureClass: diagnosis?.hypotheses[0]?.failureClass,
      action: diagnosis?.choice?.action,
      result: outcome?.result ?? diagnosis?.declined?.code ?? 'unfinished',
    })),
  };
}

export const historyTool = defineTool({
  name: 'history',
  description: 'Its past incidents, and how they ended.',
  arguments: WorkloadRef,
  result: z.array(Summary).describe('Newest first.'),
  role: 'background',
  calledFor: 'alerting-service',
  offered: {},
  permissions: [],
  read: async (workload, { records, cut }) =>
    (await records.closedIncidents(workload, cut)).map(summaryOf).sort((a, b) => b.at - a.at),
  command: (workload, config) =>
    `git log --oneline -- 'incidents/*/${slug(config.serviceName(workload))}-*'`,
  maxItems: MAX_SHOWN,
  prose: [],
  seeAlso: (incidents) =>
    incidents.slice(0, 2).map(({ incident, attempts }) => {
      const ends = attempts.map(({ action, result }) => (action ? `${action}, ${result}` : result));
      return { label: 'Earlier', name: incident, note: ends.join('; ') || 'recovered by itself' };
    }),
});
