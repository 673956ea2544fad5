import { describe, expect, it } from 'vitest';
import { shopRef } from '../../../src/adapters/simulated/shop.ts';
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { localWorld, START } from '../../support/world.ts';

const alertOn = (world, deployment) =>
  world.alert({ alertname: 'SlowPages', severity: 'critical', namespace: 'shop', deployment });

/** A look reads the log of the service that alerted, from well before the alert. */
function countLooks({ clock, shop: { cluster } }) {
  const [logs, looks] = [cluster.logs.bind(cluster), new Set()];
  cluster.logs = (request) => {
    if (request.sinceTime < START - 45 * MINUTE)
      looks.add(`${request.pod.name.split('-')[0]} ${clock.now()}`);
    return logs(request);
  };
  return looks;
}

describe('a declined incident', () => {
  it('gets its fix within seconds of the evidence appearing', async () => {
    const world = await localWorld();
    await alertOn(world, 'search');
    const first = await world.record('search', 'diagnosis');
    expect(first.declined.code).toBe('weak-evidence');
    world.shop.hang('search');
    const second = await world.record('search', 'diagnosis', 2);
    expect(second.choice.action).toBe('restart');
    expect(second.at - first.at).toBeLessThanOrEqual(16 * SECOND);
  });

  it('is looked at less and less often, and costs no commit while nothing is new', async () => {
    const world = await localWorld();
    await alertOn(world, 'search');
    await world.record('search', 'diagnosis');
    const [looks, commits] = [countLooks(world), (await world.log()).length];
    await world.pass('1m');
    expect(looks.size).toBeGreaterThanOrEqual(6);
    await world.pass('59m');
    expect(looks.size).toBeLessThan(20);
    expect(await world.log()).toHaveLength(commits);
  });

  it('is not declined again in the same words when another alert joins', async () => {
    const world = await localWorld();
    await alertOn(world, 'search');
    await world.record('search', 'diagnosis');
    await world.alert({ alertname: 'SlowImages', namespace: 'shop', deployment: 'search' });
    await world.pass('30s');
    const { signals, attempts } = await world.incident('search');
    expect([signals.length, attempts.length]).toEqual([2, 1]);
  });

  it('is looked at when something changes, however long it has waited', async () => {
    const world = await localWorld();
    await alertOn(world, 'search');
    await world.pass('55m');
    world.shop.hang('search');
    await world.pass('12s');
    const changedAt = world.clock.now();
    world.shop.cluster.edit(shopRef('cart'), ({ spec }) => (spec.replicas = 3));
    const { at, hypotheses } = await world.record('search', 'diagnosis', 2);
    expect(hypotheses[0].failureClass).toBe('stuck-process');
    expect(at).toBeGreaterThanOrEqual(changedAt);
    expect(at - changedAt).toBeLessThanOrEqual(5 * SECOND);
  });

  it('shares its looks with the others of a storm', async () => {
    const world = await localWorld();
    const names = Array.from({ length: 12 }, (_, n) => `extra${n}`);
    for (const name of names)
      world.shop.cluster.deploy({ namespace: 'shop', name, image: name, replicas: 1, since: 0 });
    for (const name of names) await alertOn(world, name);
    await world.pass('12s');
    const looks = countLooks(world);
    await world.pass('1m');
    expect(looks.size).toBeLessThanOrEqual(36);
    expect(new Set([...looks].map((look) => look.split(' ')[0])).size).toBe(names.length);
  });
});

describe('a proposal', () => {
  it('is replaced once, within seconds of a change that makes it stale', async () => {
    const world = await localWorld();
    world.shop.release('search', 'shop/search:2', { defect: 'errors' });
    await world.pull('search');
    const changedAt = world.clock.now();
    world.shop.release('search', 'shop/search:3', { defect: 'errors' });
    const outcome = await world.record('search', 'outcome');
    expect(outcome.result).toBe('stale');
    expect(outcome.at - changedAt).toBeLessThanOrEqual(5 * SECOND);

    await world.pass('90s');
    const { attempts } = await world.incident('search');
    expect(attempts.map(({ outcome }) => outcome?.result)).toEqual(['stale', undefined]);
  });
});

describe('a cascade', () => {
  it.each([
    ['frontend checkout cart', '1s'],
    ['cart checkout frontend', '1s'],
    ['frontend checkout cart', '20s'],
    ['checkout frontend cart', '20s'],
    ['frontend cart checkout', '20s'],
  ])('of %s, %s apart, is one incident with one pull request', async (order, pause) => {
    const world = await localWorld();
    world.shop.hang('cart');
    await world.pass('10s');
    for (const name of order.split(' ')) {
      await alertOn(world, name);
      await world.pass(pause);
    }
    await world.pass('15s');
    const pulls = await world.forge.openPulls();
    expect(pulls.map(({ title }) => title)).toEqual([expect.stringContaining('cart')]);
    expect(await world.incidents()).toHaveLength(1);
  });
});

describe('two incidents with one cause', () => {
  it("get one pull request, and a person's no to it stands for both", async () => {
    const world = await localWorld({ settings: { detection: { cascade: '0s' } } });
    world.shop.hang('cart');
    await world.pass('10s');
    for (const name of ['checkout', 'cart']) await alertOn(world, name);
    await world.pass('15s');
    const pulls = await world.forge.openPulls();
    expect([pulls.length, (await world.incidents()).length]).toEqual([1, 2]);
    await world.noticed(await world.forge.update(pulls[0].number, { state: 'closed' }));
    await world.pass('2m');
    const attempts = (await world.incidents()).flatMap((incident) => incident.attempts);
    const [refused] = attempts.filter(({ outcome }) => outcome?.result === 'rejected');
    const other = (await world.incidents()).find(({ path }) => !refused.path.startsWith(path));
    expect(other.attempts.filter(({ diagnosis }) => diagnosis.choice)).toEqual([]);
  });
});
