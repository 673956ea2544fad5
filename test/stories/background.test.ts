import { describe, expect, it } from 'vitest';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { report } from '../../src/commands/report.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { status } from '../../src/commands/status.ts';
import { DAY, HOUR, MINUTE, toInstant } from '../../src/core/base/time.ts';
import { alertSignal } from '../../src/core/detect/alerts.ts';
import { fileReports } from '../../src/stages/detect/filing/file.ts';
import { findOpenIncident } from '../../src/store/find.ts';
import { View } from '../../src/store/store.ts';
import { localWorld, START } from '../support/world.ts';

const settings = { detection: { settle: '30s' } };
const noise = (severity) => ({
  alertname: 'Throttled',
  severity,
  namespace: 'shop',
  deployment: 'search',
});
const since = (ago) => ({ startsAt: toInstant(START - ago) });
const results = ({ attempts }) => attempts.flatMap(({ outcome }) => outcome?.result ?? []);
const pointers = (world, folder) => world.app.records.latest.list(`incidents/${folder}`);
const closed = (world) => world.until(async () => (await world.incident('search')).resolution);

async function restartAfter(world, duration) {
  await world.stop();
  world.clock.advanceTo(world.clock.now() + duration);
  await world.start({ state: stateInMemory(), watcherFor: () => world.shop.cluster });
}

describe('an alert that has fired for weeks', () => {
  it('leaves two bad releases two incidents and two fixes, each with its own times', async () => {
    const world = await localWorld({ settings });
    await world.alert(noise('info'), since(45 * DAY));
    for (const image of ['shop/search:2', 'shop/search:3']) {
      world.shop.release('search', image, { defect: 'errors' });
      await world.merge('search');
      await closed(world);
      await world.alert(noise('info'), since(45 * DAY));
    }
    expect(await world.image('search')).toBe('shop/search:1.0.0');
    expect((await world.incidents()).map(results)).toEqual([[], ['fixed'], ['fixed']]);
    const { data } = await report(await world.context(), { last: 60 * DAY });
    expect(data.incidents).toMatchObject({ total: 2, open: 0 });
    expect(data.times.propose.slowest).toBeLessThan(MINUTE);
  });

  it('is named as the incident closes, stays in sight, and opens nothing until it starts anew', async () => {
    const world = await localWorld({ settings });
    const errors = await world.alert({ ...noise('critical'), alertname: 'Errors' });
    await world.alert(noise('info'), since(45 * DAY));
    await world.alert(errors.labels, { status: 'resolved', startsAt: errors.startsAt });
    expect(await closed(world)).toMatchObject({ background: ['Throttled on search'] });

    await restartAfter(world, 5 * DAY);
    await world.alert(noise('info'), since(45 * DAY));
    expect((await status(await world.context())).text).toContain('Throttled');
    await world.alert(noise('info'), { status: 'resolved', ...since(45 * DAY) });
    expect(await world.incidents()).toHaveLength(1);
    expect(await pointers(world, 'background')).toEqual([]);

    await world.alert(noise('info'));
    expect(await world.incidents()).toHaveLength(2);
  });

  it('has its end recorded once though its start never was, as no incident (promise 12)', async () => {
    const world = await localWorld({ settings });
    for (let told = 0; told < 2; told++) {
      await world.alert(noise('warning'), { status: 'resolved', ...since(45 * DAY) });
      await closed(world);
    }
    expect(await world.incidents()).toMatchObject([{ signals: [{ endedAt: START }] }]);
    const { data } = await report(await world.context(), { last: 60 * DAY });
    expect(data.incidents.total).toBe(0);
  });

  it('is forgotten when a person resolves its closed incident', async () => {
    const world = await localWorld({ settings });
    await world.alert(noise('info'), since(45 * DAY));
    await closed(world);
    expect(await pointers(world, 'background')).toHaveLength(1);
    const { id } = await world.incident('search');
    await sendCommand(await world.context(), undefined, 'resolve', id, []);
    await world.noticed();
    expect(await pointers(world, 'background')).toEqual([]);
  });
});

it('fixes what a warning had told of for days when Pullcord was installed', async () => {
  const world = await localWorld({ settings });
  const saturated = { ...noise('warning'), alertname: 'HighSaturation' };
  world.shop.notifications = () => [];
  world.shop.setLoad('search', 1.95);
  await world.pass('2m');
  await world.alert(saturated, since(3 * DAY));
  await world.merge('search');
  await world.until(async () => (await world.replicas('search')) > 2);
  await world.alert(saturated, { status: 'resolved', ...since(3 * DAY) });
  await closed(world);
  expect((await world.incidents()).map(results)).toEqual([['fixed']]);
  const { data } = await report(await world.context(), { last: DAY });
  expect(data.incidents.total).toBe(1);
});

