import { describe, expect, it } from 'vitest';
import { elasticsearchStore } from '../../../src/adapters/logs/elasticsearch.ts';
import { lokiStore } from '../../../src/adapters/logs/loki.ts';
import { storeStream } from '../../../src/adapters/logs/store.ts';
import { MINUTE, SECOND, toInstant } from '../../../src/core/base/time.ts';
import { numbered, reading } from '../../contracts/log-stream.ts';
import { elasticsearchStandIn, lokiStandIn, serve } from '../../support/log-servers.ts';

const START = Date.parse('2026-03-10T03:00:00Z');
const QUERY = { query: '{namespace="shop"}' };

function readerOf(store) {
  let now = START - 30 * SECOND;
  return reading({
    open: (cursor) => storeStream(store, { overlap: MINUTE }, cursor),
    tick: () => (now += 30 * SECOND),
  });
}

/** `write` puts lines a nanosecond apart, or `apart`. `sizes` has the limit of each page asked for. */
async function loki() {
  const server = await lokiStandIn();
  const store = lokiStore(server, QUERY);
  let at = BigInt(START) * 1_000_000n;
  const rig = {
    ...{ server, sizes: [], fault: undefined },
    write(texts, apart = 1n) {
      at += 1n;
      for (const text of texts) server.entries.push({ at: (at += apart), text, labels: {} });
    },
  };
  async function page(from, to, limit, had) {
    rig.sizes.push(limit);
    if (rig.fault?.(limit)) throw new Error('no answer');
    return store.page(from, to, limit, had);
  }
  return Object.assign(rig, { reader: await readerOf({ ...store, page }) });
}

describe('a page of logs', () => {
  it("shrinks to read a burst of long lines past Loki's 4 MB, and grows back", async () => {
    const { reader, write, sizes, server } = await loki();
    const traces = numbered(150).map((text) => text.padEnd(40_000, '.'));
    write(traces);
    expect((await reader.read()).texts.map((text) => text.replace(/\.+/, ''))).toEqual(
      numbered(150),
    );
    // Once it has seen how long they are, it stays well within the limit.
    expect(sizes.at(-1)).toBe(52);
    server.entries.length = 0;
    for (let look = 0; look < 22; look++) await reader.read();
    expect(sizes.at(-1)).toBe(5000);
  });

  it('shrinks from one look to the next when a large one gets no answer', async () => {
    const rig = await loki();
    rig.write(numbered(3));
    rig.fault = (limit) => limit > 2000;
    await expect(rig.reader.read()).rejects.toThrow('no answer');
    await expect(rig.reader.read()).rejects.toThrow('no answer');
    expect((await rig.reader.read()).texts).toEqual(numbered(3));
  });

  it('loses no line of a shared timestamp for having shrunk in an outage', async () => {
    const rig = await loki();
    rig.fault = () => true;
    for (let look = 0; look < 12; look++) await expect(rig.reader.read()).rejects.toThrow();
    rig.fault = undefined;
    rig.write(numbered(100), 0n);
    expect((await rig.reader.read()).texts).toEqual(numbered(100));
  });

  it('reads on past a timestamp whose lines fit in no page', async () => {
    const { reader, write, server } = await loki();
    server.limits.bytes = 200;
    write(numbered(100), 0n);
    write(['next']);
    expect((await reader.read()).texts.at(-1)).toBe('next');
  });

  it('fits a limit on lines that was set lower, in Loki and in Elasticsearch', async () => {
    const rig = await loki();
    const search = await elasticsearchStandIn();
    const fields = { time: '@timestamp' };
    const searcher = await readerOf(elasticsearchStore(search, { index: 'logs', fields }));
    rig.server.limits.lines = search.limits.lines = 100;
    rig.write(numbered(250));
    for (const [n, message] of numbered(250).entries())
      search.documents.push({ '@timestamp': toInstant(START + n), message });
    for (const reader of [rig.reader, searcher])
      expect((await reader.read()).texts).toEqual(numbered(250));
  });

  it.each([
    [500, 12],
    [429, 2],
    [401, 2],
  ])('costs a server that keeps answering %i only %i requests in two looks', async (code, most) => {
    const server = await serve(() => [code, 'no']);
    const reader = await readerOf(lokiStore(server, QUERY));
    for (let look = 0; look < 2; look++) await expect(reader.read()).rejects.toThrow(`${code}`);
    expect(server.requests).toHaveLength(most);
  });
});
