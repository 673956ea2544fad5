import { describe, expect, it } from 'vitest';
import { parseNotification } from '../../src/core/detect/notification.ts';
import { localWorld, START } from '../support/world.ts';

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
