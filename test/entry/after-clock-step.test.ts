import { describe, expect, it } from 'vitest';
import { HOUR } from '../../src/core/base/time.ts';
import { parseNotification } from '../../src/core/detect/notification.ts';
import { firing } from '../../src/core/incident/status.ts';
import { fixFiles } from '../support/actions.ts';
import { localWorld, START } from '../support/world.ts';

describe('a start after the clock has stepped', () => {
  async function restart(world, off) {
    const { clock, shop } = world;
    await world.stop();
    await world.start({
      clock: { now: () => clock.now() + off, at: (time, wake) => clock.at(time - off, wake) },
      telemetry: {
        range: (query, span) =>
          shop.telemetry
            .range(query, { ...span, from: span.from - off, to: span.to - off })
            .then((all) => shifted(all, off)),
      },
    });
  }
  const shifted = (all, off) =>
    all.map((series) => ({
      ...series,
      samples: series.samples.map((s) => ({ ...s, at: s.at + off })),
    }));

  it.each([-HOUR, HOUR])('by %d ms gives a fix its whole window, and no more', async (off) => {
    const world = await localWorld({ files: fixFiles([{ verb: 'scale', by: 2 }]) });
    world.shop.lockContention('catalog');
    await world.merge('catalog');
    await restart(world, off);
    await world.pass('4m');
    expect(await world.replicas('catalog')).toBe(4);
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(2);
    expect((await world.attempt('catalog')).outcome.result).toBe('no-effect');
  });

  it('or not, again and again, still comes to the end of the window', async () => {
    const world = await localWorld({ files: fixFiles([{ verb: 'scale', by: 2 }]) });
    world.shop.lockContention('catalog');
    await world.merge('catalog');
    for (let restarts = 0; restarts < 6; restarts++) {
      await world.pass('2m');
      await restart(world, 0);
    }
    expect((await world.attempt('catalog')).outcome?.result).toBe('no-effect');
  });

  it('back still hears an alert end, and another fire again', async () => {
    const world = await localWorld();
    const [ending, returning] = ['cart', 'search'].map((deployment) => ({
      alertname: 'Noisy',
      namespace: 'shop',
      deployment,
    }));
    const startsAt = new Date(START).toISOString();
    for (const labels of [ending, returning]) await world.alert(labels);
    await world.pass('20s');
    await world.alert(returning, { status: 'resolved', startsAt });

    await restart(world, -HOUR);
    const now = world.clock.now() - HOUR;
    const alerts = [
      { labels: ending, status: 'resolved', startsAt, endsAt: new Date(now).toISOString() },
      { labels: returning, status: 'firing', startsAt: new Date(now).toISOString() },
    ];
    await world.spool.append(parseNotification('alertmanager', { alerts }, now));
    world.app.alertsArrived();
    await world.pass('10s');
    expect(firing(await world.incident('cart'))).toHaveLength(0);
    expect(firing(await world.incident('search'))).toHaveLength(1);
  });

  it('back does not leave an incident waiting for its diagnosis', async () => {
    const world = await localWorld({ settings: { detection: { groupWait: '1m' } } });
    await world.alert({ alertname: 'Noisy', namespace: 'shop', deployment: 'cart' });
    expect(await world.attempt('cart')).toBeUndefined();
    await restart(world, -HOUR);
    await world.pass('2m');
    expect((await world.incident('cart')).attempts).toHaveLength(1);
  });
});
