import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openMetrics } from '../../src/adapters/metrics/metrics.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { jsonLog, secretsIn } from '../../src/adapters/system/log.ts';
import { startTracing } from '../../src/adapters/tracing/otlp.ts';
import { parseNotification } from '../../src/core/detect/notification.ts';
import { readAnswer } from '../../src/runtime/http/read-answer.ts';
import { DONE, Queue } from '../../src/runtime/queue.ts';
import { localWorld, START } from '../support/world.ts';

describe('metrics', () => {
  const metrics = openMetrics({ now: () => START });
  async function scrape(readings) {
    const lines = (await metrics.render({ ready: true, ...readings })).matchAll(
      /^pullcord_(\S+) (\S+)$/gm,
    );
    return Object.fromEntries([...lines].map(([, name, value]) => [name, Number(value)]));
  }

  it('leave out what is not known yet (promise 9)', async () => {
    const seen = await scrape({ backlog: { alerts: 3, since: START - 90_000, damaged: 0 } });
    expect(seen).toMatchObject({ leader: 0, spool_alerts: 3, spool_oldest_age_seconds: 90 });
    for (const name of ['config_valid', 'open_incidents', 'last_fetch_timestamp_seconds'])
      expect(seen).not.toHaveProperty(name);
  });

  it('follow an incident, the kill switch and a broken config, and name no service', async () => {
    const world = await localWorld();
    await world.stop();
    await world.start({
      observer: { pushed: metrics.pushed, steps: [metrics.watchStep] },
      repository: metrics.metered(world.repository),
    });
    const now = async () => scrape({ vitals: await world.app.vitals() });
    world.shop.setLoad('catalog', 2.4);
    await world.merge('catalog');
    expect(await now()).toMatchObject({ open_incidents: 1, 'outcomes_total{result="fixed"}': 0 });

    await world.record('catalog', 'outcome');
    await world.revert('catalog');
    await world.record('catalog', 'undo');
    const after = await now();
    expect(after).toMatchObject({
      ...{ leader: 1, config_valid: 1, kill_switch_engaged: 0 },
      last_fetch_timestamp_seconds: START / 1000,
      'outcomes_total{result="fixed"}': 1,
      'undos_total{result="undone"}': 1,
    });
    expect(after['pushes_total{result="pushed"}']).toBeGreaterThan(3);
    expect(after['step_duration_seconds_count{stage="reconcile",result="wait"}']).toBeGreaterThan(
      0,
    );
    expect(Object.keys(after).join()).not.toContain('catalog');

    await world.commit({ 'policies/kill-switch.yaml': 'engaged: true' });
    expect(await now()).toMatchObject({ kill_switch_engaged: 1 });
    await world.commit({ 'catalogs/shop.yaml': 'actoins: []' });
    await world.alert({ alertname: 'Slow' });
    expect(await now()).toMatchObject({ config_valid: 0, 'stalled_work{stage="detect"}': 1 });
  });
});

it('logs JSON in order, with no secret in any field (promise 13)', async () => {
  const lines = [];
  const given = { PULLCORD_NOTIFY_ON_CALL: 'https://chat.example/T1/plain', HOME: '/home/oncall' };
  const log = jsonLog(secretsIn(given), { write: (line) => lines.push(JSON.parse(line)) });
  log.error(
    {
      reason: new Error('https://chat.example/T1/plain said no to /home/oncall'),
      deep: [{ url: 'postgres://app:hunter2@db/shop', password: 'hunter2' }],
      text: `cloned with ghp_${'aB3d'.repeat(9)}`,
    },
    'first',
  );
  log.info({ count: 2 }, 'second');
  await vi.waitUntil(() => lines.length === 2, { interval: 5, timeout: 30_000 });
  const time = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(lines).toEqual([
    {
      ...{ level: 'error', time, msg: 'first' },
      reason: '[redacted] said no to /home/oncall',
      deep: [{ url: 'postgres://app:[redacted]@db/shop', password: '[redacted]' }],
      text: 'cloned with [redacted]',
    },
    { level: 'info', time, msg: 'second', count: 2 },
  ]);
});

