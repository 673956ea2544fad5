import { expect, it } from 'vitest';
import { localForge } from '../../../src/adapters/local/forge.ts';
import { MINUTE } from '../../../src/core/base/time.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { overloaded } from '../../support/actions.ts';
import { commitFiles } from '../../support/world.ts';

const SCALE = [{ verb: 'scale', by: 2 }];

/** Starts again beside a forge that, for so long, names no pull request for any commit. */
async function restartLagging(world, minutes) {
  const forge = localForge(world.repository, world.clock);
  const until = world.clock.now() + minutes * MINUTE;
  const pullsThatMerged = async (commit) =>
    world.clock.now() < until ? [] : forge.pullsThatMerged(commit);
  await world.stop();
  await world.start({ forge: { ...forge, pullsThatMerged } });
}

it('runs a merged fix whose pull request the forge is minutes late to name', async () => {
  const world = await overloaded(SCALE);
  await world.pull('catalog');
  await restartLagging(world, 3);
  await world.merge('catalog');
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
});

it('waits as long when it takes over a claim that nothing was written for', async () => {
  const world = await overloaded(SCALE);
  const { cluster } = world.shop;
  cluster.patch = () => Promise.reject(new Error('the connection was lost'));
  await world.merge('catalog');
  await world.phase('catalog', 'running');
  delete cluster.patch;
  await restartLagging(world, 3);
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
});

it('still blocks a proposal that was pushed with its pull request open, after one minute', async () => {
  const world = await overloaded(SCALE);
  const { head } = await world.pull('catalog');
  const path = `${(await world.attempt('catalog')).path}/proposal.yaml`;
  const text = await new Snapshot(world.repository, head).read(path);
  const pushedAt = world.clock.now();
  await world.noticed(await commitFiles(world.repository, { [path]: text }));
  const { result, at } = await world.record('catalog', 'outcome');
  expect([result, at - pushedAt]).toEqual(['blocked', MINUTE]);
});
