import { describe, expect, it } from 'vitest';
import { audit } from '../../src/commands/audit/audit.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { status } from '../../src/commands/status.ts';
import { MINUTE } from '../../src/core/base/time.ts';
import { decide } from '../../src/core/govern/decide.ts';
import { passes } from '../../src/core/govern/decision.ts';
import { countsAsIncident } from '../../src/core/incident/status.ts';
import { githubWorld } from '../support/github-world.ts';
import { localWorld, START } from '../support/world.ts';

const notifications = { routes: [{ name: 'pager', type: 'webhook' }] };

async function shop({ settings, ...options } = {}) {
  const world = await localWorld({ ...options, settings: { notifications, ...settings } });
  const sourcesOf = async () => ({ cluster: world.shop.cluster });
  return Object.assign(world, {
    async say(line) {
      const [verb, name, ...words] = line.split(' ');
      const context = { sourcesOf, ...(await world.context()) };
      return world.noticed(await sendCommand(context, undefined, verb, name, words));
    },
    titles: async () => (await world.forge.openPulls()).map(({ title }) => title),
    told: () => world.notices.map(({ kind }) => kind),
    overview: async () => status(await world.context(), world),
  });
}

describe('planned work', () => {
  it('is quiet while it lasts, and what it left broken is then traced to its change', async () => {
    const world = await shop();
    expect(
      await world.say('mute cart 80m --reason "new schema, password=hunter2swordfish"'),
    ).toMatch(
      /planned work: oncall muted service cart in production until 2026-03-10 04:20 UTC \(new schema/,
    );
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    await world.pass('70m');
    await world.alert({
      alertname: 'BudgetBurn',
      namespace: 'shop',
      deployment: 'cart',
      severity: 'critical',
    });
    await world.pass('9m');
    expect([await world.titles(), world.told()]).toEqual([[], []]);
    expect((await world.incidents()).filter(countsAsIncident)).toEqual([]);
    const { text, data } = await world.overview();

    await world.pass('2m');
    expect(await world.titles()).toEqual([expect.stringContaining('roll-back')]);
    expect(world.told()).toContain('proposed');
    expect((await world.incidents()).every(countsAsIncident)).toBe(true);

    const { latest } = world.app.records;
    expect(await latest.mutes()).toEqual([]);
    expect((await world.log()).join()).toContain('oncall muted service cart');
    expect((await world.log()).join()).not.toContain('hunter2');
    expect((await audit(latest.git, latest.commit)).findings).toEqual([]);
    expect(text).toMatch(/muted service cart.*new schema/);
    expect(data.incidents).toEqual([]);
  });

  it('starts later, outlasts a restart, and tells nobody of what was mended in time', async () => {
    const world = await shop();
    await world.say('mute namespace/shop 10m --from 5m');
    const { text } = await world.overview();
    world.shop.setLoad('search', 2.4);
    await world.pull('search');
    await world.pass('5m');

    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pass('3m');
    await world.stop();
    await world.start();
    world.shop.release('cart', 'shop/cart:3');
    await world.pass('8m');
    const mended = await world.incident('cart');
    expect(mended).toMatchObject({ attempts: [], resolution: {} });
    expect(countsAsIncident(mended)).toBe(false);
    expect(JSON.stringify(world.notices)).not.toContain(mended.id);
    expect(text).toContain('from 2026-03-10 03:05 UTC');
  });

  it('ends with 0s, though the service has signals by then', async () => {
    const world = await shop();
    await world.say('mute cart 1h');
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    await world.pass('2m');
    expect(await world.say('mute cart 0s')).toContain('is over');
    await world.pass('20s');
    expect(await world.titles()).toHaveLength(1);
    await expect(world.say('mute service/cart 0s')).rejects.toThrow('No mute of service cart');
  });

  it('refuses a name that is not there, and gives the one that was meant', async () => {
    const world = await shop();
    await expect(world.say('mute catalgo 1h')).rejects.toThrow('Did you mean "catalog"?');
    await expect(world.say('mute namespace/shpo 1h')).rejects.toThrow('Did you mean "shop"?');
    await expect(world.say('mute environment/producton 1h')).rejects.toThrow('"production"?');
    await expect(world.say('mute namspace/shop 1h')).rejects.toThrow('Did you mean "namespace"?');
    expect(await world.app.records.latest.mutes()).toEqual([]);
  });

  it("holds back neither a person's request, nor its fix, nor the undo", async () => {
    const world = await shop();
    await world.say('mute environment/production 1h');
    world.shop.setLoad('catalog', 2.4);
    await world.pass('1m');
    await world.say('retry catalog');
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    expect(await world.replicas('catalog')).toBeGreaterThan(2);
    await world.revert('catalog');
    await world.record('catalog', 'undo');
    expect(await world.replicas('catalog')).toBe(2);
  });

  it("holds back the fix that a caller's alert leads to, and not that for a caller's own bad release", async () => {
    const world = await shop({ shop: { attenuation: 0.5 } });
    await world.say('mute payments 15m');
    world.shop.release('payments', 'shop/payments:2', { defect: 'errors' });
    await world.pass('6m');
    expect([await world.titles(), world.told()]).toEqual([[], []]);

    world.shop.release('checkout', 'shop/checkout:2', { defect: 'crash' });
    await world.pass('2m');
    expect(await world.titles()).toEqual([expect.stringContaining('roll-back on checkout')]);
    await world.pull('payments');
    expect(world.clock.now()).toBeGreaterThanOrEqual(START + 15 * MINUTE);
  });

  it('holds back a merge by policy until it ends', async () => {
    const since = '2026-03-01T00:00:00Z';
    const autoMerge = [
      { action: 'scale-up', environment: 'production', services: ['catalog'], since },
    ];
    const world = await shop({ policy: { autoMerge } });
    await world.say('mute catalog 3m');
    world.shop.setLoad('catalog', 2.4);
    await world.pass('30s');
    await world.say('retry catalog');
    await world.pass('2m');
    expect([(await world.titles()).length, await world.replicas('catalog')]).toEqual([1, 2]);
    await world.pass('1m');
    expect(await world.replicas('catalog')).toBeGreaterThan(2);
  });

  it('cannot be announced or ended by a pull request', async () => {
    const world = await shop();
    await world.say('mute cart 1h');
    const { latest } = world.app.records;
    const [{ path }] = await latest.mutes();
    const file = { oid: (await latest.entry(path)).oid, plain: true };
    for (const change of [
      { path, before: file },
      { path: `${path}2`, after: file },
    ])
      expect(passes(decide({ changes: [change] }))).toBe(false);
  });
});

describe('planned work on GitHub', () => {
  it("is announced on the dashboard, and never at a stranger's word", async () => {
    const world = await githubWorld({ webhooks: false, skipIdleFetches: true });
    const { number } = await world.until(async () => world.repo.issues[0]);
    const say = (login, words) =>
      world.noticed(world.repo.comment(number, login, `/pullcord mute ${words}`));
    const mutes = async () =>
      (await world.app.records.latest.mutes()).map(({ by, scope }) => `${by.login} ${scope.name}`);
    await say('reader', 'cart 1h');
    await say('oncall', 'namespace/shop 2h —reason “new nodes, ask @lead”');
    await say('reader', 'namespace/shop 0s');
    expect(await mutes()).toEqual(['oncall shop']);
    await world.pass('31s');
    const { body } = world.repo.issues[0];
    expect(body).toMatch(/oncall muted namespace shop.*new nodes/);
    expect(body).not.toContain(' @lead');
    await say('lead', 'namespace/shop 0s');
    expect(await mutes()).toEqual([]);
  });
});
