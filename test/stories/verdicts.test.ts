import { describe, expect, it } from 'vitest';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { report } from '../../src/commands/report.ts';
import { findPull } from '../../src/commands/show.ts';
import { DAY, HOUR, MINUTE } from '../../src/core/base/time.ts';
import { recurrenceOf } from '../../src/core/predict/track-record.ts';
import { fixFiles, overloaded } from '../support/actions.ts';
import { localWorld } from '../support/world.ts';

const SCALE = [{ verb: 'scale', by: 2 }];
/** As the starter's `scale-up` has it: ready pods, which an overloaded service has already. */
const BY_PODS = { success: { workload: 'healthy', window: '3m' } };

const on = (deployment, alertname = 'Slow') => ({
  ...{ alertname, severity: 'warning', namespace: 'shop', deployment },
});
const breakBy = (world, service, tag, defect = 'errors') =>
  world.shop.release(service, `shop/${service}:${tag}`, { defect });
const closed = (world, service) =>
  world.until(async () => (await world.incident(service))?.resolution);
const setbacks = (world) => world.app.records.latest.list('incidents/setbacks');

async function later(world, duration) {
  await world.stop();
  world.clock.advanceTo(world.clock.now() + duration);
  await world.start();
}

async function running(world, service) {
  await world.merge(service);
  await world.record(service, 'execution');
  return world;
}

async function mayMerge(world, service) {
  const { number } = await world.pull(service);
  return (await findPull(await world.context(), String(number))).decision.governance.state;
}

describe('a second bad release of a critical service', () => {
  async function rolledBack(options) {
    const world = await localWorld(options);
    breakBy(world, 'payments', 2);
    await world.merge('payments');
    await closed(world, 'payments');
    return world;
  }

  it('gets a rollback that can be merged, and takes nothing from the first', async () => {
    const world = await rolledBack();
    await later(world, HOUR);
    breakBy(world, 'payments', 3);
    expect(await mayMerge(world, 'payments')).toBe('success');
    const { body } = await world.pull('payments');
    expect(body).toContain('worked in 1 of its last 1 run');
    expect(body).not.toMatch(/missed|was back/);
    expect(recurrenceOf(await world.incident('payments'))).toBeUndefined();

    await world.merge('payments');
    await closed(world, 'payments');
    const { data } = await report(await world.context(), { last: DAY });
    expect(data.actions).toMatchObject([{ action: 'roll-back', judged: 2, worked: 2 }]);
    expect(await setbacks(world)).toEqual([]);
  });

  it('can be rolled back again if it is the same one, which is a setback', async () => {
    const world = await rolledBack();
    breakBy(world, 'payments', 2);
    expect(await mayMerge(world, 'payments')).toBe('success');
    expect(await setbacks(world)).toHaveLength(1);
  });

  it('is not held back by a dry run and a closed pull request for others', async () => {
    const world = await localWorld({ policy: { live: {} } });
    breakBy(world, 'payments', 1);
    await world.merge('payments');
    expect((await world.record('payments', 'outcome')).result).toBe('dry-run');
    breakBy(world, 'payments', 2);
    const { number } = await world.pull('payments');
    await world.noticed(await world.forge.update(number, { state: 'closed' }));
    world.shop.release('payments', 'shop/payments:1.0.0');
    await closed(world, 'payments');
    breakBy(world, 'payments', 3);
    expect(await mayMerge(world, 'payments')).toBe('success');
  });

  it('is not held back by a revert of the first rollback', async () => {
    const world = await rolledBack();
    await world.revert('payments');
    await world.pass('2m');
    world.shop.release('payments', 'shop/payments:1.0.0');
    await closed(world, 'payments');
    await later(world, 2 * HOUR);
    breakBy(world, 'payments', 3);
    expect(await mayMerge(world, 'payments')).toBe('success');
  });
});

describe('a grant', () => {
  async function scaledByItself() {
    const autoMerge = [{ action: 'scale-up', services: ['catalog'] }];
    const world = await localWorld({ policy: { autoMerge } });
    world.shop.setLoad('catalog', 2.4);
    await closed(world, 'catalog');
    return world;
  }

  it('outlasts the same alert, when that has no cause or another', async () => {
    const world = await scaledByItself();
    await world.alert(on('catalog', 'HighSaturation'));
    await world.record('catalog', 'diagnosis');
    world.shop.hang('catalog');
    await world.pull('catalog');
    expect(await setbacks(world)).toEqual([]);
  });

  it('is suspended by the very diagnosis that finds the cause again', async () => {
    const world = await scaledByItself();
    const first = await world.incident('catalog');
    world.shop.setLoad('catalog', 4.8);
    const { number } = await world.pull('catalog');
    const { decision } = await findPull(await world.context(), String(number));
    expect(decision.proposal.prediction.setbackAt).toBeGreaterThan(first.attempts[0].outcome.at);
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(4);
    expect(recurrenceOf(await world.incident('catalog'))).toBe(first.id);
  });
});

