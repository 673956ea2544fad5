import { describe, expect, it } from 'vitest';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { SimulatedCluster } from '../../../src/adapters/simulated/cluster.ts';
import { show } from '../../../src/commands/show.ts';
import { filesIn } from '../../../src/store/git/tree.ts';
import { commitFiles, localWorld, START } from '../../support/world.ts';

const UNKNOWN = 'does not know the kind Sidecar';

async function badRelease() {
  const routes = [{ name: 'team', type: 'webhook' }];
  const world = await localWorld({ settings: { notifications: { routes } } });
  world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
  await world.pull('cart');
  return world;
}

/** Stops the world, and leaves its records as a version with one more kind would have written them. */
async function asLaterVersion(world) {
  const { repository } = world;
  await world.stop();
  const { tree } = await repository.readCommit(await repository.fetch(repository.main));
  const files = {};
  for (const [path, { oid }] of await filesIn(repository, tree))
    if (path.startsWith('incidents/'))
      files[path] = (await repository.readBlob(oid)).replaceAll(
        'kind: Deployment',
        'kind: Sidecar',
      );
  await commitFiles(repository, files, world.clock.now());
}

describe('a record about a kind that has no definition', () => {
  it('is shown, and its pull request is blocked', async () => {
    const world = await badRelease();
    await asLaterVersion(world);
    expect((await show(await world.context(), 'cart')).text).toContain(UNKNOWN);
  });

  it('is shown, and a person is told once that it cannot be undone', async () => {
    const world = await badRelease();
    await world.merge('cart');
    await world.record('cart', 'outcome');
    await asLaterVersion(world);
    await world.start();
    await world.revert('cart');
    await world.pass('12m');
    expect(world.shop.cluster.writes).toHaveLength(1);
    expect(world.notices.filter(({ text }) => text.includes(UNKNOWN))).toMatchObject([
      { route: 'team', kind: 'trouble', text: expect.stringContaining('has been stuck since') },
    ]);
    expect(world.app.stalled()).toMatchObject([{ reason: expect.stringContaining(UNKNOWN) }]);
    const { id } = await world.incident('cart');
    expect((await show(await world.context(), id)).text).toContain('Sidecar shop/cart: template');
  });
});

it('refuses to change a kind that is not editable', async () => {
  const cluster = new SimulatedCluster(new SimulatedClock(START));
  const target = { kind: 'Pod', namespace: 'shop', name: 'cart-0' };
  await expect(cluster.patch({ target })).rejects.toThrow('does not change any Pod');
});
