import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { elasticsearchStore } from '../../../src/adapters/logs/elasticsearch.ts';
import { fileStream } from '../../../src/adapters/logs/files.ts';
import { lokiStore } from '../../../src/adapters/logs/loki.ts';
import { podStream } from '../../../src/adapters/logs/pods.ts';
import { storeStream } from '../../../src/adapters/logs/store.ts';
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import {
  logStoreContract,
  logStreamContract,
  numbered,
  reading,
} from '../../contracts/log-stream.ts';
import { elasticsearchStandIn, lokiStandIn, serve } from '../../support/log-servers.ts';

function timed() {
  let now = Date.parse('2026-03-10T03:00:07Z');
  return { now: () => now, tick: () => (now += SECOND), pass: (time) => (now += time) };
}

function storeLog(store, put) {
  const time = timed();
  let written = 0n;
  return {
    ...time,
    origin: { namespace: 'shop', pod: 'cart-0' },
    open: (cursor) => storeStream(store, { overlap: MINUTE, pageSize: 10 }, cursor),
    write: (texts) =>
      put(texts.map((text) => ({ text, at: (BigInt(time.now()) + ++written) * 1_000_000n + 7n }))),
    writeAt: (at, texts) => put(texts.map((text) => ({ text, at }))),
  };
}

describe('Loki', () => {
  async function connect() {
    const loki = await lokiStandIn();
    const labels = { namespace: 'shop', pod: 'cart-0' };
    const server = { url: loki.url, authorization: 'Basic b25jYWxs' };
    const store = lokiStore(server, { query: '{namespace="shop"}', tenant: 'shop' });
    const put = (lines) => loki.entries.push(...lines.map((line) => ({ ...line, labels })));
    return { ...storeLog(store, put), loki };
  }
  logStoreContract(connect);

  it('counts what does not fit in a page of one nanosecond, and reads on', async () => {
    const reader = await reading(await connect());
    const at = BigInt(reader.now() + MINUTE) * 1_000_000n;
    reader.writeAt(at, numbered(13));
    reader.writeAt(at + 1n, ['next']);
    reader.pass(11 * MINUTE);
    expect(await reader.read()).toMatchObject({ texts: [...numbered(10), 'next'], late: 3 });
    expect(reader.loki.requests[0].headers).toMatchObject({
      authorization: 'Basic b25jYWxs',
      'x-scope-orgid': 'shop',
    });
  });

  it.each([
    [401, 'no org id', /refused access \(HTTP 401\)/],
    [400, 'parse error at line 1', /answered 400: parse error/],
    [200, '<html>Sign in</html>', /did not answer with logs/],
  ])('says what is wrong with an answer of %i', async (status, body, message) => {
    const store = lokiStore(await serve(() => [status, body]), { query: '{a="b"}' });
    await expect(store.page(0n, 1n, 10, [])).rejects.toThrow(message);
  });
});

const FIELDS = { time: '@timestamp' };
const documentOf = ({ at, text }) => ({
  '@timestamp': new Date(Number(at / 1_000_000n))
    .toISOString()
    .replace('Z', `${String(at % 1_000_000n).padStart(6, '0')}Z`),
  message: text,
  kubernetes: { namespace: 'shop', 'pod.name': 'cart-0' },
});

function elasticsearchContract(connect) {
  logStoreContract(connect);

  it('reads any number of lines of one timestamp', async () => {
    const reader = await reading(await connect());
    await reader.writeAt(BigInt(reader.now()) * 1_000_000n, numbered(45));
    expect((await reader.read()).texts.toSorted()).toEqual(numbered(45).toSorted());
  });
}

describe('Elasticsearch', () => {
  elasticsearchContract(async () => {
    const server = await elasticsearchStandIn();
    const store = elasticsearchStore(server, { index: 'logs', fields: FIELDS });
    return storeLog(store, (lines) => server.documents.push(...lines.map(documentOf)));
  });

  it('takes no answer that some shards are missing from', async () => {
    const answer = { timed_out: false, _shards: { total: 2, failed: 1 }, hits: { hits: [] } };
    const server = await serve(() => [200, answer]);
    const store = elasticsearchStore(server, { index: 'logs', fields: FIELDS });
    await expect(store.page(0n, 1n, 10, [])).rejects.toThrow('Only some shards of logs answered.');
  });

  it('says so when the documents have no message where it looks', async () => {
    const server = await elasticsearchStandIn();
    server.documents.push({ '@timestamp': '1970-01-01T00:00:00Z', line: 'hello' });
    const page = (fields) =>
      elasticsearchStore(server, { index: 'logs', fields }).page(0n, 1n, 10, []);
    expect(await page(FIELDS)).toMatchObject([{ text: undefined }]);
    expect(await page({ ...FIELDS, message: 'line' })).toMatchObject([{ text: 'hello' }]);
    const stream = storeStream(
      elasticsearchStore(server, { index: 'logs', fields: FIELDS }),
      { overlap: MINUTE },
      undefined,
    );
    await stream.read(0);
    expect((await stream.read(1)).failures[0].reason).toMatch(/fields\.message/);
  });
});

