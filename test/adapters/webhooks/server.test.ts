import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { request } from 'node:http';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { MAX_BODY_BYTES, MAX_VALUES } from '../../../src/adapters/webhooks/alert-endpoint.ts';
import { bodyReader, LARGE_BODY } from '../../../src/adapters/webhooks/requests.ts';
import { startServer } from '../../../src/adapters/webhooks/server.ts';
import { MAX_ALERTS, MAX_LABELS } from '../../../src/core/detect/notification.ts';
import { Health } from '../../../src/runtime/health.ts';
import { openSpool } from '../../../src/runtime/spool/spool.ts';
import { scratch } from '../../support/command-line.ts';
import { FILES, loadWith } from '../../support/config-files.ts';

const NOW = Date.parse('2026-03-10T03:00:00Z');
const ALERT = {
  status: 'firing',
  labels: { alertname: 'Slow', severity: 'page' },
  annotations: { description: 'Très lent' },
  startsAt: '2026-03-10T03:58:00.123456789+01:00',
  endsAt: '0001-01-01T00:00:00Z',
  fingerprint: '0a1b2c3d4e5f6071',
};
const body = (...alerts) => JSON.stringify({ version: '4', newField: true, alerts });

async function serve() {
  const folder = scratch();
  const options = {
    ...{ host: '127.0.0.1', port: 0, token: 'right', clock: new SimulatedClock(NOW) },
    spool: await openSpool(folder),
    log: { info: vi.fn(), warn: vi.fn(), error: vi.fn() },
    onAlerts: vi.fn(),
    webhook: {
      path: '/webhooks/forge',
      maxBytes: 2 ** 20,
      handle: async (_request, response) => response.end(),
    },
    whyNotReady: vi.fn(async () => undefined),
    metrics: { contentType: 'text/plain', render: async () => 'pullcord_ready 1' },
    health: await Health.open(stateInMemory(), new SimulatedClock(NOW), ['detect']),
    rules: vi.fn(async () =>
      loadWith({
        'pullcord.yaml': `${FILES['pullcord.yaml']}sources: { webhooks: { uptime: { name: check, id: id, labels: { service: servce } } } }`,
      }),
    ),
  };
  const server = await startServer(options);
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const url = `http://127.0.0.1:${port}/alerts/alertmanager`;
  return {
    ...{ ...options, options, folder, port, url },
    post: (text, authorization = 'Bearer right', path = url) =>
      fetch(new URL(path, url), { method: 'POST', body: text, headers: { authorization } }),
    onDisk: async () =>
      (await (await openSpool(folder)).oldest(9)).flatMap(({ reports }) => reports),
  };
}

