import { describe, expect, it, vi } from 'vitest';
import { HOUR } from '../../src/core/base/time.ts';
import { countsAsIncident } from '../../src/core/incident/status.ts';
import { localWorld, START } from '../support/world.ts';

const settings = {
  environments: {
    production: {
      namespaces: ['shop'],
      alertmanager: 'http://am.invalid',
      prometheus: 'http://prom.invalid',
    },
  },
  notifications: {
    routes: [{ name: 'pager', type: 'webhook' }],
    remindAfter: '2m',
    escalateAfter: '4m',
  },
};

async function shop() {
  const world = await localWorld({ settings });
  const { alertmanager, cluster } = world.shop;
  await world.stop();
  await world.start({ alertmanagerAt: () => alertmanager, watcherFor: () => cluster });
  await world.pass('15s');
  return Object.assign(world, {
    silence: (matchers, comment) =>
      alertmanager.silence(matchers, START + 2 * HOUR, 'dana', comment),
    titles: async () => (await world.forge.openPulls()).map(({ title }) => title),
    told: () => world.notices.map(({ kind }) => kind),
  });
}

describe('a silence in Alertmanager', () => {
  it('stops the reminder and the escalation, and the pull request says so', async () => {
    const world = await shop();
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    await world.pull('cart');
    await world.pass('115s');
    const expire = world.silence(
      'alertname="HighErrorRate", deployment="cart"',
      'token=hunter2swordfish',
    );
    await world.pass('5m');
    expect(world.told()).toEqual(['proposed']);
    const { body } = await world.pull('cart');
    expect(body).toMatch(/dana silenced .*HighErrorRate/);
    expect(body + (await world.log()).join()).not.toContain('hunter2');

    expire();
    await world.pass('35s');
    expect(world.told()).toEqual(['proposed', 'reminder', 'escalation']);
    expect((await world.pull('cart')).body).not.toContain('silenced');
  });

  it.each([
    'namespace="shop"',
    'alertname=~"KubePod.*", pod=~"cart-.*"',
    'job="kube-state-metrics"',
  ])(
    'on %s, made beforehand, quiets the sources that Alertmanager never hears from',
    async (matchers) => {
      const world = await shop();
      const expire = world.silence(matchers);
      world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
      await world.pass('3m');
      const incident = await world.incident('cart');
      expect(incident.signals.map(({ source }) => source)).toEqual(['changes', 'kubernetes']);
      expect([await world.titles(), world.told(), countsAsIncident(incident)]).toEqual([
        [],
        [],
        false,
      ]);
      expire();
      await world.pass('45s');
      expect(await world.titles()).toEqual([expect.stringContaining('roll-back')]);
    },
  );

  it('leaves a later symptom that it does not match to be heard', async () => {
    const world = await shop();
    world.silence('alertname="HighSaturation", deployment="cart"');
    world.shop.setLoad('cart', 1.9);
    await world.pass('2m');
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pass('90s');
    expect(await world.titles()).toEqual([expect.stringContaining('roll-back')]);
  });

  it('reaches the trouble that its alert is still waiting to fire for', async () => {
    const world = await shop();
    const { telemetry } = world.shop;
    const { range } = telemetry;
    const labels = { alertname: 'ReplicasShort', namespace: 'shop', deployment: 'cart' };
    const pending = [{ labels, samples: [{ value: world.clock.now() / 1000 }] }];
    telemetry.range = async (query, span) =>
      query === 'ALERTS_FOR_STATE' ? pending : range(query, span);
    world.shop.notifications = () => [];
    world.silence('alertname="ReplicasShort"');
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pass('3m');
    expect(await world.incident('cart')).toMatchObject({ attempts: [] });
  });

  it('is seen in the seconds between two polls', async () => {
    const world = await shop();
    world.shop.setLoad('catalog', 2.4);
    await world.until(() => world.incident('catalog'));
    await world.pass('9s');
    world.silence('deployment="catalog"');
    await world.pass('1m');
    expect([await world.titles(), world.told()]).toEqual([[], []]);
  });

  it('holds nothing new up while Alertmanager is down, and nothing at all for long', async () => {
    const world = await shop();
    world.silence('deployment="cart"');
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    world.shop.notifications = () => [];
    await world.pass('2m');
    vi.spyOn(world.shop.alertmanager, 'read').mockRejectedValue(new Error('refused'));
    world.shop.release('search', 'shop/search:2', { defect: 'crash' });
    await world.pass('2m');
    expect(await world.titles()).toEqual([expect.stringContaining(' on search ')]);
    await world.pass('10m');
    expect(await world.titles()).toHaveLength(2);
  });
});
