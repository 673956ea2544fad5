import { describe, expect, it, vi } from 'vitest';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { status } from '../../src/commands/status.ts';
import { fixedOverload } from '../support/cases.ts';
import { commitFiles, localWorld, SHOP_FILES } from '../support/world.ts';

/** Scales catalog, and waits for its incident to close. */

describe('a bad config commit', () => {
  it('stops new work loudly, and loses neither an alert nor a merge', async () => {
    const settings = { notifications: { routes: [{ name: 'oncall', type: 'webhook' }] } };
    const world = await localWorld({ settings });
    world.shop.setLoad('catalog', 2.4);
    await world.pull('catalog');
    await world.commit({ 'catalogs/shop.yaml': 'actoins: []\n' });
    await world.merge('catalog');
    world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
    await world.pass('5m');

    expect(world.shop.cluster.writes).toEqual([]);
    expect(await world.incident('cart')).toBeUndefined();
    expect(world.logs).toContainEqual(
      expect.objectContaining({
        level: 'error',
        message: expect.stringContaining('config is not valid'),
      }),
    );
    expect(JSON.stringify(world.notices)).toContain('catalogs/shop.yaml:1');
    const answer = await status(await world.context(), world);
    expect(answer.failed).toBe(true);
    expect(answer.text).toMatch(/catalogs\/shop\.yaml:1: .*actoins[^]*on disk, not yet in git/);

    await world.commit({ 'catalogs/shop.yaml': SHOP_FILES['catalogs/shop.yaml'] });
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
    expect((await world.pull('cart')).title).toContain('roll-back');
    expect(world.app.stalled()).toEqual([]);
  });
});

describe('a start with nothing but the repository', () => {
  it('finds a revert that was made on a closed incident while it was down', async () => {
    const world = await fixedOverload();
    const { path } = await world.attempt('catalog');
    await world.stop();
    await commitFiles(world.repository, { [`${path}/proposal.yaml`]: null });
    await commitFiles(world.repository, { 'README.md': 'A later commit' });
    await world.start({ state: stateInMemory() });
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('still finds a revert that it had seen, but could not undo before it made other commits', async () => {
    const world = await fixedOverload();
    await world.commit({ 'policies/kill-switch.yaml': 'engaged: true' });
    await world.revert('catalog');
    for (const alertname of ['One', 'Two']) await world.alert({ alertname });
    await world.stop();
    expect(await world.replicas('catalog')).toBe(4);
    await commitFiles(world.repository, { 'policies/kill-switch.yaml': 'engaged: false' });
    await world.start({ state: stateInMemory() });
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
  });

  it('reads no more after 200 closed incidents than after 2', async () => {
    async function readsAfter(count) {
      const world = await localWorld();
      const { startsAt } = await world.alert({ alertname: 'Old' });
      await world.alert({ alertname: 'Old' }, { status: 'resolved', startsAt });
      const [{ path }] = await world.incidents();
      await world.pass('2m');
      const { mode, oid } = await world.app.records.latest.entry(path);
      for (let n = 0; n < count; n++)
        await commitFiles(world.repository, {
          [`incidents/2025/01/${10 + (n % 20)}/old-${n}`]: { mode, oid },
        });
      await world.noticed();
      await world.alert({ alertname: 'Recent' });
      await world.stop();

      const reads = ['readCommit', 'readTree'].map((name) => vi.spyOn(world.repository, name));
      await world.start({ state: stateInMemory() });
      world.shop.setLoad('catalog', 2.4);
      await world.merge('catalog');
      expect(await world.replicas('catalog')).toBe(4);
      return reads.flatMap(({ mock }) => mock.calls).length;
    }
    const few = await readsAfter(2);
    expect(await readsAfter(200)).toBeLessThanOrEqual(few);
  });
});
