import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sendCommand } from '../../../../src/commands/send-command.ts';
import { show } from '../../../../src/commands/show.ts';
import { status } from '../../../../src/commands/status.ts';
import { MINUTE } from '../../../../src/core/base/time.ts';
import { alertSignal } from '../../../../src/core/detect/alerts.ts';
import { inFilingOrder, Router } from '../../../../src/core/detect/routing.ts';
import { callsIn, servicesOf } from '../../../../src/core/incident/cascade.ts';
import { configWith } from '../../../support/config-files.ts';
import { localWorld, START } from '../../../support/world.ts';

const config = configWith();
const WINDOW = 5 * MINUTE;
const ref = (name, namespace = 'shop') => ({
  name,
  workload: { kind: 'Deployment', namespace, name },
});
const graph = (dependencies) =>
  callsIn({
    ...config,
    services: Object.entries(dependencies).map(([name, dependsOn]) => ({
      name,
      dependsOn,
      workload: { name },
    })),
  });

function report(name, minute = 0, namespace = 'shop') {
  const service = ref(name, namespace);
  const labels = { alertname: 'Errors', name, namespace, minute: String(minute) };
  const signal = alertSignal('alertmanager', { labels, startedAt: minute * MINUTE });
  return { signal: { ...signal, service }, service, receivedAt: 0 };
}

function route(calls, reports) {
  const router = new Router('production', [], calls, WINDOW);
  for (const one of reports) router.add(one);
  return router.changed;
}
const groups = (...args) =>
  route(...args).map(({ signals }) =>
    servicesOf(signals)
      .map(({ name }) => name)
      .join(' '),
  );

describe('grouping', () => {
  const shop = graph({ web: ['checkout', 'search'], checkout: ['db'] });
  it('takes a service into a cascade, though a standing info alert has an incident on it', () => {
    const standing = report('checkout', -60);
    standing.signal.severity = 'info';
    expect(groups(shop, [standing, report('db'), report('checkout', 1)])).toEqual([
      'checkout',
      'db checkout',
    ]);
  });

  it.each([
    ['effects after their cause', [['db'], ['checkout', 1], ['web', 2]], ['db checkout web']],
    ['effects before their cause', [['web'], ['checkout', 1], ['db', 2]], ['web checkout db']],
    ['two faults below one caller', [['web'], ['db'], ['search']], ['web db', 'search']],
    ['unrelated trouble', [['db'], ['mail']], ['db', 'mail']],
    [
      'much later trouble',
      [['db'], ['web'], ['checkout', 60], ['web', 90]],
      ['db web', 'checkout', 'web'],
    ],
    ['a copy in another namespace', [['db'], ['web', 0, 'staging']], ['db', 'web']],
  ])('of %s', (_, arrivals, expected) => {
    expect(
      groups(
        shop,
        arrivals.map((args) => report(...args)),
      ),
    ).toEqual(expected);
  });

  const name = fc.constantFrom(...'abcdefgh');
  const graphs = fc.dictionary(name, fc.uniqueArray(name, { maxLength: 3 })).map(graph);

  it('loses no signal, and leaves each incident a service that could explain all of it', () => {
    const arrivals = fc.uniqueArray(fc.tuple(name, fc.nat(12)), {
      selector: String,
      maxLength: 16,
    });
    let cascades = 0;
    fc.assert(
      fc.property(graphs, arrivals, (calls, arrived) => {
        const incidents = route(
          calls,
          arrived.map((args) => report(...args)),
        );
        expect(incidents.flatMap(({ signals }) => signals)).toHaveLength(arrived.length);
        for (const services of incidents.map(({ signals }) => servicesOf(signals))) {
          if (services.length > 1) cascades++;
          const explains = (root) => services.every((one) => one === root || calls(one, root));
          expect(services.some(explains)).toBe(true);
        }
      }),
    );
    expect(cascades).toBeGreaterThan(10);
  });

  it('makes one incident of a service and all its callers, in whatever order one batch has them', () => {
    const all = [...'abcdefgh'];
    fc.assert(
      fc.property(
        graphs,
        name,
        fc.shuffledSubarray(all, { minLength: 8 }),
        (calls, root, order) => {
          const hit = order.filter((one) => one === root || calls(ref(one), ref(root)));
          expect(
            route(
              calls,
              inFilingOrder(
                hit.map((one) => report(one)),
                calls,
              ),
            ),
          ).toHaveLength(1);
        },
      ),
    );
  });
});

const on = (deployment) => ({ alertname: 'Slow', namespace: 'shop', deployment });
const resolve = (world, { labels, startsAt }) =>
  world.alert(labels, { status: 'resolved', startsAt });

