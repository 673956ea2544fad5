import { setImmediate as drain } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { localForge } from '../../src/adapters/local/forge.ts';
import { Refusal } from '../../src/core/base/errors.ts';
import { calm, CATALOG, overloaded } from '../support/actions.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { commitFiles } from '../support/world.ts';

// Each is the story of a seed that once failed, told so that it outlasts a change to the seeds.

const SCALE = { verb: 'scale', by: 2 };
const DRAIN = { verb: 'exec', argv: ['drain'], reverse: ['undrain'] };

/** Holds up the next such call, and leaves its replica hanging there. Returns what lets it go. */
function stall(world, port, method, when = () => true) {
  const real = port[method];
  let wake;
  port[method] = async (...args) => {
    if (when(...args)) {
      port[method] = real;
      world.app.busy = () => false;
      await new Promise((resolve) => (wake = resolve));
    }
    return real.apply(port, args);
  };
  return async () => (wake(), drain());
}

async function proposalOf(world) {
  const path = `${(await world.attempt('catalog')).path}/proposal.yaml`;
  return { [path]: await world.app.records.latest.read(path) };
}

it('never says undone of a command that may have run', async () => {
  const world = await overloaded([SCALE, DRAIN]);
  world.shop.cluster.onCommand = () => {
    throw new Error('the connection was lost');
  };
  await world.merge('catalog');
  await world.revert('catalog');
  expect(await world.record('catalog', 'undo')).toMatchObject({
    result: 'partly-undone',
    reason: expect.stringContaining('may have run'),
  });
});

it('records an undo whose revert is reverted while it rolls out', async () => {
  const world = await overloaded([{ verb: 'setEnv', name: 'MODE', value: 'lean' }, SCALE]);
  await world.merge('catalog');
  await world.record('catalog', 'outcome');
  calm(world);
  const proposal = await proposalOf(world);
  await world.revert('catalog');
  expect((await world.attempt('catalog')).undo).toBeUndefined();
  await world.commit(proposal);
  expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
});

it.each([
  ['no replica is looking', false],
  ['only a standby is looking', true],
])('records an undo whose revert is reverted while %s', async (_name, standby) => {
  const world = await overloaded([{ verb: 'setEnv', name: 'MODE', value: 'lean' }, SCALE]);
  await world.merge('catalog');
  await world.until(async () => (await world.incident('catalog')).resolution);
  calm(world);
  // Later records say that everything up to here is handled.
  world.shop.setLoad('search', 2.4);
  await world.pull('search');
  const proposal = await proposalOf(world);
  await world.revert('catalog');
  await world.stop();
  await commitFiles(world.repository, proposal);
  if (standby) {
    await world.start({ lease: { hold: async () => false, release: async () => {} } });
    await world.alert({ alertname: 'Slow', namespace: 'shop', deployment: 'payments' });
    await world.stop();
  }
  await world.start();
  expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
});

it('does not write again what another replica wrote and someone put back meanwhile', async () => {
  const world = await overloaded([SCALE]);
  const { cluster } = world.shop;
  let claimed = false;
  await world.pull('catalog');
  world.app.records.onPushed = () => (claimed = true);
  const wake = stall(world, cluster, 'get', ({ kind }) => claimed && kind === 'Deployment');
  await world.merge('catalog');
  await world.start();
  expect(await world.replicas('catalog')).toBe(4);
  cluster.edit(CATALOG, ({ spec }) => (spec.replicas = 2));
  await wake();
  expect(await world.replicas('catalog')).toBe(2);
});

it('does not take an answer from before a step was written for an override', async () => {
  const world = await overloaded([{ verb: 'setEnv', name: 'MODE', value: 'lean' }, SCALE]);
  const { cluster } = world.shop;
  const [get, old] = [cluster.get, await cluster.get(CATALOG)];
  await world.merge('catalog');
  await world.stop();
  // The stamps of both steps are asked for together, and the first answer is the old one.
  let asked = 0;
  cluster.get = async (ref) => {
    const turn = ++asked;
    await Promise.resolve();
    if (turn === asked) return get.call(cluster, ref);
    cluster.get = get;
    return old;
  };
  await world.start();
  expect(cluster.get).toBe(get);
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
});

