import { describe, expect, it } from 'vitest';
import { STARTER, untidyWorld } from '../support/untidy.ts';

// Payments is on the critical tier, where a fix needs a confidence of 0.75.
const payments = (options) => untidyWorld('payments', options);
const withConfig = () => payments({ files: STARTER, readsConfig: true });
const FIRST = 'shop/payments:1.0.0';
const mergeable = (action) => ({ action, checks: 'success', confidence: expect.any(Number) });

async function broken(defect = 'errors', options) {
  const world = await payments(options);
  world.ship(2, defect);
  return Object.assign(world, { first: await world.nextFix() });
}

async function rollsBack(world) {
  const fix = await world.nextFix();
  expect(fix).toEqual(mergeable('roll-back'));
  expect(fix.confidence).toBeGreaterThanOrEqual(world.first?.confidence ?? 0);
  expect((await world.pull('payments')).body).toMatch(/^\+ revision \d+ \(shop.payments:1\.0\.0/m);
}

describe('a hotfix that does not help', () => {
  it.each(['errors', 'crash'])('is rolled back with the release before it (%s)', async (defect) => {
    const world = await broken(defect);
    world.ship(3, 'errors');
    await rollsBack(world);
    expect([await world.apply(), await world.image('payments')]).toEqual(['fixed', FIRST]);
  });

  it('is rolled back with a bad release that no diagnosis had yet blamed', async () => {
    const world = await payments({ settings: { detection: { groupWait: '3m' } } });
    world.ship(2, 'crash');
    await world.pass('50s');
    world.ship(3, 'errors');
    await rollsBack(world);
  });

  it('takes no blame from an edit of a ConfigMap, though it has replaced the failing pods', async () => {
    const world = await withConfig();
    world.configure('fatal');
    await world.nextFix();
    world.ship(2);
    await world.pass('1m');
    await world.skip('3h');
    await world.until(async () => (await world.story()).join() === 'stale,proposed');
    expect([await world.apply(), await world.image('payments')]).toEqual([
      'fixed',
      'shop/payments:2',
    ]);
  });

  it('takes no blame from a release, if it is an edit of a ConfigMap', async () => {
    const world = await withConfig();
    world.ship(2, 'crash');
    await world.nextFix();
    world.configure('60');
    await rollsBack(world);
  });
});

describe('a bad edit', () => {
  it('shares no blame with a release that pods had started well with', async () => {
    const world = await withConfig();
    world.ship(2);
    await world.pass('1m');
    world.configure('fatal');
    expect(await world.nextFix()).toEqual(mergeable('restore'));
    expect([await world.apply(), await world.image('payments')]).toEqual([
      'fixed',
      'shop/payments:2',
    ]);
  });
});

describe('a bad release', () => {
  it('shares no blame with an edit that pods had started well with', async () => {
    const world = await withConfig();
    world.configure('60');
    await world.pass('1m');
    world.ship(2, 'crash');
    await rollsBack(world);
  });

  it('is blamed when it is shipped again over its hotfix, and an earlier edit is not', async () => {
    const world = await withConfig();
    world.configure('60');
    await world.pass('1m');
    world.ship(2, 'crash');
    await world.pass('40s');
    world.ship(3);
    await world.pass('2m');
    world.ship(2, 'crash');
    expect(await world.nextFix()).toEqual(mergeable('roll-back'));
  });

  it('is blamed though it was made while Pullcord was down', async () => {
    const world = await payments();
    await world.stop();
    world.clock.advanceTo(world.clock.now() + 10_000);
    world.ship(2, 'errors');
    world.clock.advanceTo(world.clock.now() + 60_000);
    await world.start();
    await rollsBack(world);
  });
});

describe("a person's no", () => {
  it('holds through a restart of the pods and of Pullcord, until they ask again', async () => {
    const world = await broken();
    await world.close();
    world.configure('50');
    await world.pass('2m');
    await world.skip('5m');
    await world.pass('10s');
    expect(await world.story()).toEqual(['rejected']);
    await world.say('retry');
    await world.until(async () => (await world.story()).join() === 'rejected,proposed');
  });

  it.each(['1m', '3h'])('does not hide a release that crashes %s later', async (pause) => {
    const notifications = { routes: [{ name: 'pager', type: 'webhook' }] };
    const world = await broken('errors', { settings: { notifications } });
    await world.close();
    await world.skip(pause);
    const told = world.notices.length;
    world.ship(3, 'crash');
    await rollsBack(world);
    await world.until(() => world.notices.length > told, '1m');
  });

  it('by a revert holds in the incident that the revert opens, and not for the next release', async () => {
    const world = await broken();
    await world.apply();
    const { path } = await world.attempt('payments');
    await world.until(async () => (await world.incident('payments')).resolution);
    await world.commit({ [`${path}/proposal.yaml`]: null });
    await world.until(async () => (await world.story()).length > 1);
    expect(await world.story()).toEqual(['fixed', 'answered']);
    world.ship(3, 'crash');
    await rollsBack(world);
  });

  it('by a mute is for the cause that it was said of', async () => {
    const world = await broken();
    await world.say('mute', '6h');
    await world.skip('3h');
    await world.pass('10s');
    expect(await world.story()).toEqual(['stale']);
    world.ship(3, 'crash');
    await rollsBack(world);
  });
});

describe('a further fault', () => {
  it('gets its fix again if it is the release that was just rolled back', async () => {
    const world = await broken();
    await world.apply();
    world.ship(2, 'errors');
    await rollsBack(world);
  });

  it('does not wait behind the pull request for an overload', async () => {
    const world = await payments();
    world.shop.setLoad('payments', 3);
    expect(await world.nextFix()).toEqual(mergeable('scale-up'));
    world.ship(2, 'errors');
    await rollsBack(world);
    expect(await world.story()).toEqual(['stale', 'proposed']);
  });

  it('is not seen in a harmless release during trouble from outside', async () => {
    const world = await payments();
    world.shop.breakOutside('payments');
    await world.pass('3m');
    world.ship(2);
    await world.pass('30s');
    await world.alert({ alertname: 'ErrorBudgetBurn', namespace: 'shop', deployment: 'payments' });
    await world.pass('2m');
    expect(await world.story()).not.toContain('proposed');
  });

  it('has a dry run of its own, and the first is not repeated', async () => {
    const world = await broken('errors', { policy: { live: {} } });
    expect(await world.apply()).toBe('dry-run');
    await world.pass('1m');
    expect(await world.story()).toEqual(['dry-run']);
    world.ship(3, 'crash');
    await rollsBack(world);
  });
});
