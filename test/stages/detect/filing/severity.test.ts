import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { alertSignal } from '../../../../src/core/detect/alerts.ts';
import { MAX_HELD, overflowFor } from '../../../../src/core/detect/routing.ts';
import { firing, severityOfWork } from '../../../../src/core/incident/status.ts';
import { settle } from '../../../../src/entry/demo/world.ts';
import { localWorld } from '../../../support/world.ts';

const PUSHES = { perMinute: 6, burst: 12, reserve: 3 };
const on = (deployment, severity) => ({
  alertname: 'Bad',
  namespace: 'shop',
  deployment,
  severity,
});

function report(world, labels, fields) {
  const receivedAt = world.clock.now();
  const signal = alertSignal('alertmanager', { labels, startedAt: receivedAt });
  return { signal: { ...signal, ...fields }, receivedAt };
}
const noise = (world, length, name = (n) => `Noise${n}`) =>
  Array.from({ length }, (_, n) =>
    report(world, { alertname: name(n), instance: `${n}`, severity: 'info' }),
  );
async function deliver(world, ...batches) {
  for (const reports of batches) await world.spool.append(reports);
  world.app.alertsArrived();
  await nextTurn();
  await settle(world);
}

describe('a critical alert', () => {
  it.each(['info', 'warning'])(
    'gets its pull request with no wait for pushes, behind %s noise that has used its own',
    async (severity) => {
      const settings = { detection: { groupWait: '0s' } };
      const world = await localWorld({ settings, ports: { pushes: PUSHES } });
      world.shop.notifications = () => [];
      world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
      await world.pass('2m');
      for (let round = 0; round < 8; round++) {
        const reports = noise(world, 15, (n) => `Noise${round}-${n}`);
        for (const { signal } of reports) signal.severity = severity;
        await deliver(world, reports);
      }
      expect((await world.spool.backlog()).alerts).toBeGreaterThan(0);
      await deliver(
        world,
        noise(world, 101, () => 'More'),
        [report(world, on('cart', 'critical'))],
      );
      await vi.waitUntil(async () => (await world.forge.openPulls()).length === 1, 30_000);

      await world.until(async () => (await world.spool.backlog()).alerts === 0, '5m');
      expect(await world.incidents()).toHaveLength(8 * 15 + 2);
    },
  );

  it('is filed before the noise that shares its notification', async () => {
    const world = await localWorld();
    await deliver(world, [
      ...noise(world, 101, () => 'Noise'),
      report(world, on('cart', 'critical')),
    ]);
    expect((await world.log()).slice(1)).toEqual([
      expect.stringMatching(/^cart-/),
      expect.stringMatching(/^noise-/),
    ]);
  });

  it('still fires after an earlier end of a lesser severity, which it overtook', async () => {
    const world = await localWorld();
    const word = (severity, ends) => {
      world.clock.advanceTo(world.clock.now() + 1);
      const fields = { fingerprint: 'same', endedAt: ends ? world.clock.now() : undefined };
      return [{ ...report(world, on('cart', severity), fields), undated: true }];
    };
    const flood = noise(world, 101, () => 'Noise');
    await deliver(world, flood, word('critical'), word('info', true), word('critical'));
    expect(firing(await world.incident('cart'))).toHaveLength(1);
    expect((await world.spool.backlog()).alerts).toBe(0);
  });

  it('that waits for the cluster neither holds up noise nor is kept twice', async () => {
    const world = await localWorld();
    for (const read of ['get', 'list'])
      vi.spyOn(world.shop.cluster, read).mockRejectedValue(new Error('timed out'));
    const pod = { alertname: 'Bad', namespace: 'shop', pod: 'cart-0', severity: 'critical' };
    await deliver(
      world,
      noise(world, 101, () => 'Noise'),
      [report(world, pod)],
    );
    expect(await world.incidents()).toHaveLength(1);
    expect((await world.spool.backlog()).alerts).toBe(1);
  });

  it('takes no place in line behind the pull requests of lesser incidents', async () => {
    const world = await localWorld({ settings: { pullRequests: { maxOpen: 1 } } });
    world.shop.notifications = () => [];
    const severities = { search: 'warning', payments: 'warning', cart: 'critical' };
    for (const [name, severity] of Object.entries(severities)) {
      world.shop.release(name, `shop/${name}:2`, { defect: 'crash' });
      await world.pass('6m');
      await world.alert(on(name, severity));
      await world.record(name, 'diagnosis');
    }
    const titles = (await world.forge.openPulls()).map(({ title }) => / on (\w+) /.exec(title)[1]);
    expect(titles.sort()).toEqual(['cart', 'search']);
  });
});

describe('a flood of distinct alerts', () => {
  it('shares one incident once too many are open, and leaves room for more severe ones', async () => {
    const world = await localWorld();
    await deliver(world, noise(world, 1210));
    await deliver(world, [report(world, { alertname: 'Grave', severity: 'warning' })]);
    const { incidents } = await world.app.records.latest.open();
    expect(incidents).toHaveLength(1202);
    expect(incidents.find(({ id }) => id.startsWith('info-overflow-')).signals).toHaveLength(10);
  });

  it('is kept in git and out of memory, once too many signals are held', async () => {
    const world = await localWorld();
    const [first, ...more] = noise(world, 3, () => 'Noise');
    await deliver(world, [first]);
    const { latest } = world.app.records;
    const [incident] = (await latest.open()).incidents;
    const signals = Array.from({ length: MAX_HELD }, (_, n) => ({
      ...first.signal,
      fingerprint: `${n}`,
    }));
    vi.spyOn(latest, 'open').mockResolvedValue({
      incidents: [{ ...incident, signals }],
      damaged: [],
    });
    await deliver(world, [...more, report(world, { alertname: 'Noise', severity: 'critical' })]);

    const [{ path, signals: held }] = await world.incidents();
    expect(held.map(({ severity }) => severity)).toEqual(['info', 'critical']);
    const [{ oid }] = await world.app.records.latest.list(`${path}/surplus`);
    const lines = (await world.repository.readBlob(oid)).trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).labels.instance)).toEqual(['1', '2']);
  });

  it('with no service is worked after those of its severity that can get a fix', () => {
    const incident = (service) => ({
      opening: { service },
      attempts: [],
      signals: [{ severity: 'critical', startedAt: 0 }],
    });
    expect([{}, undefined].map(incident).map(severityOfWork)).toEqual(['critical', 'warning']);
  });

  it('leaves the last places to alerts that can get a fix', () => {
    const signal = { severity: 'critical' };
    expect(overflowFor({ signal }, 1600)).toMatchObject({ about: { name: 'critical-overflow' } });
    expect(overflowFor({ signal, service: {} }, 1600)).toBeUndefined();
  });
});