const url = process.env.TEST_OPENSEARCH_URL;
describe.runIf(url).each(['date', 'date_nanos'])('a real server, with times as %s', (type) => {
  async function send(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const answer = await (await fetch(`${url}/${path}`, { method, headers, body })).json();
    if (answer.error || answer.errors) throw new Error(JSON.stringify(answer));
  }
  async function createIndex() {
    const index = `pullcord-test-${randomUUID()}`;
    const [settings, properties] = [{ number_of_shards: 3 }, { '@timestamp': { type } }];
    await send('PUT', index, JSON.stringify({ settings, mappings: { properties } }));
    onTestFinished(() => send('DELETE', index));
    return index;
  }

  elasticsearchContract(async () => {
    const index = await createIndex();
    const options = { index: `${index}*`, query: 'kubernetes.namespace:shop', fields: FIELDS };
    return storeLog(elasticsearchStore({ url }, options), (lines) => {
      const other = { ...documentOf(lines[0]), kubernetes: { namespace: 'other' } };
      const rows = [other, ...lines.map(documentOf)].map(
        (row) => `{"index":{}}\n${JSON.stringify(row)}\n`,
      );
      return send('POST', `${index}/_bulk?refresh=true`, rows.join(''));
    });
  });

  it('fails on an index or a time field that is not there', async () => {
    const page = (index, time) =>
      elasticsearchStore({ url }, { index, fields: { time } }).page(0n, 1n, 10, []);
    await expect(page('pullcord-absent-*', '@timestamp')).rejects.toThrow('No index matches');
    await expect(page(await createIndex(), 'when')).rejects.toThrow(
      /No mapping found for \[when\]/,
    );
  });
});

describe('files', () => {
  function connect({ name = 'shop/cart.log', patterns = ['shop/*.log'] } = {}) {
    const home = fs.mkdtempSync(join(tmpdir(), 'pullcord-logs-'));
    onTestFinished(() => fs.rmSync(home, { recursive: true }));
    const root = join(home, 'logs');
    const path = join(root, name);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, '');
    const time = timed();
    let writes = 0;
    /** Sets the time of the change, which a file system may otherwise round. */
    function append(text, to = path) {
      fs.appendFileSync(to, text);
      fs.utimesSync(to, ++writes, writes);
    }
    function rotate(how) {
      for (let age = 8; age >= 1; age--)
        if (fs.existsSync(`${path}.${age}`)) fs.renameSync(`${path}.${age}`, `${path}.${age + 1}`);
      if (how === 'rename') fs.renameSync(path, `${path}.1`);
      else append(fs.readFileSync(path), `${path}.1`);
      fs.writeFileSync(path, '');
      append('');
    }
    append('');
    return {
      ...{ ...time, home, root, path, append, rotate },
      origin: { service: 'cart' },
      open: (cursor) => fileStream(root, patterns, cursor),
      write: (texts, to = path) => append(texts.map((text) => `${text}\n`).join(''), to),
    };
  }
  logStreamContract(connect);

  it('loses and repeats nothing, however writes, rotations, reads and restarts fall', async () => {
    const step = fc.constantFrom('write', 'write', 'rotate', 'read', 'restart');
    const story = fc.asyncProperty(
      fc.constantFrom('rename', 'copy'),
      fc.array(step, { minLength: 5, maxLength: 12 }),
      async (how, steps) => {
        const reader = await reading(connect());
        const [written, read] = [[], []];
        for (const next of [...steps, 'read']) {
          if (next === 'rotate') reader.rotate(how);
          else if (next === 'restart') reader.restart();
          else if (next === 'read') read.push(...(await reader.read()).texts);
          else reader.write([(written[written.length] = `line ${written.length}`)]);
        }
        expect(read.toSorted()).toEqual(written.toSorted());
      },
    );
    await fc.assert(story, { seed: 5, numRuns: 30 });
  });

  it('follows a renamed file while its writer has it open, to its last half line', async () => {
    const reader = await reading(connect());
    reader.write(['before']);
    reader.rotate('rename');
    expect((await reader.read()).texts).toEqual(['before']);
    reader.append('after\nunfinished', `${reader.path}.1`);
    reader.write(['new']);
    expect((await reader.read()).texts).toEqual(['after', 'new']);
    reader.pass(5 * MINUTE);
    expect((await reader.read()).texts).toEqual(['unfinished']);
    expect(reader.stream.cursor()).toHaveLength(1);
  });

  it('tells of a gap when a file was truncated with no copy, though it has grown again', async () => {
    const reader = await reading(connect());
    reader.write(['old']);
    await reader.read();
    fs.writeFileSync(reader.path, 'new and longer\n');
    expect(await reader.read()).toMatchObject({
      texts: ['new and longer'],
      gaps: [{ service: 'cart' }],
    });
  });

  it('reads CRLF, a byte order mark, a line written in halves and a line with no end', async () => {
    const reader = await reading(connect());
    const bytes = Buffer.from('\ufeffone\r\ncafé\r\n');
    reader.append(bytes.subarray(0, -3));
    expect((await reader.read()).texts).toEqual(['one']);
    reader.append(bytes.subarray(-3));
    expect((await reader.read()).texts).toEqual(['café']);
    reader.write(['x'.repeat(9_000_000), 'next']);
    expect((await reader.read()).texts.map((text) => text.slice(0, 4))).toEqual(['xxxx', 'next']);
  });

  it("knows a pod by the kubelet's path", async () => {
    const name = `pods/shop_cart-0_${randomUUID()}/cart/0.log`;
    const reader = await reading(connect({ name, patterns: ['pods/**/*.log'] }));
    reader.write(['hello']);
    expect((await reader.read()).lines[0].origin).toEqual({ namespace: 'shop', pod: 'cart-0' });
  });

  it('reads nothing outside its folder, and nothing without one', async () => {
    const reader = await reading(connect({ patterns: ['shop/*.log', 'absent/*.log'] }));
    fs.writeFileSync(join(reader.home, 'key.pem'), 'a key\n');
    fs.symlinkSync(join(reader.home, 'key.pem'), join(reader.root, 'shop/key.log'));
    reader.write(['fine']);
    const { texts, failures } = await reader.read();
    expect(texts).toEqual(['fine']);
    expect(failures.map(({ reason }) => reason)).toEqual([
      'shop/key.log leads out of PULLCORD_LOG_ROOT, so it is not read.',
      'No file matches absent/*.log.',
    ]);
    await expect(fileStream(undefined, ['*'], undefined).read(0)).rejects.toThrow(
      'Set PULLCORD_LOG_ROOT',
    );
  });
});

