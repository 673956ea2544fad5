import { describe, expect, it } from 'vitest';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { shopRef } from '../../../src/adapters/simulated/shop.ts';
import { MINUTE, SECOND, toInstant, toTime } from '../../../src/core/base/time.ts';
import { clusterContract } from '../../contracts/cluster.ts';
import { telemetryContract } from '../../contracts/telemetry.ts';
import { TestCluster } from '../../support/cluster.ts';
import { TestShop } from '../../support/shop.ts';

const START = toTime('2026-03-02T09:00:00Z');

clusterContract(() => {
  const clock = new SimulatedClock(START);
  const cluster = new TestCluster(clock);
  cluster.breakImage('app:missing', 'bad-image');
  return {
    cluster,
    missingImage: 'app:missing',
    create(name) {
      cluster.deploy({ namespace: 'contract', name, image: 'app:1', replicas: 1 });
      return { kind: 'Deployment', namespace: 'contract', name };
    },
    remove: (ref) => cluster.remove(ref),
    eventually(check) {
      clock.advanceTo(clock.now() + MINUTE);
      return check();
    },
  };
});

telemetryContract(() => ({
  telemetry: new TestShop(new SimulatedClock(START)).telemetry,
  now: START,
  steady: { query: 'shop_saturation{service="cart"}', labels: { service: 'cart' }, value: 0.4 },
  absent: 'shop_saturation{service="constructor"}',
}));

function openShop(options = {}) {
  const clock = new SimulatedClock(START);
  const shop = new TestShop(clock, options);
  const { cluster } = shop;
  const pass = (duration) => clock.advanceTo(clock.now() + duration);
  return {
    shop,
    cluster,
    pass,
    async values(metric, service, from = clock.now()) {
      const span = { from, to: clock.now(), step: MINUTE };
      const series = await shop.telemetry.range(`shop_${metric}{service="${service}"}`, span);
      return series.flatMap(({ samples }) => samples.map(({ value }) => value));
    },
    /** Lets a minute pass, and tells what changed. */
    news() {
      pass(MINUTE);
      const alerts = shop.notifications().flatMap((body) => body.alerts);
      return alerts.map(({ status, labels }) => {
        return `${status} ${labels.alertname} ${labels.deployment ?? labels.pod.split('-')[0]}`;
      });
    },
    scale: (service, count) =>
      cluster.edit(shopRef(service), ({ spec }) => (spec.replicas = count)),
    restart: (service) =>
      cluster.edit(shopRef(service), ({ spec }) => {
        spec.template.metadata.annotations = { restartedAt: toInstant(clock.now()) };
      }),
  };
}

describe('the simulated clock', () => {
  it('fires timers by time and then by insertion, each at its own time', () => {
    const clock = new SimulatedClock(0);
    const fired = [];
    const note = (name) => () => fired.push(`${name}@${clock.now()}`);
    clock.at(20, note('second'));
    clock.at(20, note('third'));
    clock.at(10, () => clock.at(15, note('first')));
    clock.at(31, note('late'));
    clock.at(5, note('cancelled'))();

    clock.advanceTo(30);

    expect(fired).toEqual(['first@15', 'second@20', 'third@20']);
    expect([clock.now(), clock.nextWake()]).toEqual([30, 31]);
  });

  it('holds an overdue timer until it is advanced, and never goes back', () => {
    const clock = new SimulatedClock(100);
    const fired = [];
    clock.at(50, () => fired.push(clock.now()));
    expect(fired).toEqual([]);
    clock.advanceTo(clock.nextWake());
    expect([fired, clock.nextWake()]).toEqual([[100], undefined]);
    expect(() => clock.advanceTo(99)).toThrow(/backwards/);
  });
});

describe('the simulated cluster', () => {
  it('holds the same objects however often it was read', async () => {
    async function run(reads) {
      const { shop, cluster, pass } = openShop();
      shop.release('cart', 'shop/cart:2', { defect: 'crash' });
      shop.release('search', 'shop/search:2');
      for (let read = 0; read < reads; read++) {
        pass((10 * MINUTE) / reads);
        await cluster.list('Pod', 'shop');
      }
      const kinds = ['Deployment', 'ReplicaSet', 'Pod', 'Event'];
      return Promise.all(kinds.map((kind) => cluster.list(kind, 'shop')));
    }
    expect(await run(200)).toEqual(await run(1));
  });

  it('keeps every replica ready throughout a rolling update', async () => {
    const { shop, cluster, pass } = openShop();
    shop.release('cart', 'shop/cart:2');
    const seen = [];
    for (let step = 0; step < 3; step++) {
      const { status } = await cluster.get(shopRef('cart'));
      seen.push(`${status.readyReplicas} ready, ${status.updatedReplicas}/${status.replicas} new`);
      pass(10 * SECOND);
    }
    expect(seen).toEqual(['2 ready, 1/3 new', '2 ready, 2/3 new', '2 ready, 2/2 new']);
  });

  it('logs applied patches, but not dry runs, conflicts or edits', async () => {
    const { cluster, scale } = openShop();
    scale('search', 3);
    const target = shopRef('cart');
    const { uid, resourceVersion } = (await cluster.get(target)).metadata;
    const operations = [{ op: 'replace', path: '/spec/replicas', value: 4 }];
    const patch = { target, expect: { uid, resourceVersion }, operations, dryRun: false };
    for (const dryRun of [true, false, false]) await cluster.patch({ ...patch, dryRun });
    expect(cluster.writes).toEqual([patch]);
  });

  it('replaces a removed pod, and removes what a removed Deployment owned', async () => {
    const { cluster } = openShop();
    const cart = (kind) => cluster.list(kind, 'shop', { app: 'cart' });
    const [{ metadata }] = await cart('Pod');
    cluster.remove({ kind: 'Pod', namespace: 'shop', name: metadata.name });
    const names = (await cart('Pod')).map((pod) => pod.metadata.name);
    expect(names).toHaveLength(2);
    expect(names).not.toContain(metadata.name);

    cluster.remove(shopRef('cart'));
    expect([await cart('ReplicaSet'), await cart('Pod')]).toEqual([[], []]);
  });

  it('stores other kinds as they are', async () => {
    const { cluster } = openShop();
    const autoscaler = {
      metadata: { name: 'cart', namespace: 'shop' },
      spec: { scaleTargetRef: { kind: 'Deployment', name: 'cart' }, maxReplicas: 5 },
    };
    cluster.put('HorizontalPodAutoscaler', autoscaler);
    expect(await cluster.list('HorizontalPodAutoscaler', 'shop')).toMatchObject([autoscaler]);
  });
});