it('goes no further with a claim whose command another replica has called unknown', async () => {
  const world = await overloaded([DRAIN, SCALE]);
  const wake = stall(world, world.shop.cluster, 'exec');
  await world.merge('catalog');
  // The stalled replica hears nothing of the outcome.
  world.app.records.sync = async () => world.app.records.latest;
  await world.start();
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'unknown' });
  await wake();
  expect(await world.replicas('catalog')).toBe(2);
});

it('goes no further with an undo that another replica has given up on', async () => {
  const world = await overloaded([SCALE, DRAIN]);
  await world.merge('catalog');
  const wake = stall(world, world.shop.cluster, 'exec');
  await world.revert('catalog');
  await world.start();
  expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'refused' });
  await wake();
  expect(await world.replicas('catalog')).toBe(4);
});

it('does not claim a proposal that was reverted and pushed back while it was deciding', async () => {
  const world = await overloaded([SCALE]);
  const pull = await world.pull('catalog');
  const resume = stall(world, world.shop.cluster, 'get', ({ name }) => name.includes('kill'));
  await world.noticed(await world.forge.merge(pull));
  const proposal = await proposalOf(world);
  await commitFiles(world.repository, { [Object.keys(proposal)[0]]: null });
  await commitFiles(world.repository, proposal);
  await resume();
  await world.start();
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'blocked' });
  expect(world.shop.cluster.writes).toEqual([]);
});

it('closes a pull request that opens after its attempt has ended', async () => {
  const world = await overloaded([SCALE]);
  const { number, branch } = await world.pull('catalog');
  await world.noticed(await world.forge.update(number, { state: 'closed' }));
  await world.record('catalog', 'outcome');
  const late = localForge(world.repository, world.clock).open({ branch, title: 'Late', body: '' });
  await world.noticed(await late);
  expect(await world.forge.openPulls()).toEqual([]);
});

describe('a replica that wakes just before it opens a linked pull request', () => {
  async function stalled() {
    const repository = memoryRepository();
    await commitFiles(repository, {
      'app/catalog.yaml': 'kind: Deployment\nmetadata: { name: catalog }\nspec:\n  replicas: 2\n',
    });
    const guarded = {
      ...repository,
      push: (ref, ...rest) =>
        ref === repository.main
          ? Promise.reject(new Refusal('it is protected'))
          : repository.push(ref, ...rest),
    };
    const target = { repository: guarded };
    const world = await overloaded([SCALE], {
      ports: { manifests: { open: async () => target } },
      manifests: [{ service: 'catalog', repository: 'gitops', path: 'app', syncWithin: '1m' }],
      prepare: (cluster) =>
        cluster.edit(CATALOG, ({ metadata }) => {
          metadata.annotations['argocd.argoproj.io/tracking-id'] =
            'shop:apps/Deployment:shop/catalog';
        }),
    });
    target.forge = localForge(repository, world.clock);
    const wake = stall(world, guarded, 'fetch', (ref) => ref !== repository.main);
    await world.merge('catalog');
    return { world, wake, forge: target.forge };
  }

  it('opens none for a claim that has been called off', async () => {
    const { world, wake, forge } = await stalled();
    await world.revert('catalog');
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ written: 0 });
    await wake();
    expect(await forge.pull(1)).toBeUndefined();
  });

  it('has its undo finished, though the revert was reverted before that pull request opened', async () => {
    const { world, forge } = await stalled();
    await world.start();
    await world.pass('5s');
    world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = 4));
    calm(world);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
    const proposal = await proposalOf(world);
    const wake = stall(world, forge, 'open');
    await world.revert('catalog');
    await commitFiles(world.repository, proposal);
    await world.start();
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    await wake();
    expect(await forge.openPulls()).toEqual([]);
  });

  it('does not hide the one that another replica has merged', async () => {
    const { world, wake, forge } = await stalled();
    await world.start();
    await world.pass('5s');
    await wake();
    expect(await forge.pull(2)).toMatchObject({ state: 'closed' });
    expect(await world.record('catalog', 'outcome')).toMatchObject({ written: 1 });
  });
});
