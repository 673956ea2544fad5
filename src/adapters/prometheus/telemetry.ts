import { z } from 'zod';
import { SECOND, toInstant, type Duration } from '../../core/base/time.ts';
import type { Series, Telemetry } from '../../ports/telemetry.ts';
import { monitoringServer, suspectOf, type Access } from '../system/http/monitoring-server.ts';
import { parseJson } from '../system/http/read-answer.ts';

/** Limit: A larger answer from Prometheus counts as a failed source. */
const MAX_ANSWER_MIB = 32;

const Matrix = z.array(
  z.object({
    metric: z.record(z.string(), z.string()),
    // A series of native histograms has no plain values.
    values: z.array(z.tuple([z.number(), z.string()])).default([]),
  }),
);

const Answer = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('success'),
    data: z.object({ resultType: z.literal('matrix'), result: Matrix }),
    warnings: z.array(z.string()).nullish(),
    // VictoriaMetrics says it this way.
    isPartial: z.boolean().optional(),
  }),
  z.object({ status: z.literal('error'), error: z.string() }),
]);

export function connectPrometheus(
  options: Access & { url: string; timeLimit?: Duration },
): Telemetry {
  const { name: source, request } = monitoringServer('Prometheus', {
    timeLimit: 30 * SECOND,
    ...options,
    limitMiB: MAX_ANSWER_MIB,
  });

  return {
    async range(query, { from, to, step }) {
      const span = { start: toInstant(from), end: toInstant(to), step: `${Math.round(step)}ms` };
      const body = new URLSearchParams({ query, ...span });
      const { response, text } = await request('/api/v1/query_range', { method: 'POST', body });
      const [answer, code] = [Answer.safeParse(parseJson(text)).data, response.status];
      if (!answer)
        throw new Error(
          `${source} gave no query result (HTTP ${code}). Check its ${suspectOf(code)}.`,
        );
      if (answer.status === 'error')
        throw new Error(`${source} could not run the query: ${answer.error}`);
      // Some versions list remarks on a query's style among the warnings.
      const warned = answer.warnings?.some((warning) => !warning.startsWith('PromQL info'));
      const series = toSeries(answer.data.result);
      return warned || answer.isPartial
        ? series.map((each) => ({ ...each, partial: true }))
        : series;
    },
  };
}

function toSeries(matrix: z.infer<typeof Matrix>): Series[] {
  return matrix
    .map(({ metric, values }) => ({
      labels: metric,
      samples: values
        .map(([seconds, text]) => ({ at: Math.round(seconds * SECOND), value: parseFloat(text) }))
        .filter(({ value }) => Number.isFinite(value)),
    }))
    .filter(({ samples }) => samples.length > 0);
}