describe('the alert server', () => {
  it('answers 202 only once the alerts are on disk (promise 12)', async () => {
    const { spool, post, onDisk, onAlerts, url } = await serve();
    const { append } = spool;
    let [release, answered] = [undefined, false];
    spool.append = (reports) =>
      new Promise((resolve) => (release = () => resolve(append(reports))));
    const resolved = { ...ALERT, status: 'resolved', endsAt: '2026-03-10T02:59:00Z' };
    const posting = post(`\ufeff${body(ALERT, resolved)}`).finally(() => (answered = true));
    await vi.waitUntil(() => release, { interval: 5, timeout: 30_000 });
    expect((await fetch(new URL('/healthz', url))).status).toBe(200);
    expect(answered).toBe(false);

    release();
    expect((await posting).status).toBe(202);
    const signal = {
      name: 'Slow',
      severity: 'critical',
      summary: 'Très lent',
      startedAt: NOW - 119_877,
    };
    const reports = await onDisk();
    expect(reports).toMatchObject([
      { signal, receivedAt: NOW },
      { signal: { endedAt: NOW - 60_000 } },
    ]);
    expect(reports[0].signal.endedAt).toBeUndefined();
    expect(onAlerts).toHaveBeenCalledOnce();
  });

  it('answers 400 to what will never parse, and quotes none of it', async () => {
    const { post, onDisk, log } = await serve();
    for (const [text, message] of [
      ['{"password": hunter2}', 'not valid JSON'],
      ['', 'not valid JSON'],
      ['{}', 'not an Alertmanager notification: alerts'],
      [body(ALERT, { ...ALERT, startsAt: 'hunter2' }), 'alerts.1.startsAt'],
      [body({ ...ALERT, startsAt: '9999-12-31T23:00:00-05:00' }), 'past the year 9999'],
    ]) {
      const response = await post(text);
      expect([response.status, await response.text()]).toEqual([
        400,
        expect.stringContaining(message),
      ]);
    }
    expect(await onDisk()).toEqual([]);
    expect(JSON.stringify(log.warn.mock.calls)).not.toContain('hunter2');
  });

  it('answers 401 without the token', async () => {
    const { post, onDisk } = await serve();
    for (const header of [
      '',
      'Bearer ',
      'Bearer wrong',
      'Bearer right2',
      'right',
      `Basic ${btoa('right')}`,
      `Basic ${btoa('right:wrong')}`,
    ])
      expect((await post(body(ALERT), header)).status).toBe(401);
    expect(await onDisk()).toEqual([]);
  });

  it('shows metrics only for the token, and answers probes without it', async () => {
    const { url, whyNotReady } = await serve();
    const get = async (path, authorization = '') => {
      const response = await fetch(new URL(path, url), { headers: { authorization } });
      return [response.status, await response.text()];
    };
    for (const header of ['', 'Bearer wrong'])
      expect(await get('/metrics', header)).toEqual([
        401,
        expect.not.stringContaining('pullcord_'),
      ]);
    expect(await get('/metrics', 'Bearer right')).toEqual([200, 'pullcord_ready 1']);
    expect(await get('/readyz')).toEqual([200, 'ok']);
    whyNotReady.mockResolvedValue('The disk is full.');
    expect(await get('/readyz')).toEqual([503, 'The disk is full.']);
  });

  it('takes Grafana and mapped JSON, with Basic authentication, and counts what was left out', async () => {
    const { url, onDisk, health, rules } = await serve();
    const headers = { authorization: `Basic ${btoa('anyone:right')}` };
    const send = async (name, json) =>
      (await fetch(new URL(name, url), { method: 'POST', headers, body: JSON.stringify(json) }))
        .status;
    expect(await send('grafana', { truncatedAlerts: 7, alerts: [ALERT] })).toBe(202);
    expect(await send('uptime', { check: 'Ping', id: 1, service: 'cart' })).toBe(202);
    expect(await send('uptime', {})).toBe(400);
    expect(await send('constructor', {})).toBe(404);
    rules.mockResolvedValue(undefined);
    expect(await send('uptime', { check: 'Ping' })).toBe(503);
    expect((await onDisk()).map(({ signal }) => signal.name)).toEqual(['Slow', 'Ping']);
    expect(health.sources).toMatchObject([
      { name: 'webhook/grafana', failing: false, counts: { 'truncated alerts': 7 } },
      {
        name: 'webhook/uptime',
        failing: true,
        counts: { 'refused deliveries': 1, 'alerts without servce': 1 },
      },
    ]);
  });

  it('tells apart ids that differ only past what a double holds', async () => {
    const { post, onDisk } = await serve();
    const ids = ['9007199254740992', '9007199254740993', '"9007199254740993"', '7', '7.0'];
    const items = ids.map((id) => `{"check":"\\"12345678901234567890","id":${id}}`);
    expect((await post(`[${items}]`, undefined, 'uptime')).status).toBe(202);
    const signals = (await onDisk()).map(({ signal }) => signal);
    const prints = signals.map(({ fingerprint }) => fingerprint);
    expect(prints.map((print) => prints.indexOf(print))).toEqual([0, 1, 1, 3, 3]);
    expect(signals[0].name).toBe('"12345678901234567890');
  });

  it('answers 413 to more alerts, labels or values than it could work, and keeps none', async () => {
    const { post, onDisk } = await serve();
    const many = (item, length) => `[${`${item},`.repeat(length)}${item}]`;
    const labels = Object.fromEntries(Array.from({ length: MAX_LABELS + 1 }, (_, n) => [n, '']));
    for (const [path, text, message] of [
      ['alertmanager', `{"alerts":${many('{}', MAX_ALERTS)}}`, '100001 alerts'],
      ['uptime', many('{"check":"a","id":1}', MAX_ALERTS), '100001 alerts'],
      ['grafana', body({ ...ALERT, labels }), 'more than 1000 labels'],
      ['alertmanager', `{"alerts":[],"unused":${many('0', MAX_VALUES)}}`, 'values'],
      ['uptime', '['.repeat(MAX_VALUES + 1), 'values'],
      ['alertmanager', ' '.repeat(MAX_BODY_BYTES + 1), 'larger than 16 MiB'],
      ['/webhooks/forge', ' '.repeat(2 ** 20 + 1), 'larger than 1 MiB'],
    ]) {
      const response = await post(text, undefined, path);
      expect([response.status, await response.text()]).toEqual([
        413,
        expect.stringContaining(message),
      ]);
    }
    expect(await onDisk()).toEqual([]);
    const summary = '[,'.repeat(MAX_VALUES);
    expect((await post(body({ ...ALERT, annotations: { summary } }))).status).toBe(202);
  });

  it('holds a bounded number of bytes, and keeps room for small bodies', async () => {
    const read = bodyReader({ each: 2 * LARGE_BODY, together: 4 * LARGE_BODY });
    async function begin(bytes) {
      const sending = Object.assign(new PassThrough(), { headers: {} });
      const result = read(sending, async ({ length }) => length).catch(({ status }) => status);
      sending.write(Buffer.alloc(bytes));
      await nextTurn();
      return { sending, end: () => (sending.end(), result) };
    }
    const send = async (bytes) => (await begin(bytes)).end();
    const stalled = await begin(2 * LARGE_BODY);
    expect(await send(2 * LARGE_BODY)).toBe(503);
    const small = [await begin(LARGE_BODY), await begin(LARGE_BODY)];
    expect(await send(1)).toBe(503);
    for (const { end } of small) expect(await end()).toBe(LARGE_BODY);
    stalled.sending.destroy(new Error('aborted'));
    await nextTurn();
    expect(await send(2 * LARGE_BODY)).toBe(2 * LARGE_BODY);
    expect(await send(2 * LARGE_BODY + 1)).toBe(413);
  });

  it('answers 413 without waiting for a body that is too large', async () => {
    const { url } = await serve();
    const headers = { authorization: 'Bearer right', 'content-length': MAX_BODY_BYTES + 1 };
    const sending = request(url, { method: 'POST', headers }).on('error', () => {});
    sending.flushHeaders();
    const [response] = await once(sending, 'response');
    expect(response.statusCode).toBe(413);
  });

  it('answers 503, which Alertmanager retries, when the disk fails', async () => {
    const { post, folder, log, onAlerts } = await serve();
    rmSync(folder, { recursive: true });
    expect((await post(body(ALERT))).status).toBe(503);
    expect(log.error).toHaveBeenCalledOnce();
    expect(onAlerts).not.toHaveBeenCalled();
  });

  it('says where alerts go, and what to do about a port that is taken', async () => {
    const { url, options, port } = await serve();
    const response = await fetch(new URL('/alerts', url), { method: 'POST' });
    expect([response.status, await response.text()]).toEqual([
      404,
      expect.stringContaining('/alerts/alertmanager'),
    ]);
    await expect(startServer({ ...options, port })).rejects.toThrow('Choose another with --port');
  });
});
