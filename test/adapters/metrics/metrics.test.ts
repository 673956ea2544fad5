import { describe, expect, it } from 'vitest';
import { openMetrics } from '../../../src/adapters/metrics/metrics.ts';
import { localWorld, START } from '../../support/world.ts';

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
    const now = async () => scrape({ status: await world.app.status() });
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