describe('a cascade', () => {
  it('is one incident with one fix, at its root, and closes as one', async () => {
    const world = await localWorld({ shop: { attenuation: 0.5 } });
    const early = await world.alert(on('frontend'));
    world.shop.release('payments', 'shop/payments:2', { defect: 'errors' });
    await world.merge('payments');
    await resolve(world, early);
    await world.until(async () => (await world.incident('frontend')).resolution);
    const [incident, ...others] = await world.incidents();
    expect(others).toEqual([]);
    expect(incident.attempts.flatMap(({ outcome }) => outcome?.result ?? [])).toEqual(['fixed']);
    expect((await show(await world.context(), incident.id)).text).toMatch(
      /payments in production[^]*also takes in alerts on: frontend[^]*Slow on frontend fired/,
    );
  });

  it('leaves two faults below one caller, and then the caller’s own, each with a fix', async () => {
    const world = await localWorld({ shop: { attenuation: 0.5 } });
    for (const service of ['cart', 'catalog', 'frontend'])
      world.shop.release(service, `shop/${service}:2`, { defect: 'errors' });
    await world.pull('cart');
    await world.pull('catalog');
    expect(await world.incidents()).toHaveLength(2);
    for (const service of ['cart', 'catalog', 'frontend']) await world.merge(service);
    await world.until(async () => (await world.image('frontend')) === 'shop/frontend:1.0.0');
  });

  it('takes a redelivery after it closed as old, a return as a recurrence, and a request by name', async () => {
    const world = await localWorld();
    const alerts = [await world.alert(on('frontend')), await world.alert(on('cart'))];
    await sendCommand(await world.context(), undefined, 'propose', 'cart', ['restart']);
    await world.noticed();
    await world.pull('cart');
    for (const alert of alerts) await resolve(world, alert);
    const first = await world.until(async () =>
      (await world.incidents()).find((one) => one.resolution),
    );
    await resolve(world, alerts[1]);
    expect(await world.incidents()).toHaveLength(1);

    await resolve(world, await world.alert(on('cart')));
    expect((await status(await world.context())).text).toContain(`It follows ${first.id}`);
    await world.pass('2m');
    await world.stop();
    world.clock.advanceTo(START + 25 * 60 * MINUTE);
    await world.start();
    await world.alert(on('cart'));
    const recurs = (await world.incidents()).map(({ opening }) => opening.recurs);
    expect(recurs).toEqual([undefined, first.path, undefined]);
  });
});

it('finds what jobs, volumes, Rollouts and nodes belong to, with or without their pods', async () => {
  const world = await localWorld();
  const put = (kind, name, owner, spec = {}) => {
    const ownerReferences = owner && [{ kind: owner[0], name: owner[1], controller: true }];
    world.shop.cluster.put(kind, { metadata: { namespace: 'shop', name, ownerReferences }, spec });
  };
  const mounting = (claimName) => ({
    nodeName: 'a',
    volumes: [{ persistentVolumeClaim: { claimName } }],
  });
  put('CronJob', 'cart');
  put('Rollout', 'search');
  put('StatefulSet', 'db', undefined, {
    selector: {},
    template: { spec: { containers: [] } },
    volumeClaimTemplates: [{ metadata: { name: 'data' } }],
  });
  put('Pod', 'queue-0', ['StatefulSet', 'queue'], mounting('shared'));
  put('Pod', 'files-0', ['StatefulSet', 'files'], mounting('shared'));
  put('Pod', 'cache-0', ['StatefulSet', 'cache'], { ...mounting('own'), nodeName: 'b' });
  put('Pod', 'pg-1', ['Cluster', 'pg']);
  const exporter = {
    job: 'kube-state-metrics',
    pod: 'kube-state-metrics-5c6d8f7b9-q2w4z',
    instance: 'x',
  };
  for (const labels of [
    { pod: 'cart-29456789-k4m2p' },
    { job_name: 'cart-29456799', ...exporter },
    { pod: 'search-6b8d5f7c49-k4m2p' },
    { pod: 'pg-1' },
    ...['own', 'shared', 'data-db-3'].map((persistentvolumeclaim) => ({ persistentvolumeclaim })),
    { ...exporter, namespace: 'monitoring', node: 'a' },
    { namespace: 'monitoring', job: 'node-exporter', instance: 'a' },
  ])
    await world.alert({ alertname: 'Trouble', namespace: 'shop', ...labels });

  const found = (await world.incidents()).map(
    ({ opening: { service, about, affects = [] }, signals }) =>
      [service?.name ?? `${about.kind} ${about.name}`, signals.length, ...affects].join(' '),
  );
  expect(found.sort()).toEqual([
    'Cluster pg 1',
    'CronJob cart 2',
    'Node a 2 files queue',
    'PersistentVolumeClaim shared 1 files queue',
    'Rollout search 1',
    'cache 1',
    'db 1',
  ]);
  await world.pass('20s');
  expect((await status(await world.context())).text).toContain('belongs to Rollout shop/search');
});
