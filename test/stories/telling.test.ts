import { describe, expect, it } from 'vitest';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { report } from '../../src/commands/report.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { show } from '../../src/commands/show.ts';
import { status } from '../../src/commands/status.ts';
import { DAY } from '../../src/core/base/time.ts';
import { overload } from '../support/cases.ts';
import { localWorld, START } from '../support/world.ts';

const summaryOf = async (world, service) => (await world.pull(service)).body.split('<details>')[0];
const statusOf = async (world, options) => status({ ...(await world.context()), ...options });
const reportOf = async (world, options) => report(await world.context(), { last: DAY, ...options });

describe('the pull request', () => {
  it("gives the action's description, and no healthy pod as the reason for an overload", async () => {
    const world = await localWorld();
    overload(world);
    const summary = await summaryOf(world, 'catalog');
    const { actions } = (await world.app.records.latest.rules()).config;
    expect(summary).toContain(actions.find(({ name }) => name === 'scale-up').description);
    expect(summary).toMatch(/^Why: saturation/m);
  });

  it('shows each field that a rollback takes back, who changed it, and that Helm manages it', async () => {
    const world = await localWorld({ settings: { detection: { groupWait: '2m' } } });
    const { cluster } = world.shop;
    cluster.edit(shopRef('cart'), ({ metadata }) => {
      metadata.annotations['meta.helm.sh/release-name'] = 'shop';
    });
    await world.pass('2h');
    world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
    await world.until(() => world.incident('cart'));
    const setWorkers = ({ spec }) => {
      spec.template.spec.containers[0].env = [{ name: 'WORKERS', value: '8' }];
    };
    cluster.edit(shopRef('cart'), setWorkers, 'helm');

    const summary = await summaryOf(world, 'cart');
    expect(summary).toMatch(/^\+ revision 1 .*\n- containers\[cart\]\.env\[WORKERS\]: 8$/m);
    expect(summary).toMatch(/also takes back 1 change, made by helm at/);
    expect(summary).toMatch(/The trouble outlasted a later change at .*WORKERS.* was set to 8/);
    expect(summary).toContain('Helm release `shop` manages cart');
  });

  it('says that a worse alert has joined, and reminds people at once', async () => {
    const routes = [{ name: 'on-call', type: 'webhook' }];
    const world = await localWorld({ settings: { notifications: { routes } } });
    overload(world);
    await world.pull('catalog');
    await world.pass('1m');
    const labels = { namespace: 'shop', deployment: 'catalog', severity: 'critical' };
    await world.alert({ alertname: 'OrdersFailing', ...labels });
    await world.pass('5s');
    expect(await summaryOf(world, 'catalog')).toContain('OrdersFailing on catalog (critical)');
    expect(world.notices).toMatchObject([
      { kind: 'proposed', severity: 'warning' },
      { kind: 'reminder', severity: 'critical' },
    ]);
  });

  it('warns of a reference that another change has broken, and that it does not mend', async () => {
    const world = await localWorld({ settings: { detection: { groupWait: '2m' } } });
    const { cluster } = world.shop;
    const service = { kind: 'Service', namespace: 'shop', name: 'cart' };
    cluster.put('Service', {
      metadata: service,
      spec: { selector: { app: 'cart' }, ports: [{ port: 80 }] },
    });
    await world.pass('2h');
    world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
    await world.until(() => world.incident('cart'));
    await world.pass('1m');
    cluster.edit(service, ({ spec }) => (spec.ports[0].targetPort = 'web'));
    await world.record('cart', 'diagnosis');
    await world.noticed(
      await sendCommand(await world.context(), undefined, 'propose', 'cart', ['roll-back']),
    );
    expect(await summaryOf(world, 'cart')).toMatch(/It may not be enough:.*Service cart.*web/);
  });

  it('counts the pods that still serve, and charts no measure that is well', async () => {
    const world = await localWorld();
    world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'bad-image' });
    const summary = await summaryOf(world, 'cart');
    expect(summary).not.toMatch(/[▁-█]|(?:was|now) 0%/);
    expect(summary).toMatch(/Since .*\nThe alert said: .*(?:not been ready|image)/);
  });
});

it('status says that policy refuses a pull request, and not that it waits for review', async () => {
  const day = (offset) => `${new Date(START + offset).toISOString().slice(0, 10)} 00:00`;
  const freezes = [{ name: 'sale', from: day(-DAY), to: day(DAY), timeZone: 'UTC' }];
  const world = await localWorld({ policy: { freezes } });
  overload(world);
  await world.pull('catalog');
  const { text, data } = await statusOf(world);
  expect(text).toContain('scale-up cannot be merged as it is. The freeze "sale" is in force.');
  expect(text).not.toContain('waiting for review');
  expect(data.incidents[0].refusal).toContain('sale');
});

it('a decline shows what was looked at and what to try, and the report counts it', async () => {
  const world = await localWorld();
  world.shop.breakOutside('payments');
  const { declined } = await world.record('payments', 'diagnosis');
  const { text } = await show(await world.context(), 'payments');
  expect(text).toMatch(/Looked at\n- payments: 2 of 2 pods ready; no change that reaches it/);
  expect(text).toMatch(
    /What to try next[^]*pullcord changes payments[^]*ACTION, with one of roll-/,
  );
  expect((await reportOf(world)).data.gaps).toContainEqual({
    service: 'payments',
    why: declined.reason,
  });
});

it('a postmortem tells of the worst alert and of each cause, whatever fired last', async () => {
  const world = await localWorld({ settings: { detection: { settle: '1h' } } });
  for (const [number, version] of ['1.1.0', '1.2.0'].entries()) {
    world.shop.release('cart', `shop/cart:${version}`, { defect: 'errors' });
    await world.merge('cart');
    await world.record('cart', 'outcome', number + 1);
  }
  await world.alert({
    alertname: 'CacheCold',
    severity: 'warning',
    namespace: 'shop',
    deployment: 'cart',
  });
  await world.pass('2m');
  await world.noticed(await sendCommand(await world.context(), undefined, 'resolve', 'cart', []));
  await world.until(async () => (await world.incident('cart')).resolution);

  const { path } = await world.incident('cart');
  const [summary] = (await world.app.records.latest.read(`${path}/postmortem.md`)).split('## ');
  expect(summary).toMatch(
    /^# HighErrorRate on cart[^]*to shop.cart:1.1.0[^]*to shop.cart:1.2.0[^]*Cause: bad-deploy/,
  );
});

it('closed incidents can be listed, and a report can be narrowed to a service', async () => {
  const world = await localWorld();
  for (const service of ['catalog', 'search']) {
    world.shop.setLoad(service, 2.4);
    await world.merge(service);
    await world.until(async () => (await world.incident(service)).resolution);
  }
  const listed = async (options) =>
    (await statusOf(world, options)).data.incidents.map(({ service }) => service);
  expect(await listed()).toEqual([]);
  expect(await listed({ all: true })).toEqual(['search', 'catalog']);
  expect(await listed({ all: true, service: 'catalog' })).toEqual(['catalog']);
  const { text } = await statusOf(world, { all: true, limit: 1 });
  expect(text).toMatch(
    /Closed incidents\n\n- search-.*\n.*Fixed: .*Closed 2026.*\n\nThere are older/,
  );

  const narrowed = await reportOf(world, { service: 'search' });
  expect([narrowed.text, narrowed.warning]).toEqual([
    expect.stringMatching(/^1 incident on search /),
    undefined,
  ]);
  expect((await reportOf(world, { service: 'serach' })).warning).toContain('Did you mean "search"');
});