describe('pods', () => {
  function connect() {
    const time = timed();
    const runs = [[]];
    const cluster = {
      list: async () => [
        {
          metadata: { namespace: 'shop', name: 'cart-0', uid: 'a' },
          status: { containerStatuses: [{ name: 'cart', restartCount: runs.length - 1 }] },
        },
      ],
      logs: async ({ previous, sinceTime, limitBytes }) =>
        runs
          .at(previous ? -2 : -1)
          .filter(({ at }) => at >= sinceTime)
          .map(({ at, text }) => `${new Date(at).toISOString()} ${text}\n`)
          .join('')
          .slice(0, limitBytes),
    };
    return {
      ...{ ...time, cluster, crash: () => runs.push([]) },
      origin: { namespace: 'shop', pod: 'cart-0' },
      open: (cursor) => podStream(cluster, { wanted: () => true }, cursor),
      write: (texts) => runs.at(-1).push(...texts.map((text) => ({ at: time.now(), text }))),
    };
  }
  logStreamContract(connect);

  it('reads the last words of a container that crashed, and tells of a run that it missed', async () => {
    const reader = await reading(connect());
    reader.write(['working']);
    await reader.read();
    reader.write(['panic']);
    reader.crash();
    reader.write(['starting']);
    expect(await reader.read()).toMatchObject({ texts: ['panic', 'starting'], gaps: [] });
    reader.crash();
    reader.crash();
    expect((await reader.read()).gaps).toEqual([reader.origin]);
  });

  it('reads more than fits in one answer, and tells of a flood that never could', async () => {
    const reader = await reading(connect());
    const long = (text) => text.padEnd(100_000);
    for (const text of numbered(30)) {
      reader.write([long(text)]);
      reader.tick();
    }
    expect((await reader.read()).texts.map((text) => text.trim())).toEqual(numbered(30));
    reader.write(numbered(30).map(long));
    reader.tick();
    reader.write(['after']);
    const { texts, gaps } = await reader.read();
    expect([texts.at(-1), gaps]).toEqual(['after', [reader.origin]]);
  });

  it('says which pod it could not read, and catches up later', async () => {
    const reader = await reading(connect());
    const { logs } = reader.cluster;
    reader.cluster.logs = () => Promise.reject(new Error('The node is down.'));
    reader.write(['meanwhile']);
    expect((await reader.read()).failures).toEqual([
      { reason: 'The node is down.', origin: reader.origin },
    ]);
    reader.cluster.logs = logs;
    expect((await reader.read()).texts).toEqual(['meanwhile']);
  });
});