describe('the simulated shop', () => {
  it('is quiet when left alone, and through a good release', () => {
    const { shop, news } = openShop();
    expect(news()).toEqual([]);
    shop.release('cart', 'shop/cart:2');
    expect([...shop.notifications(), ...news()]).toEqual([]);
  });

  it('heals a bad release by a rollback alone, and remembers the past', async () => {
    const { shop, news, scale, restart, values } = openShop();
    shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    expect(news()).toEqual(['firing HighErrorRate cart']);
    scale('cart', 4);
    restart('cart');
    expect(news()).toEqual([]);
    shop.release('cart', 'shop/cart:1.0.0');
    expect(news()).toEqual(['resolved HighErrorRate cart']);
    expect(await values('error_ratio', 'cart', START)).toEqual([0.001, 0.42, 0.42, 0.001]);
  });

  it.each([
    ['crash', 'KubePodCrashLooping'],
    ['bad-image', 'KubePodNotReady'],
  ])('stalls a release with the defect %s, and fires %s', (defect, alert) => {
    const { shop, news } = openShop();
    shop.release('cart', 'shop/cart:2', { defect });
    expect(news()).toEqual([`firing ${alert} cart`]);
    shop.release('cart', 'shop/cart:1.0.0');
    expect(news()).toEqual([`resolved ${alert} cart`]);
  });

  it('does not let a released image gain a defect', () => {
    const { shop } = openShop();
    expect(() => shop.release('cart', 'shop/cart:1.0.0', { defect: 'errors' })).toThrow(/new tag/);
  });

  it('relieves an overload by replicas, not by a restart', async () => {
    const { shop, news, scale, restart, values } = openShop();
    shop.setLoad('search', 3);
    expect(news()).toEqual(['firing HighSaturation search']);
    restart('search');
    expect(news()).toEqual([]);
    scale('search', 4);
    expect(news()).toEqual(['resolved HighSaturation search']);
    expect(await values('saturation', 'search')).toEqual([0.75]);
  });

  it.each([
    ['breakOutside', 'HighErrorRate'],
    ['lockContention', 'HighSaturation'],
  ])('lets nothing in the cluster heal %s', (lever, alert) => {
    const { shop, news, scale, restart } = openShop();
    shop[lever]('payments');
    expect(news()).toEqual([`firing ${alert} payments`]);
    scale('payments', 6);
    restart('payments');
    expect(news()).toEqual([]);
    shop.mend('payments');
    expect(news()).toEqual([`resolved ${alert} payments`]);
  });

  it('leaves hung pods unready until they are replaced', () => {
    const { shop, news, restart } = openShop();
    const alerts = ['HighErrorRate cart', 'KubePodNotReady cart', 'KubePodNotReady cart'];
    shop.hang('cart');
    expect(news()).toEqual(alerts.map((alert) => `firing ${alert}`));
    expect(news()).toEqual([]);
    restart('cart');
    expect(news()).toEqual(alerts.map((alert) => `resolved ${alert}`));
  });

  it('passes errors on to callers, weaker at each hop, and to nobody else', async () => {
    const { shop, values } = openShop({ attenuation: 0.5 });
    shop.breakOutside('payments');
    const services = ['payments', 'checkout', 'frontend', 'cart'];
    const ratios = await Promise.all(services.map((service) => values('error_ratio', service)));
    expect(ratios.flat()).toEqual([0.3, 0.15, 0.075, 0.001]);
  });

  it('leaves a gap where there was no data, and fails while telemetry is down', async () => {
    const { shop, pass, values } = openShop();
    shop.noData();
    pass(2 * MINUTE);
    shop.noData(false);
    expect(await values('saturation', 'cart', START - MINUTE)).toEqual([0.4, 0.4]);
    shop.telemetryDown();
    await expect(values('saturation', 'cart')).rejects.toThrow(/down/);
  });

  it('words an alert and its end as Alertmanager does', () => {
    const { shop, pass } = openShop();
    shop.breakOutside('cart');
    const [firing] = shop.notifications();
    pass(MINUTE);
    shop.mend('cart');
    const [resolved] = shop.notifications();

    expect(firing).toMatchObject({ version: '4', status: 'firing' });
    expect(firing.alerts).toMatchObject([
      {
        labels: { namespace: 'shop', deployment: 'cart', service: 'shop-exporter' },
        annotations: { summary: '30% of requests to cart are failing.' },
        startsAt: toInstant(START),
        endsAt: '0001-01-01T00:00:00Z',
        fingerprint: expect.stringMatching(/^[0-9a-f]{16}$/),
      },
    ]);
    expect(resolved.status).toBe('resolved');
    expect(resolved.alerts).toEqual([
      { ...firing.alerts[0], status: 'resolved', endsAt: toInstant(START + MINUTE) },
    ]);
  });
});