it("gives a service's second incident one key and one folder, whichever replica files it", async () => {
  const world = await localWorld({ settings });
  await world.alert(noise('warning'), since(3 * HOUR));
  const { service, key } = (await world.incident('search')).opening;
  const labels = { ...noise('warning'), alertname: 'Errors' };
  const signal = alertSignal('alertmanager', { labels, startedAt: START });
  async function filedAt(now) {
    const view = new View(world.app.records.latest, 'production');
    const { config } = await view.rules();
    const reports = [{ signal, service, receivedAt: now }];
    const { commits } = await fileReports(view, config, reports, now, new AbortController().signal);
    return commits[0]?.files;
  }
  const [first, second] = [await filedAt(START), await filedAt(START + MINUTE)];
  expect(Object.keys(first)).toContain(`incidents/open/${key}.n2`);
  expect(Object.keys(second)).toEqual(Object.keys(first));
  // The one that loses the push plans again, on what the other wrote.
  await world.commit(first);
  expect(await filedAt(START + MINUTE)).toBeUndefined();
});

describe('a bad release', () => {
  it('that people have left for days closes for good, and the next still gets its fix', async () => {
    const world = await localWorld({ settings });
    await restartAfter(world, 0);
    world.shop.release('search', 'shop/search:2', { defect: 'bad-image' });
    await world.noticed(
      await world.forge.update((await world.pull('search')).number, { state: 'closed' }),
    );
    await world.record('search', 'outcome');
    await world.pass('60s');
    await restartAfter(world, 2 * DAY);
    expect((await closed(world)).background).toContain('PodsFailing on search');
    await restartAfter(world, 3 * DAY);
    await world.pass('70s');
    expect(await world.incidents()).toHaveLength(1);

    world.shop.release('search', 'shop/search:3', { defect: 'crash' });
    await world.merge('search');
    await world.record('search', 'execution');
    await world.pass('5s');
    expect(await world.image('search')).toBe('shop/search:1.0.0');
    expect(await world.incidents()).toHaveLength(2);
  });

  it('beside an open incident gets its own, which has the one pull request and the name', async () => {
    const world = await localWorld({ settings });
    await world.alert(noise('warning'), since(3 * HOUR));
    await world.record('search', 'diagnosis');
    world.shop.release('search', 'shop/search:2', { defect: 'crash' });
    const { branch } = await world.pull('search');
    await world.pass('40s');
    const [old, fresh] = await world.incidents();
    expect(await world.forge.openPulls()).toHaveLength(1);
    expect(branch).toContain(fresh.id);
    const keys = (await pointers(world, 'open')).map(({ name }) => name);
    expect(keys.sort()).toEqual([old.opening.key, `${old.opening.key}.n2`]);
    expect((await findOpenIncident(world.app.records.latest, 'search')).id).toBe(fresh.id);

    await world.merge('search');
    await closed(world);
    expect((await world.incidents()).map(results)).toEqual([[], ['fixed']]);
    expect((await findOpenIncident(world.app.records.latest, 'search')).id).toBe(old.id);
  });

  it('that comes while the last incident settles gets its fix', async () => {
    const world = await localWorld({ settings: { detection: { settle: '5m' } } });
    for (const [index, image] of ['shop/search:2', 'shop/search:3'].entries()) {
      world.shop.release('search', image, { defect: 'errors' });
      await world.merge('search');
      await world.until(async () => results(await world.incident('search')).length > index);
    }
    expect((await world.incidents()).map(results)).toEqual([['fixed', 'fixed']]);
    expect(await world.image('search')).toBe('shop/search:1.0.0');
  });

  it('that comes while the last incident waits on a deviation gets its fix', async () => {
    const world = await localWorld({ settings });
    world.shop.release('search', 'shop/search:2', { defect: 'errors' });
    await world.merge('search');
    await world.record('search', 'execution');
    const other = await world.alert({ ...noise('critical'), alertname: 'Stalled' });
    expect((await world.record('search', 'outcome')).verdict).toBe('deviation');
    await world.alert(other.labels, { status: 'resolved', startsAt: other.startsAt });
    await world.until(async () => (await world.incident('search')).recovery);

    world.shop.release('search', 'shop/search:3', { defect: 'errors' });
    await world.merge('search');
    await closed(world);
    expect((await world.incidents()).map(results)).toEqual([['fixed'], ['fixed']]);
  });
});