it('sends a span for each step to the collector, without the reason for a failure', async () => {
  const received = [];
  const collector = createServer(async (request, response) => {
    received.push({ url: request.url, body: (await buffer(request)).toString() });
    response.end();
  }).listen(0, '127.0.0.1');
  await once(collector, 'listening');
  onTestFinished(() => void vi.unstubAllEnvs(collector.close().closeAllConnections()));
  vi.stubEnv('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', undefined);
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', `http://127.0.0.1:${collector.address().port}`);

  const log = { warn: vi.fn() };
  const { watchStep, stop } = await startTracing(log);
  const queue = new Queue(new SimulatedClock(START), { error() {} }, [watchStep]);
  queue.add({ name: 'reason', concurrency: 1, step: async () => DONE }, 'cart-3f9a1c');
  queue.add({ name: 'fetch', concurrency: 1, step: () => Promise.reject(new Error('hunter2')) });
  await queue.stop();
  await stop();

  // Protobuf keeps text as it is.
  const spans = /service\.name.*pullcord.*reason.*cart-3f9a1c.*done.*fetch.*failed/s;
  expect(received).toEqual([{ url: '/v1/traces', body: expect.stringMatching(spans) }]);
  expect(received[0].body).not.toContain('hunter2');
  expect(log.warn).not.toHaveBeenCalled();
});

it('stops reading an answer that never ends at its limit', async () => {
  const cancel = vi.fn();
  const pull = (stream) => stream.enqueue(new Uint8Array(300_000));
  await expect(readAnswer(new ReadableStream({ pull, cancel }), 1)).rejects.toThrow('than 1 MiB');
  expect(cancel).toHaveBeenCalledOnce();
  expect(await readAnswer(new Response('Très lent').body, 1)).toBe('Très lent');
});

it("never runs one environment's proposal in another (promise 3)", async () => {
  const world = await localWorld({
    settings: { environments: { production: {}, staging: {} } },
    policy: { live: { production: 'all', staging: 'all' } },
    ports: { environment: 'staging' },
  });
  world.shop.setLoad('catalog', 2.4);
  const pull = await world.pull('catalog');
  await world.stop();
  await world.forge.merge(pull);
  await world.start({ environment: 'production', only: ['reconcile'] });
  await world.pass('1m');
  expect(world.shop.cluster.writes).toEqual([]);

  await world.stop();
  await world.start();
  expect(await world.replicas('catalog')).toBe(4);
});

describe('alerts that were acknowledged', () => {
  async function stopWithOneWaiting(world) {
    await world.stop();
    const alerts = [{ status: 'firing', startsAt: '2026-03-10T03:00:00Z', labels: { a: 'b' } }];
    await world.spool.append(parseNotification('alertmanager', { alerts }, START));
    await world.app.fileRest();
    return [(await world.incidents()).length, (await world.spool.oldest(9)).length];
  }

  it('are filed on the way out, or stay in the spool if they cannot be', async () => {
    const world = await localWorld();
    expect(await stopWithOneWaiting(world)).toEqual([1, 0]);
    const cutOff = await localWorld();
    cutOff.repository.push = () => Promise.reject(new Error('The forge is down.'));
    expect(await stopWithOneWaiting(cutOff)).toEqual([0, 1]);
  });

  it('are filed by a process that only reconciles, and left to the other half', async () => {
    const world = await localWorld({ ports: { only: ['reconcile'] } });
    await world.alert({ alertname: 'Slow', namespace: 'shop', deployment: 'cart' });
    await world.alert({ alertname: 'PullcordHeartbeat' });
    await world.pass('2m');
    expect(await world.incidents()).toMatchObject([{ attempts: [] }]);
  });
});
