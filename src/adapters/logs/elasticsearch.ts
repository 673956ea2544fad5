import { z } from 'zod';
import { isObject } from '../../core/base/json.ts';
import { groupBy } from '../../core/base/lists.ts';
import type { LogSource } from '../../core/config/telemetry-sources.ts';
import { connect, type Server } from './http.ts';
import { firstOfEach, MILLISECOND, type LogStore, type Nanoseconds } from './store.ts';

const Searched = z.object({
  timed_out: z.boolean(),
  _shards: z.object({ total: z.number(), failed: z.number() }),
});

const Hits = Searched.extend({
  hits: z.object({
    hits: z.array(
      z.object({
        _index: z.string(),
        _id: z.string(),
        _source: z.unknown().optional(),
        sort: z.tuple([z.number()], z.unknown()),
      }),
    ),
  }),
});

const Minutes = Searched.extend({
  aggregations: z
    .object({
      minutes: z.object({ buckets: z.array(z.object({ key: z.number(), doc_count: z.number() })) }),
    })
    .optional(),
});

/** As Filebeat, Fluent Bit, Vector and OpenTelemetry's collector name them. */
const USUAL_FIELDS = {
  message: ['message', 'log', 'msg', 'body.text', 'body', 'Body'],
  level: ['log.level', 'level', 'severity_text'],
  namespace: [
    'kubernetes.namespace',
    'kubernetes.namespace_name',
    'kubernetes.pod_namespace',
    'resource.attributes.k8s.namespace.name',
  ],
  pod: ['kubernetes.pod.name', 'kubernetes.pod_name', 'resource.attributes.k8s.pod.name'],
  container: ['kubernetes.container.name', 'kubernetes.container_name'],
  service: ['service.name', 'resource.attributes.service.name'],
  file: ['log.file.path'],
  host: ['host.name'],
};

/** A document may hold `a.b` as a key with a dot in it, or as an object in an object. */
function textAt(value: unknown, path: string): string | undefined {
  if (!isObject(value)) return undefined;
  if (typeof value[path] === 'string') return value[path];
  for (const { index } of path.matchAll(/\./g)) {
    const found = textAt(value[path.slice(0, index)], path.slice(index + 1));
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Times are taken in milliseconds, since nanoseconds do not survive as JSON numbers. */
const roundedUp = (at: Nanoseconds): number => Number((at + MILLISECOND - 1n) / MILLISECOND);

type Options = Pick<Extract<LogSource, { type: 'elasticsearch' }>, 'index' | 'query' | 'fields'>;

/** For Elasticsearch and OpenSearch alike, with plain searches, which leave nothing open on the server. */
export function elasticsearchStore(server: Server, { index, query, fields }: Options): LogStore {
  const ask = connect('Elasticsearch', server);
  const { time, ...named } = fields;
  const paths = { ...USUAL_FIELDS };
  for (const [name, path] of Object.entries<string | undefined>(named))
    if (path !== undefined) paths[name as keyof typeof named] = [path];

  async function search<T extends z.infer<typeof Searched>>(
    schema: z.ZodType<T>,
    [gte, lt]: [number, number],
    without: object[],
    rest: object,
  ): Promise<T> {
    const filter = [
      { range: { [time]: { gte, lt, format: 'epoch_millis' } } },
      ...(query === undefined ? [] : [{ query_string: { query } }]),
    ];
    const body = {
      query: { bool: { filter, must_not: without } },
      track_total_hits: false,
      ...rest,
    };
    const answer = await ask(schema, `/${encodeURIComponent(index)}/_search`, body);
    if (answer._shards.total === 0) throw new Error(`No index matches ${index}.`);
    if (answer.timed_out || answer._shards.failed > 0)
      throw new Error(`Only some shards of ${index} answered.`);
    return answer;
  }

  return {
    async page(from, to, size, had) {
      const pairs = had.map((id) => JSON.parse(id) as [index: string, id: string]);
      const without = [...groupBy(pairs, ([inIndex]) => inIndex)].map(([_index, some]) => ({
        bool: { filter: [{ term: { _index } }, { ids: { values: some.map(([, id]) => id) } }] },
      }));
      const { hits } = await search(Hits, [roundedUp(from), roundedUp(to)], without, {
        size,
        // With no `unmapped_type`, a misnamed time field is an error and not an empty log.
        sort: [{ [time]: { order: 'asc', numeric_type: 'date' } }, '_doc'],
        _source: [time, ...Object.values(paths).flat()],
      });
      // The lines of a stack trace often share a millisecond, and only their text has the rest.
      const fraction = (source: unknown): number =>
        Number(/\.\d+(?=Z|[+-]|$)/.exec(textAt(source, time) ?? '')?.[0] ?? 0);
      hits.hits.sort((a, b) => a.sort[0] - b.sort[0] || fraction(a._source) - fraction(b._source));
      return hits.hits.map(({ _index, _id, _source, sort: [at] }) => {
        const { message, level, ...origin } = firstOfEach(paths, (path) => textAt(_source, path));
        // A shipper that parsed a JSON line has taken its level out, and the level marks the errors.
        const text = level && message ? JSON.stringify({ level, message }) : message;
        const id = JSON.stringify([_index, _id]);
        return { at: BigInt(at) * MILLISECOND, id, text, stream: JSON.stringify(origin), origin };
      });
    },

    async count(from, to) {
      const minutes = { date_histogram: { field: time, fixed_interval: '60s', offset: '+1ms' } };
      const answer = await search(Minutes, [from + 1, to + 1], [], { size: 0, aggs: { minutes } });
      const buckets = answer.aggregations?.minutes.buckets ?? [];
      return new Map(buckets.map(({ key, doc_count }) => [key - 1 + 60_000, doc_count]));
    },
  };
}
