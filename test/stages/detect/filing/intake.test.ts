import { describe, expect, it, vi } from 'vitest';
import {
  decodeRecord,
  encodeRecord,
  MAX_RECORD_LENGTH,
} from '../../../../src/core/api/v1/codec.ts';
import { IncidentEvent } from '../../../../src/core/api/v1/incident.ts';
import { Refusal } from '../../../../src/core/base/errors.ts';
import { parseNotification } from '../../../../src/core/detect/notification.ts';
import { settle } from '../../../../src/entry/demo/world.ts';
import { filesIn } from '../../../../src/store/git/tree.ts';
import { localWorld, START } from '../../../support/world.ts';

/** Under kube-prometheus, `job` and `service` name the exporter. */
const EXPORTER = { job: 'kube-state-metrics', service: 'kube-state-metrics' };
const crashing = (pod) => ({
  ...{ alertname: 'KubePodCrashLooping', severity: 'warning', container: 'app' },
  ...{ namespace: 'shop', pod, ...EXPORTER },
});
const on = (deployment, extra = {}) => ({
  alertname: 'Slow',
  namespace: 'shop',
  deployment,
  ...extra,
});

const at = (minutes) => new Date(START + minutes * 60_000).toISOString();
const fired = (minute) => ({ startsAt: at(minute), endsAt: '0001-01-01T00:00:00Z' });
const ended = (from, to) => ({ status: 'resolved', startsAt: at(from), endsAt: at(to) });

function spool(world, ...labelSets) {
  const alerts = labelSets.map((labels) => ({ status: 'firing', labels, ...fired(0) }));
  return world.spool.append(parseNotification('alertmanager', { alerts }, world.clock.now()));
}
const drain = (world) => (world.app.alertsArrived(), settle(world));
const openings = async (world) => (await world.incidents()).map(({ opening }) => opening);

