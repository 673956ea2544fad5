import { describe, expect, it } from 'vitest';
import { localForge } from '../../src/adapters/local/forge.ts';
import { approve, merge } from '../../src/commands/review.ts';
import { show } from '../../src/commands/show.ts';
import { status } from '../../src/commands/status.ts';
import { changeTree } from '../../src/store/git/tree.ts';
import { Snapshot } from '../../src/store/snapshot.ts';
import { workload } from '../support/declared.ts';
import { localWorld, OPERATOR, SHOP_FILES, shopFiles } from '../support/world.ts';

const SWITCH = { kind: 'ConfigMap', namespace: 'default', name: 'pullcord-kill-switch' };
const SALE = { name: 'sale', from: '2026-03-01 00:00', to: '2026-04-01 00:00', timeZone: 'UTC' };

async function overloaded(options) {
  const world = await localWorld(options);
  world.shop.setLoad('catalog', 2.4);
  const pull = await world.pull('catalog');
  const run = async (command, ...args) =>
    world.noticed(await command(await world.context(), String(pull.number), ...args));
  return Object.assign(world, { first: pull, run });
}

async function pushTo({ repository, clock, noticed }, branch, parent, files) {
  const commit = await repository.writeCommit({
    tree: await changeTree(repository, (await repository.readCommit(parent)).tree, files),
    ...{ parents: [parent], message: 'Edit\n', at: clock.now() },
    author: { name: OPERATOR.login, email: OPERATOR.id },
  });
  const ref = `refs/heads/${branch}`;
  await noticed(await repository.push(ref, await repository.fetch(ref), commit));
  return commit;
}

const checksOn = async ({ forge }, commit) =>
  (await forge.statuses(commit)).map(({ state }) => state);

describe('a proposal that is edited on its branch', () => {
  async function edited() {
    const world = await overloaded();
    const { branch, head } = world.first;
    const path = `${(await world.attempt('catalog')).path}/proposal.yaml`;
    const text = await new Snapshot(world.repository, head).read(path);
    const commit = await pushTo(world, branch, head, { [path]: text.replace('add: 2', 'add: 4') });
    return { world, commit, putBack: () => pushTo(world, branch, commit, { [path]: text }) };
  }

  it('fails its check, and runs only once the edit is taken back', async () => {
    const { world, commit, putBack } = await edited();
    expect(await checksOn(world, commit)).toContain('failure');
    await expect(world.run(merge)).rejects.toThrow(/parameters is not what the diagnosis/);
    expect(await world.forge.merge(world.first)).toBe('not-merged');
    expect(await checksOn(world, await putBack())).toEqual(['success', 'success']);
    await world.run(merge);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
    expect(await world.replicas('catalog')).toBe(4);
  });

  it('runs in neither form if it is merged all the same', async () => {
    const { world } = await edited();
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'blocked' });
    expect(world.shop.cluster.writes).toEqual([]);
  });
});

describe("the cluster's kill switch", () => {
  const engage = ({ shop }) => shop.cluster.put('ConfigMap', { metadata: SWITCH });
  const overview = async (world) => status(await world.context());

  it('shows in the status, and blocks for good a fix that is merged under it', async () => {
    const world = await overloaded();
    expect((await overview(world)).text).toContain('Kill switch: off.');
    engage(world);
    const { text, data } = await overview(world);
    expect(text).toContain('engaged by the ConfigMap default/pullcord-kill-switch');
    expect([text.includes('Kill switch: off'), data.killSwitch.engaged]).toEqual([false, true]);
    await expect(world.run(merge)).rejects.toThrow(/would be blocked/);

    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'blocked' });
    world.shop.cluster.remove(SWITCH);
    await world.pass('5m');
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('is not called off while it cannot be read, and then only delays a fix', async () => {
    const world = await overloaded();
    const { cluster } = world.shop;
    const get = cluster.get.bind(cluster);
    cluster.get = (ref) =>
      ref.name === SWITCH.name ? Promise.reject(new Error('no answer')) : get(ref);
    expect((await overview(world)).text).toMatch(
      /cannot be read \(no answer\).*so it may be engaged/,
    );
    await world.run(merge);
    await world.pass('3m');
    expect(cluster.writes).toEqual([]);
    delete cluster.get;
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
  });

  it('keeps a fix that merges by itself open until it is lifted', async () => {
    const autoMerge = [{ action: 'scale-up', services: ['catalog'] }];
    const world = await localWorld({ policy: { autoMerge } });
    engage(world);
    world.shop.setLoad('catalog', 2.4);
    await world.pull('catalog');
    await world.pass('2m');
    expect(await world.forge.openPulls()).toHaveLength(1);
    world.shop.cluster.remove(SWITCH);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
  });
});

describe('rules for some services only', () => {
  it('hold a fix until two people have approved it', async () => {
    const world = await overloaded({ policy: { approvers: [{ tiers: ['standard'], count: 2 }] } });
    expect((await world.run(show)).text).toContain('Needs 2 approvals, and then a merge.');
    await world.run(approve, world.forge);
    await expect(world.run(merge)).rejects.toThrow('1 of 2 approvals');
    const colleague = { id: 'second@shop.example', login: 'second', bot: false };
    await world.run(approve, localForge(world.repository, world.clock, colleague));
    await world.run(merge);
    expect((await world.record('catalog', 'execution')).approvers).toEqual([OPERATOR, colleague]);
  });

  it.each([
    ['catalog', { result: 'blocked', reason: 'The freeze "sale" is in force for catalog' }],
    ['cart', { result: 'fixed' }],
  ])('freeze %s and no other, even past the checks', async (service, outcome) => {
    const world = await overloaded({ policy: { freezes: [{ ...SALE, services: [service] }] } });
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject(outcome);
  });

  it('propose no action that is for another environment', async () => {
    const catalog = SHOP_FILES['catalogs/shop.yaml'];
    const world = await localWorld({
      settings: { environments: { production: {}, staging: { context: 'staging' } } },
      files: {
        'catalogs/shop.yaml': catalog.replace(
          '- name: scale-up\n',
          '$&    environments: [staging]\n',
        ),
      },
    });
    world.shop.setLoad('catalog', 2.4);
    const { declined } = await world.record('catalog', 'diagnosis');
    expect(declined).toMatchObject({ code: 'no-action' });
  });
});

it('names a service that is nowhere in the check on a change of rules', async () => {
  const world = await localWorld();
  world.shop.cluster.put('DaemonSet', workload('ledger', {}, 'DaemonSet'));
  const files = shopFiles({ policy: { live: { production: ['ledger', 'catalgo'] } } });
  await pushTo(world, 'go-live', await world.repository.fetch(world.repository.main), files);
  const { number } = await world.noticed(
    await world.forge.open({ branch: 'go-live', title: 'Go live', body: '' }),
  );
  const [{ body }] = await world.forge.comments(number);
  expect(body).toMatch(/catalgo.* is neither declared nor in the cluster.*Did you mean .*catalog/);
  expect(body.match(/neither declared/g)).toHaveLength(1);
});
