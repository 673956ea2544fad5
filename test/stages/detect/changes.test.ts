import { describe, expect, it } from 'vitest';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { shopRef } from '../../../src/adapters/simulated/shop.ts';
import { MINUTE, SECOND, toInstant } from '../../../src/core/base/time.ts';
import { wasUsual } from '../../../src/core/evidence/log-patterns.ts';
import { toolsOver } from '../../../src/core/evidence/observe.ts';
import { wasWell } from '../../../src/core/evidence/tools/baselines.ts';
import { isReady } from '../../../src/core/kinds/definitions/pod.ts';
import { baselinesIn } from '../../../src/runtime/baselines.ts';
import { configMap, service } from '../../support/kubernetes-objects.ts';
import { localWorld, START } from '../../support/world.ts';

const PASSWORD = 'hunter2-hunter2';
const NOISE = `ERROR could not draw a tile, with password=${PASSWORD}`;
const BUG = 'ERROR order failed: total is not a number';

/** The detect stage, with no alerts. Each ready pod prints `says({ app, image, at })` every two seconds. */
async function shopThatSays(says = () => [], { changes, kubernetes, ...options } = {}) {
  const sources = { changes: { judgeFor: '2m', ...changes }, kubernetes };
  const world = await localWorld({
    settings: { sources },
    ports: { only: ['detect'] },
    ...options,
  });
  const { shop, clock } = world;
  const { cluster } = shop;
  shop.notifications = () => [];
  cluster.logs = async ({ pod: ref, sinceTime = 0 }) => {
    const pod = await cluster.get(ref);
    if (!pod || !isReady(pod)) return undefined;
    const readyAt = Date.parse(pod.status.conditions[0].lastTransitionTime);
    const [{ name: app, image }] = pod.spec.containers;
    const from = Math.ceil(Math.max(readyAt, sinceTime, START - 2 * MINUTE) / 2000) * 2000;
    let text = '';
    for (let at = from; at <= clock.now(); at += 2 * SECOND)
      for (const line of ['INFO served', ...says({ app, image, at })])
        text += `${toInstant(at)} ${line}\n`;
    return text;
  };
  // Its first baselines were of pods that print nothing.
  await world.stop();
  world.state = stateInMemory();
  await world.start();
  const signals = async () => (await world.incidents()).flatMap((incident) => incident.signals);
  async function call(tool, name, since = clock.now()) {
    const readers = {
      cluster,
      baselines: baselinesIn(world.state),
      config: { redact: [], serviceName: () => name },
    };
    return (await toolsOver(readers, clock, since).call(tool, shopRef(name))).result.data;
  }
  const raised = async () =>
    (await signals()).map(
      ({ name, service, endedAt }) => `${service.name} ${name}${endedAt ? ' ended' : ''}`,
    );
  return Object.assign(world, { cluster, signals, raised, call });
}