describe('intake', () => {
  it('follows a pod to its service, even one that is gone, and keeps one incident for it', async () => {
    const world = await localWorld();
    const pods = await world.shop.cluster.list('Pod', 'shop');
    await world.alert(
      crashing(pods.find(({ metadata }) => metadata.name.startsWith('cart-')).metadata.name),
    );
    await world.alert(crashing('cart-6b8d5f7c49-k4m2p'));
    await world.alert({ alertname: 'HighLatency', namespace: 'shop', service: 'cart' });
    const [incident, ...others] = await world.incidents();
    expect(others).toEqual([]);
    expect(incident.opening.service).toEqual({
      name: 'cart',
      workload: { kind: 'Deployment', namespace: 'shop', name: 'cart' },
    });
    expect(incident.signals).toHaveLength(3);
  });

  it('records an alert that matches no service, and declines it', async () => {
    const world = await localWorld();
    for (const disk of ['a', 'b']) await world.alert({ alertname: 'DiskFull', disk, ...EXPORTER });
    await world.pass('20s');
    expect(await world.incidents()).toMatchObject([
      {
        opening: { unmatched: 'its labels name no pod, workload or known service' },
        signals: [{ labels: { disk: 'a' } }, { labels: { disk: 'b' } }],
        attempts: [{ diagnosis: { declined: { code: 'no-service' } } }],
      },
    ]);
  });

  it('drops Watchdog and whatever is in a namespace that is not watched', async () => {
    const billing = `apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: { name: billing, annotations: { backstage.io/kubernetes-namespace: finance } }\nspec: { owner: finance }`;
    const world = await localWorld({ files: { 'catalogs/billing.yaml': billing } });
    world.shop.cluster.deploy({
      namespace: 'finance',
      name: 'billing',
      image: 'a:1',
      replicas: 1,
      since: START,
    });
    await world.alert({ alertname: 'Watchdog', severity: 'none' });
    await world.alert(on('billing', { namespace: 'finance' }));
    await world.alert({ alertname: 'Slow', service: 'billing' });
    expect(await world.log()).toHaveLength(1);
    expect(await world.spool.oldest(1)).toEqual([]);
  });

  it('adds nothing for repeats or late arrivals, absorbs a flap, and reopens only for a new episode', async () => {
    const world = await localWorld();
    async function adds(...deliveries) {
      const before = (await world.log()).length;
      for (const fields of deliveries) await world.alert(on('cart'), fields);
      return (await world.log()).length - before;
    }
    expect(await adds(fired(-9), fired(-9))).toBe(1);
    expect(await adds(ended(-9, -8), fired(-9), ended(-9, -8))).toBe(1);
    expect(await adds(fired(-7), ended(-9, -8), fired(-9))).toBe(1);
    await world.pass('2m');
    expect(await world.incidents()).toMatchObject([{ resolution: undefined }]);

    expect(await adds(ended(-7, 2))).toBe(1);
    await world.pass('2m');
    expect(await world.incidents()).toMatchObject([{ resolution: { at: START + 180_000 } }]);
    expect(await adds(ended(-7, 2), fired(-9), ended(-9, -8))).toBe(0);
    expect(await adds(fired(4))).toBe(1);
    expect(await world.incidents()).toHaveLength(2);
  });

  it('keeps an incident open when an alert resumes with its old start', async () => {
    const world = await localWorld({ settings: { detection: { settle: '5m' } } });
    await world.alert(on('cart'), fired(-9));
    await world.alert(on('cart'), ended(-9, 0));
    await world.pass('3m');
    await world.alert(on('cart'), fired(-9));
    await world.pass('10m');
    expect(await world.incidents()).toMatchObject([{ resolution: undefined }]);
  });

  it.each([
    { service: 'cart' },
    { deployment: 'cart' },
    { job: 'shop/cart' },
    { k8s_namespace_name: 'shop', service_name: 'cart' },
    {
      namespace: 'edge',
      pod: 'gateway-0',
      destination_workload: 'cart',
      destination_workload_namespace: 'shop',
    },
  ])('finds the service of an alert with only %j', async (labels) => {
    const world = await localWorld();
    await world.alert({ alertname: 'Slow', ...labels });
    expect(await openings(world)).toMatchObject([{ service: { name: 'cart' } }]);
  });

  it('rolls back a release that came after an info alert', async () => {
    const world = await localWorld();
    await world.alert({ ...on('cart'), alertname: 'Chatty', severity: 'info' });
    await world.pass('20m');
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    expect((await world.pull('cart')).title).toContain('roll-back');
  });

  it('takes the end of an alert that arrives before its start as the last word', async () => {
    const world = await localWorld();
    await world.alert(on('cart'), ended(-2, -1));
    await world.alert(on('cart'), fired(-2));
    expect(await world.incidents()).toMatchObject([
      { events: [], signals: [{ endedAt: START - 60_000 }] },
    ]);
  });

  it('keeps secrets out of files, their names and commit messages', async () => {
    const world = await localWorld();
    const secret = 'hunter2swordfish';
    const labels = { db_password: secret, dsn: `postgres://shop:${secret}@db/shop` };
    await world.alert(on('cart', labels), { annotations: { summary: `token=${secret}` } });
    await world.alert({ alertname: `Login password=${secret}` });
    await world.pass('20s');

    const { repository, app } = world;
    const stored = await world.log();
    for (const [path, { oid }] of await filesIn(repository, await app.records.latest.tree()))
      stored.push(path, await repository.readBlob(oid));
    expect(stored.join()).toContain('postgres://shop:[redacted]@db/shop');
    expect(stored.filter((text) => text.includes(secret))).toEqual([]);
    expect(await world.incidents()).toHaveLength(2);
  });

  it('keeps a fingerprint that looks like a card number, so that the alert can end', async () => {
    const world = await localWorld();
    for (const fields of [{ status: 'firing', ...fired(0) }, ended(0, 0)]) {
      const [report] = parseNotification(
        'alertmanager',
        { alerts: [{ labels: on('cart'), ...fields }] },
        START,
      );
      report.signal.fingerprint = '4111111111111111';
      await world.spool.append([report, report]);
      await drain(world);
    }
    expect((await world.incident('cart')).signals).toMatchObject([
      { fingerprint: '4111111111111111', endedAt: START },
    ]);
  });

  it('files a storm of 600 notifications about 30 things in one commit', async () => {
    const world = await localWorld();
    for (let n = 0; n < 600; n++)
      await spool(world, { alertname: `Down${n % 30}`, instance: `${n}` });
    await drain(world);
    expect(await world.log()).toHaveLength(1 + 1);
    const sizes = (await world.incidents()).map(({ signals }) => signals.length);
    expect(sizes).toEqual(Array(30).fill(20));
  });

  it('splits more alerts than one record can hold, and loses none', async () => {
    const world = await localWorld();
    const bulk = Object.fromEntries(
      Array.from({ length: 300 }, (_, n) => [`label${n}`, 'x '.repeat(125)]),
    );
    await spool(
      world,
      ...Array.from({ length: 7 }, (_, n) => on('cart', { instance: `${n}`, ...bulk })),
    );
    await drain(world);
    const { opening, events, signals } = await world.incident('cart');
    expect([opening, ...events].map((record) => record.signals.length)).toEqual([3, 3, 1]);
    expect(Object.keys(signals[0].labels)).toHaveLength(304);
    expect(await world.log()).toHaveLength(2);
    expect(await world.spool.oldest(1)).toEqual([]);
  });

  it('parses none of a storm again when more is added to it', () => {
    const signals = parseNotification(
      'alertmanager',
      { alerts: Array(200).fill({ status: 'firing', labels: on('cart'), ...fired(0) }) },
      START,
    ).map(({ signal }) => signal);
    const event = { kind: 'signals', at: START, signals };
    const text = encodeRecord(IncidentEvent, event);
    const first = decodeRecord(IncidentEvent, 'event', text);
    // With a comment, it is another text, and is parsed.
    expect(decodeRecord(IncidentEvent, 'event', `${text}#`)).toStrictEqual(first);
    for (const filler of 'ab')
      decodeRecord(IncidentEvent, 'event', `${text}#${filler.repeat(MAX_RECORD_LENGTH / 2)}`);
    expect(decodeRecord(IncidentEvent, 'event', text)).toBe(first);
  });

  it('waits a while for a cluster that does not answer, however many alerts follow', async () => {
    const world = await localWorld();
    const get = vi.spyOn(world.shop.cluster, 'get').mockRejectedValue(new Error('timed out'));
    await world.alert(crashing('cart-6b8d5f7c49-k4m2p'));
    await world.pass('100s');
    expect(await openings(world)).toEqual([]);
    await world.alert(crashing('search-6b8d5f7c49-k4m2p'));
    await world.pass('40s');
    await world.alert({ alertname: 'KubeAPIDown' });
    expect((await openings(world)).map(({ unmatched }) => unmatched).sort()).toEqual([
      'its labels name no pod, workload or known service',
      'the cluster could not be read: timed out',
    ]);

    get.mockRestore();
    await world.until(() => world.incident('search'), '70s');
  });

  it('does not wait for a cluster that says no', async () => {
    const world = await localWorld();
    vi.spyOn(world.shop.cluster, 'get').mockRejectedValue(new Refusal('forbidden'));
    await world.alert(crashing('cart-6b8d5f7c49-k4m2p'));
    expect(await openings(world)).toMatchObject([
      { unmatched: expect.stringContaining('forbidden') },
    ]);
  });

  it("holds a damaged incident's alerts until it is repaired, and nobody else's", async () => {
    const world = await localWorld();
    await world.alert(on('cart'));
    const path = `${(await world.incident('cart')).path}/incident.yaml`;
    const intact = await world.app.records.latest.read(path);
    await world.commit({ [path]: 'version: 3' });

    for (let n = 0; n < 501; n++) await spool(world, on('cart', { alertname: 'Later' }));
    await world.alert(on('search'));
    expect(await world.incident('search')).toBeDefined();
    expect(world.app.stalled()).toMatchObject([
      { reason: expect.stringContaining('Upgrade Pullcord') },
    ]);

    await world.commit({ [path]: intact });
    await world.pass('1m');
    expect((await world.incident('cart')).signals).toMatchObject([
      { name: 'Slow' },
      { name: 'Later' },
    ]);
    expect(await world.spool.oldest(1)).toEqual([]);
  });

  it('keeps alerts while pushes fail, and files them once if it crashes before clearing the spool', async () => {
    const world = await localWorld();
    vi.spyOn(world.repository, 'push').mockRejectedValueOnce(new Error('unreachable'));
    vi.spyOn(world.spool, 'remove').mockRejectedValueOnce(new Error('killed'));
    await world.alert(on('cart'));
    await world.pass('2s');
    expect(await world.spool.oldest(9)).toHaveLength(1);
    await world.stop();
    await world.start();
    expect(await world.incidents()).toMatchObject([{ events: [] }]);
    expect(await world.spool.oldest(9)).toEqual([]);
  });
});