describe('a good fix, while another service starts to alert', () => {
  const edges = { 'catalogs/edges.yaml': 'edges: [{ from: search, to: frontend }]\n' };
  async function rollingBack(files) {
    const world = await localWorld({ files });
    breakBy(world, 'cart', 2);
    return running(world, 'cart');
  }
  const verdictIn = async (world) => (await world.record('cart', 'outcome')).verdict;

  it('is as predicted if it cannot reach that service, and its incident closes', async () => {
    const world = await rollingBack();
    await world.alert(on('search'));
    expect(await verdictIn(world)).toBe('match');
    await closed(world, 'cart');
  });

  it('is as predicted if that service has a change of its own to blame', async () => {
    const world = await rollingBack(edges);
    breakBy(world, 'search', 2);
    expect(await world.record('cart', 'outcome')).toMatchObject({ verdict: 'match' });
    await world.pull('search');
  });

  it('is as predicted if that service calls one that is out of its reach', async () => {
    const world = await rollingBack(edges);
    await world.alert(on('catalog'));
    await world.alert(on('search'));
    expect(await verdictIn(world)).toBe('match');
  });

  it("deviates if only that service's settings show the call", async () => {
    const world = await localWorld();
    const { cluster } = world.shop;
    const { spec } = await cluster.get(shopRef('cart'));
    cluster.put('Service', {
      metadata: { namespace: 'shop', name: 'cart' },
      spec: { selector: spec.selector.matchLabels, ports: [{ port: 80 }] },
    });
    cluster.edit(shopRef('search'), (search) => {
      search.spec.template.spec.containers[0].env = [{ name: 'CART_URL', value: 'http://cart' }];
    });
    await later(world, 2 * HOUR);
    breakBy(world, 'cart', 2);
    await running(world, 'cart');
    await world.alert(on('search'));
    expect(await verdictIn(world)).toBe('deviation');
  });

  it('does not wait for a caller that was released badly at the same time', async () => {
    const world = await localWorld();
    breakBy(world, 'cart', 2);
    breakBy(world, 'frontend', 2);
    await world.merge('cart');
    const outcome = await world.until(async () => (await world.incidents())[0].attempts[0].outcome);
    expect(outcome).toMatchObject({ result: 'fixed', verdict: 'match' });
    await world.pull('frontend');
  });

  it('does not wait for an alert that was firing before the release', async () => {
    const world = await localWorld();
    await world.alert(on('cart'));
    await world.pass('1m');
    breakBy(world, 'cart', 2);
    await world.merge('cart');
    const fixed = async () => (await world.incident('cart')).attempts.at(-1).outcome;
    expect(await world.until(fixed)).toMatchObject({ result: 'fixed', verdict: 'match' });
  });
});

it('does not call a rollback a miss when what its service calls fails meanwhile', async () => {
  const world = await localWorld({ shop: { attenuation: 1 } });
  breakBy(world, 'checkout', 2);
  await running(world, 'checkout');
  const { path } = await world.incident('checkout');
  world.shop.breakOutside('payments');
  const ended = async () => (await world.app.records.latest.incident(path)).attempts[0].outcome;
  expect(await world.until(ended)).toMatchObject({
    result: 'unmeasured',
    reason: expect.stringContaining('HighErrorRate began on payments, which it calls'),
  });
  expect(await setbacks(world)).toEqual([]);
});

describe('a scale-up that is judged by ready pods', () => {
  async function contended(options) {
    const world = await localWorld({ files: fixFiles(SCALE, BY_PODS), ...options });
    world.shop.lockContention('catalog');
    return running(world, 'catalog');
  }

  it('is undone if the alert goes on firing, through a restart', async () => {
    const world = await contended();
    await world.pass('1m');
    await later(world, 0);
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect((await world.attempt('catalog')).outcome).toMatchObject({
      result: 'no-effect',
      reason: expect.stringContaining('HighSaturation on catalog still fired after 3m'),
    });
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('is undone all the same after a release that changes nothing', async () => {
    const world = await contended();
    await world.pass('30s');
    world.shop.release('catalog', 'shop/catalog:2');
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
  });

  it("waits as long as the alert's own rule looks back", async () => {
    const world = await overloaded(SCALE, { action: BY_PODS });
    world.shop.notifications = () => [];
    const generatorURL = `http://prometheus/graph?g0.expr=${encodeURIComponent('avg_over_time(busy[6m]) > 0.9')}`;
    const alert = await world.alert(on('catalog'), { generatorURL });
    expect((await world.pull('catalog')).body).toContain(
      'undone by itself if none of its alerts has cleared 7m after the rollout',
    );
    await running(world, 'catalog');
    await world.pass('6m');
    await world.alert(alert.labels, { ...alert, status: 'resolved' });
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
  });

  it('stays while Alertmanager cannot be asked whether the alert still fires (promise 9)', async () => {
    const environments = { production: { alertmanager: 'http://alertmanager:9093' } };
    const alertmanagerAt = () => ({ read: () => Promise.reject(new Error('It is down.')) });
    const world = await contended({ settings: { environments }, ports: { alertmanagerAt } });
    await world.pass('6m');
    expect(await world.replicas('catalog')).toBe(4);
  });
});

describe("a person's bad release, while a scale-up is watched", () => {
  it.each([
    ['ready pods', BY_PODS],
    ['a query', {}],
  ])('is no miss by %s, undoes nothing, and soon gets a fix of its own', async (_, action) => {
    const world = await running(await overloaded(SCALE, { action }), 'catalog');
    await world.pass('20s');
    const releasedAt = world.clock.now();
    breakBy(world, 'catalog', 2, 'crash');
    const outcome = await world.record('catalog', 'outcome');
    expect(outcome).toMatchObject({
      result: 'unmeasured',
      reason: expect.stringMatching(/^meanwhile, Deployment shop\/catalog was edited.*, and then /),
    });
    expect(outcome.verdict).toBeUndefined();
    expect((await world.pull('catalog')).title).toContain('roll-back');
    expect(world.clock.now() - releasedAt).toBeLessThan(3 * MINUTE);
    expect([await world.replicas('catalog'), await setbacks(world)]).toEqual([4, []]);
  });

  it('takes nothing from a fix that ends its own symptom', async () => {
    const world = await running(await overloaded(SCALE), 'catalog');
    breakBy(world, 'catalog', 2);
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'fixed',
      verdict: 'match',
    });
  });
});
