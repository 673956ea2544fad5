import { describe, expect, it, onTestFinished } from 'vitest';
import { drafter } from '../../../src/core/govern/drafter.ts';
import { entryAtCommit } from '../../../src/store/git/tree.ts';
import { calm, overloaded } from '../../support/actions.ts';
import { commitFiles } from '../../support/world.ts';

const settings = { notifications: { routes: [{ name: 'team', type: 'webhook' }] } };
const told = (world) => world.notices.map(({ text }) => text).join('\n');

/** A later version has pushed its claim, and stopped before its first write. */
async function claimedByLaterVersion() {
  const { version } = drafter;
  onTestFinished(() => void (drafter.version = version));
  drafter.version++;
  const world = await overloaded([{ verb: 'scale', by: 2 }], { settings });
  const { cluster } = world.shop;
  const { patch } = cluster;
  cluster.patch = () => Promise.reject(new Error('It timed out.'));
  await world.merge('catalog');
  await world.record('catalog', 'execution');
  await world.stop();
  cluster.patch = patch;
  drafter.version = version;
  return world;
}

async function rewrite(world, record, from, to) {
  const { repository, clock } = world;
  const path = `${(await world.attempt('catalog')).path}/${record}.yaml`;
  const { oid } = await entryAtCommit(repository, await repository.fetch(repository.main), path);
  const text = await repository.readBlob(oid);
  await commitFiles(repository, { [path]: text.replaceAll(from, to) }, clock.now());
}

describe("a later version's claim", () => {
  it('is finished, and is undone by a revert even if its result is unknown here', async () => {
    const world = await claimedByLaterVersion();
    await world.start();
    calm(world);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed', written: 1 });
    await world.stop();
    await rewrite(world, 'outcome', 'result: fixed', 'result: eased');
    await world.start();
    await world.revert('catalog');
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect((await world.attempt('catalog')).outcome.result).toBe('eased');
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('is blocked if its verb is not the one that was merged, and people are told', async () => {
    const world = await claimedByLaterVersion();
    await rewrite(world, 'execution', 'verb: scale', 'verb: resize');
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'blocked' });
    expect(told(world)).toMatch(/no merged and approved pull request/i);
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('is left alone if its kind is unknown here, and people are told', async () => {
    const world = await claimedByLaterVersion();
    await rewrite(world, 'execution', 'kind: Deployment', 'kind: Sidecar');
    await world.start();
    await world.until(async () => told(world).includes('does not know the kind Sidecar'), '15m');
    expect((await world.attempt('catalog')).outcome).toBeUndefined();
    expect(world.shop.cluster.writes).toEqual([]);
  });
});
