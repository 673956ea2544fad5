import { expect, it } from 'vitest';
import { Store } from '../../src/store/store.ts';
import { localWorld } from '../support/world.ts';

it("shows an environment its own incidents and claims, and no other's", async () => {
  const world = await localWorld();
  world.shop.setLoad('catalog', 2.4);
  await world.merge('catalog');
  const { path } = await world.incident('catalog');
  async function seenFrom(environment) {
    const store = new Store(world.app.records, environment);
    const found = [
      [await store.latest.incident(path)].filter(Boolean),
      await store.latest.readableIncidents([path]),
      await store.latest.openIncidents(),
      await store.activeIncidents(),
      await store.latest.claims(),
    ];
    return found.map(({ length }) => length);
  }
  expect(await seenFrom('production')).toEqual([1, 1, 1, 1, 1]);
  expect(await seenFrom('staging')).toEqual([0, 0, 0, 0, 0]);
  await expect(new Store(world.app.records, 'staging').latest.rules()).rejects.toThrow(
    'no environment staging',
  );
});
