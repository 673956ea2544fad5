import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** `answer(url, body)` gives a status and a body. */
export async function serve(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    requests.push(request);
    const [status, reply] = answer(new URL(request.url, 'http://127.0.0.1'), body);
    response.writeHead(status).end(typeof reply === 'string' ? reply : JSON.stringify(reply));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

const nanoseconds = (time) =>
  /^\d+$/.test(time) ? BigInt(time) : BigInt(Date.parse(time)) * 1_000_000n;
const MINUTE = 60_000_000_000n;

/** Loki's query_range as its HTTP API describes it. Every selector matches every entry of `{ at, text, labels }`. */
export async function lokiStandIn() {
  const entries = [];
  const limits = { bytes: 4 * 1024 * 1024, lines: 5000 };
  const server = await serve(({ pathname, searchParams }) => {
    const { query, start, end, limit = 100, direction } = Object.fromEntries(searchParams);
    if (pathname !== '/loki/api/v1/query_range') return [404, '404 page not found'];
    if (limit > limits.lines) return [400, 'max entries limit per query exceeded'];
    const [from, to] = [nanoseconds(start), nanoseconds(end)];
    if (query.startsWith('sum(count_over_time(')) {
      const values = [];
      for (let time = from; time <= to; time += MINUTE) {
        const { length } = entries.filter(({ at }) => time - MINUTE < at && at <= time);
        if (length > 0) values.push([Number(time / 1_000_000_000n), String(length)]);
      }
      const result = values.length > 0 ? [{ metric: {}, values }] : [];
      return [200, { status: 'success', data: { resultType: 'matrix', result } }];
    }
    const found = entries
      .filter(({ at }) => from <= at && at < to)
      .sort((a, b) => Number(direction === 'forward' ? a.at - b.at : b.at - a.at));
    const page = found.slice(0, limit);
    if (page.reduce((bytes, { text }) => bytes + text.length, 0) > limits.bytes)
      return [500, 'rpc error: code = ResourceExhausted'];
    const streams = new Map();
    for (const { at, text, labels } of page) {
      const key = JSON.stringify(labels);
      streams.set(key, streams.get(key) ?? { stream: labels, values: [] });
      streams.get(key).values.push([String(at), text]);
    }
    const result = [...streams.values()];
    return [200, { status: 'success', data: { resultType: 'streams', result } }];
  });
  return { ...server, entries, limits };
}

/** The part of `_search` that the reader uses. The same contract runs against a real server. */
export async function elasticsearchStandIn() {
  const documents = [];
  const limits = { lines: 10_000 };
  const server = await serve((_url, body) => {
    const { query, size, aggs } = JSON.parse(body);
    if (size > limits.lines) return [400, 'Result window is too large'];
    const { gte, lt } = query.bool.filter[0].range['@timestamp'];
    const without = query.bool.must_not.flatMap(({ bool }) => bool.filter[1].ids.values);
    const hits = documents
      .map((_source, id) => ({ _index: 'logs', _id: String(id), _source }))
      .map((hit) => ({ ...hit, sort: [Date.parse(hit._source['@timestamp']), Number(hit._id)] }))
      .filter(({ _id, sort: [at] }) => gte <= at && at < lt && !without.includes(_id))
      .sort((a, b) => a.sort[0] - b.sort[0]);
    const keys = hits.map(({ sort: [at] }) => Math.floor((at - 1) / 60_000) * 60_000 + 1);
    const buckets = [...new Set(keys)].map((key) => ({
      key,
      doc_count: keys.filter((other) => other === key).length,
    }));
    const searched = { timed_out: false, _shards: { total: 1, failed: 0 } };
    const aggregations = aggs && { minutes: { buckets } };
    return [200, { ...searched, hits: { hits: hits.slice(0, size) }, aggregations }];
  });
  return { ...server, documents, limits };
}
