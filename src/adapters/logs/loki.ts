import { z } from 'zod';
import { digest } from '../../core/base/json.ts';
import { MINUTE, SECOND, toInstant } from '../../core/base/time.ts';
import { connect, type Server } from './http.ts';
import { firstOfEach, type LogStore } from './store.ts';

const Streams = z.object({
  data: z.object({
    resultType: z.literal('streams'),
    result: z.array(
      z.object({
        stream: z.record(z.string(), z.string()),
        values: z.array(z.tuple([z.string().regex(/^\d+$/), z.string()], z.unknown())),
      }),
    ),
  }),
});

const Counts = z.object({
  data: z.object({
    result: z.array(z.object({ values: z.array(z.tuple([z.number(), z.string()])) })),
  }),
});

/** As Promtail, Alloy and OpenTelemetry's collector name them. */
const LABELS = {
  namespace: ['namespace', 'k8s_namespace_name'],
  pod: ['pod', 'k8s_pod_name'],
  container: ['container', 'k8s_container_name'],
  deployment: ['k8s_deployment_name'],
  app: ['app'],
  service: ['service', 'service_name'],
};

export function lokiStore(
  server: Server,
  { query, tenant }: { query: string; tenant?: string },
): LogStore {
  const ask = connect('Loki', { ...server, tenant });
  const range = (parameters: Record<string, string>): string =>
    `/loki/api/v1/query_range?${new URLSearchParams(parameters).toString()}`;

  return {
    async page(from, to, limit) {
      const span = { start: String(from), end: String(to), limit: String(limit) };
      const { data } = await ask(Streams, range({ query, ...span, direction: 'forward' }));
      return data.result
        .flatMap(({ stream: labels, values }) => {
          const origin = firstOfEach(LABELS, (key) => labels[key] || undefined);
          const series = digest(labels);
          // Not all the labels: those from a line's own metadata would part it from the next line.
          const stream = JSON.stringify([origin, labels.filename, labels.instance, labels.host]);
          return values.map(([at, text]) => {
            return { at: BigInt(at), id: digest([series, at, text]), text, stream, origin };
          });
        })
        .sort((a, b) => Number(a.at - b.at));
    },

    async count(from, to) {
      const span = { start: toInstant(from + MINUTE), end: toInstant(to), step: '60' };
      const counting = `sum(count_over_time(${query}\n[1m]))`;
      const { data } = await ask(Counts, range({ query: counting, ...span }));
      const values = data.result[0]?.values ?? [];
      return new Map(values.map(([seconds, lines]) => [seconds * SECOND, Number(lines)]));
    },
  };
}
