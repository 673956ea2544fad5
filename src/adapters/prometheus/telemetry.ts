import { z } from 'zod';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { formatDuration, SECOND, toInstant, type Duration } from '../../core/base/time.ts';
import type { Series, Telemetry } from '../../ports/telemetry.ts';
import { accessHeaders, suspectOf, type Access } from '../../runtime/http/access.ts';
import { parseJson, readAnswer } from '../../runtime/http/read-answer.ts';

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

export interface PrometheusOptions extends Access {
  /** It may have a path, as behind a gateway. */
  url: string;
  timeLimit?: Duration;
}

export function connectPrometheus(options: PrometheusOptions): Telemetry {
  const { timeLimit = 30 * SECOND } = options;
  const endpoint = rangeEndpoint(options.url);
  const headers = accessHeaders('Prometheus', options);
  const source = `Prometheus at ${endpoint.origin}`;

  async function post(form: Record<string, string>): Promise<{ code: number; body: unknown }> {
    const signal = AbortSignal.timeout(timeLimit);
    try {
      const body = new URLSearchParams(form);
      const response = await fetch(endpoint, { method: 'POST', headers, body, signal });
      return {
        code: response.status,
        body: parseJson(await readAnswer(response.body, MAX_ANSWER_MIB)),
      };
    } catch (error) {
      // Fetch says only "fetch failed", and keeps the reason in the cause.
      const reason = signal.aborted
        ? `no answer within ${formatDuration(timeLimit)}`
        : messageOf((error instanceof Error && error.cause) || error);
      throw new Error(`The request to ${source} failed: ${reason}`, { cause: error });
    }
  }

  return {
    async range(query, { from, to, step }) {
      const span = { start: toInstant(from), end: toInstant(to), step: `${Math.round(step)}ms` };
      const { code, body } = await post({ query, ...span });
      const answer = Answer.safeParse(body).data;
      if (!answer) {
        const suspect = suspectOf(code);
        throw new Error(`${source} gave no query result (HTTP ${code}). Check its ${suspect}.`);
      }
      if (answer.status === 'error') {
        throw new Error(`${source} could not run the query: ${answer.error}`);
      }
      // Some versions list remarks on a query's style among the warnings.
      const warned = answer.warnings?.some((warning) => !warning.startsWith('PromQL info'));
      const series = toSeries(answer.data.result);
      return warned || answer.isPartial
        ? series.map((each) => ({ ...each, partial: true }))
        : series;
    },
  };
}

function rangeEndpoint(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // The address is not repeated, since it may hold a password.
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw new UserError(
      'The Prometheus URL must look like http://prometheus.monitoring:9090, with no user or password.',
    );
  }
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/query_range`;
  return url;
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