describe('a change', () => {
  it('that is harmless leaves no record, whatever was logged before and during it', async () => {
    const world = await shopThatSays(({ app, image, at }) => [
      ...(app === 'cart' ? [NOISE] : []),
      ...(app === 'search' && at > START - 20 * SECOND ? [BUG] : []),
      ...(app === 'checkout' && at > START && at < START + 20 * SECOND
        ? ['ERROR call to cart: connection refused']
        : []),
      ...(image.endsWith('1.1.0') ? ['WARN cannot use the old format for much longer'] : []),
      ...(app === 'cart' && at === START + 40 * SECOND ? Array(15).fill(BUG) : []),
    ]);
    world.shop.release('cart', 'shop/cart:1.1.0');
    world.shop.release('search', 'shop/search:1.1.0');
    world.cluster.edit(shopRef('payments'), ({ spec }) => (spec.replicas = 1));
    await world.pass('90s');
    expect((await world.app.status()).sources).toContainEqual(
      expect.objectContaining({ name: 'changes', cursor: '5 services being judged' }),
    );
    expect(await world.log()).toHaveLength(1);

    const { patterns } = await world.call('logs', 'cart', START + MINUTE);
    const noise = patterns.find(({ sample }) => sample.includes('tile'));
    expect(noise).toMatchObject({ age: 'old', loggedSince: toInstant(START - 2 * MINUTE) });
    expect(JSON.stringify(await baselinesIn(world.state).of(shopRef('cart')))).toMatch(/tile/);
    expect(JSON.stringify(await baselinesIn(world.state).of(shopRef('cart')))).not.toContain(
      PASSWORD,
    );
  });

  it('whose pods cannot start behind old ones is raised in well under a minute, and ends on a new disk', async () => {
    const world = await shopThatSays();
    world.shop.release('search', 'shop/search:2', { defect: 'bad-image' });
    await world.pass('35s');
    expect(await world.signals()).toMatchObject([
      { source: 'changes', name: 'PodsFailing', facts: { problem: 'image-pull-failing' } },
    ]);
    await world.stop();
    await world.start({ state: stateInMemory() });
    await world.pass('30s');
    expect(await world.raised()).toEqual(['search PodsFailing']);
    world.shop.release('search', 'shop/search:1.0.0');
    await world.pass('30s');
    expect(await world.raised()).toEqual(['search PodsFailing ended']);
  });

  it('and a hotfix with the same error are told apart, after a restart too', async () => {
    const world = await shopThatSays(({ app, image }) =>
      app === 'search' ? [NOISE, ...(image.includes(':1.5') ? [BUG] : [])] : [],
    );
    world.shop.release('search', 'shop/search:1.5.0');
    await world.pass('50s');
    expect(await world.signals()).toMatchObject([
      { name: 'NewErrors', summary: expect.stringContaining('total is not a number') },
    ]);
    const hotfixAt = world.clock.now();
    world.shop.release('search', 'shop/search:1.5.1');
    await world.pass('30s');
    await world.stop();
    await world.start();
    expect(await world.raised()).toEqual(['search NewErrors']);

    const [bug] = (await world.call('logs', 'search', START + 30 * SECOND)).patterns;
    expect(bug).toMatchObject({ sample: BUG, age: 'new' });
    expect(Date.parse(bug.loggedSince)).toBeLessThan(hotfixAt);
    const before = bug.before.map((each) => ({ ...each, at: Date.parse(each.at) }));
    expect([START, hotfixAt].map((at) => wasUsual({ before }, at))).toEqual([false, true]);
    const states = await world.call('baselines', 'search');
    expect(
      wasWell(
        states.map((each) => ({ ...each, at: Date.parse(each.at) })),
        START,
      ),
    ).toBe(true);

    world.shop.release('search', 'shop/search:1.0.0');
    await world.pass('45s');
    expect(await world.raised()).toEqual(['search NewErrors ended']);
  });

  it('that does other harm than the last is a new symptom, which lasts while either does', async () => {
    const OTHER = 'ERROR could not reach the index: no such table';
    const world = await shopThatSays(({ app, image }) => [
      ...(app === 'search' && image.includes(':2') ? [BUG] : []),
      ...(image === 'shop/search:2.1' ? [OTHER] : []),
    ]);
    world.shop.release('search', 'shop/search:2.0');
    await world.pass('70s');
    const changedAt = world.clock.now();
    world.shop.release('search', 'shop/search:2.1');
    await world.pass('50s');
    const [signal] = await world.signals();
    expect(signal.summary).toContain('no such table');
    expect(signal.startedAt).toBeGreaterThanOrEqual(changedAt);
    expect(Date.parse(signal.facts.changedAt)).toBeGreaterThanOrEqual(changedAt);

    world.shop.release('search', 'shop/search:2.0');
    await world.pass('80s');
    expect(await world.raised()).toEqual(['search NewErrors']);
    expect((await world.incident('search')).events).toHaveLength(1);
  });

  it("that leaves a Service with no pods joins its callers' errors and alerts in one incident", async () => {
    let brokenAt = Infinity;
    const world = await shopThatSays(({ app, at }) =>
      app === 'checkout' && at > brokenAt ? ['ERROR call to payments: connection refused'] : [],
    );
    const select = (app) =>
      world.cluster.put('Service', service('payments', { spec: { selector: { app } } }));
    select('payments');
    await world.pass('5s');
    select('nobody');
    brokenAt = world.clock.now();
    await world.pass('35s');
    await world.alert({
      alertname: 'Slow',
      severity: 'warning',
      namespace: 'shop',
      deployment: 'frontend',
    });
    expect(await world.incidents()).toHaveLength(1);
    expect((await world.raised()).sort()).toEqual([
      'checkout NewErrors',
      'frontend Slow',
      'payments NoEndpoints',
    ]);
  });

  it('that is read at start is judged again when a pod starts, long after', async () => {
    const world = await shopThatSays(undefined, { changes: { judgeFor: '1m' } });
    const { cluster } = world;
    cluster.crashOn('fifty');
    cluster.put('ConfigMap', configMap('limits', { SIZE: '50' }));
    cluster.deploy({
      namespace: 'shop',
      name: 'batch',
      image: 'batch:1',
      replicas: 1,
      reads: { atStart: 'limits' },
    });
    await world.pass('20s');
    cluster.put('ConfigMap', configMap('limits', { SIZE: 'fifty' }));
    await world.pass('4m');
    expect(await world.raised()).toEqual([]);
    const [{ metadata }] = await cluster.list('Pod', 'shop', { app: 'batch' });
    cluster.remove({ kind: 'Pod', namespace: 'shop', name: metadata.name });
    await world.pass('80s');
    expect(await world.raised()).toEqual(['batch PodsFailing']);
  });

  it('that installs a workload with its Service is not judged', async () => {
    const world = await shopThatSays();
    world.cluster.crashOn('fifty');
    world.cluster.put('ConfigMap', configMap('limits', { SIZE: 'fifty' }));
    const reads = { atStart: 'limits' };
    world.cluster.deploy({
      namespace: 'shop',
      name: 'batch',
      image: 'batch:1',
      replicas: 1,
      reads,
    });
    await world.noticed();
    world.cluster.put('Service', service('batch', { spec: { selector: { app: 'batch' } } }));
    await world.pass('80s');
    expect(await world.raised()).toEqual([]);
  });

  it('is not fixed by a rollback after which its errors only pause', async () => {
    let quietUntil = Infinity;
    const isBroken = (image, at) => image.includes(':1.5') || at > quietUntil;
    const world = await shopThatSays(
      ({ app, image, at }) => (app === 'search' && isBroken(image, at) ? [BUG] : []),
      { ports: {} },
    );
    world.shop.release('search', 'shop/search:1.5.0');
    await world.merge('search');
    await world.until(async () => (await world.raised()).includes('search NewErrors ended'));
    quietUntil = world.clock.now();
    await world.pass('40s');
    expect(await world.raised()).toEqual(['search NewErrors']);
    await world.pass('40s');
    expect((await world.attempt('search')).outcome).toBeUndefined();
  });

  it.each(['changes', 'kubernetes'])(
    'raises nothing with sources.%s off, and still gets its baseline',
    async (source) => {
      const world = await shopThatSays(undefined, { [source]: { enabled: false } });
      world.shop.release('search', 'shop/search:2', { defect: 'bad-image' });
      await world.pass('40s');
      expect(await world.raised()).toEqual([]);
      expect(await world.call('baselines', 'search')).toMatchObject([{ pods: { ready: 2 } }]);
    },
  );

  it('costs the API server no more in a flood', async () => {
    const world = await shopThatSays();
    const { cluster } = world;
    let reads = 0;
    const get = cluster.get.bind(cluster);
    cluster.get = (ref) => ((reads += Number(ref.kind === 'Deployment')), get(ref));
    const template = { metadata: { labels: {} }, spec: { containers: [] } };
    for (let second = 0; second < 6; second++) {
      for (let n = 0; n < 50; n++) {
        const metadata = { namespace: 'shop', name: `w${second}-${n}` };
        for (const replicas of [1, 0])
          cluster.put('Deployment', { metadata, spec: { replicas, selector: {}, template } });
      }
      await world.pass('1s');
    }
    // The bursts of baselines and of looks, and six seconds of each.
    expect(reads).toBeLessThanOrEqual(60 + 30 + 6 + 18);
    const { counts } = (await world.app.status()).sources.find(({ name }) => name === 'changes');
    expect(counts['changes skipped']).toBeGreaterThan(0);
  });
});
