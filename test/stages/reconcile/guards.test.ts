import { describe, expect, it } from 'vitest';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { encodeRecord } from '../../../src/core/api/v1/codec.ts';
import { Execution } from '../../../src/core/api/v1/execution.ts';
import { draftAtBasis } from '../../../src/store/case.ts';
import { changeTree, entryAtCommit } from '../../../src/store/git/tree.ts';
import { overload } from '../../support/cases.ts';
import { localWorld, OPERATOR, shopFiles } from '../../support/world.ts';

// The cases that depend on how GitHub behaves are in test/adapters/github/guards.test.ts.

const settings = { notifications: { routes: [{ name: 'team', type: 'webhook' }] } };

/** A single operator's merge is the approval here, so only the guard under test can refuse. */
async function offered(policy = {}) {
  const world = await localWorld({ policy, settings });
  overload(world);
  const pull = await world.pull('catalog');
  const path = `${(await world.attempt('catalog')).path}/proposal.yaml`;
  const { oid } = await entryAtCommit(world.repository, pull.head, path);
  return { world, pull, path, text: await world.repository.readBlob(oid) };
}

/** Opens a pull request of one's own, and merges it whatever its checks say. */
async function mergeOwn(world, files) {
  const { repository, forge, clock } = world;
  const parent = await repository.fetch(repository.main);
  const commit = await repository.writeCommit({
    tree: await changeTree(repository, (await repository.readCommit(parent)).tree, files),
    ...{ parents: [parent], message: 'By hand\n', at: clock.now() },
    author: { name: OPERATOR.login, email: OPERATOR.id },
  });
  await repository.push('refs/heads/by-hand', undefined, commit);
  const pull = await world.noticed(
    await forge.open({ branch: 'by-hand', title: 'Mine', body: '' }),
  );
  const [governance] = await forge.statuses(commit);
  expect(governance).toMatchObject({ context: 'pullcord/governance', state: 'failure' });
  expect(await world.noticed(await forge.merge(pull))).toBe('merged');
}

const told = (world, text) => world.notices.some((notice) => text.test(notice.text));

async function expectRefused(world, why, { result = 'blocked', attempt = 1 } = {}) {
  expect(await world.record('catalog', 'outcome', attempt)).toMatchObject({
    ...{ result, written: 0 },
    reason: expect.stringMatching(why),
  });
  await world.pass('90s');
  expect(world.shop.cluster.writes).toEqual([]);
  expect(told(world, why)).toBe(true);
}

describe('none of these reaches the cluster', () => {
  it('a proposal pushed straight to main', async () => {
    const { world, path, text } = await offered();
    await world.commit({ [path]: text });
    await expectRefused(world, /without a merged pull request/);
  });

  it('a proposal pushed straight to main that needs no approval', async () => {
    const { world, path, text } = await offered();
    const policy = { autoMerge: [{ action: 'scale-up', services: ['catalog'] }] };
    await world.commit({ ...shopFiles({ policy, settings }), [path]: text });
    // The next proposal would rightly merge itself.
    await sendCommand(await world.context(), undefined, 'mute', 'catalog', ['1h']);
    await expectRefused(world, /without a merged pull request/);
  });

  it('an old proposal copied to a new attempt', async () => {
    const { world, pull, path, text } = await offered();
    await world.noticed(await world.forge.update(pull.number, { state: 'closed' }));
    await mergeOwn(world, { [path.replace('/1/', '/2/')]: text });
    await expectRefused(world, /no diagnosis that chose an action/, { attempt: 2 });
  });

  it('an old proposal copied to a new folder', async () => {
    const { world, path, text } = await offered();
    await mergeOwn(world, { [path.replace('catalog-', 'copy-')]: text });
    await world.pass('90s');
    expect(world.shop.cluster.writes).toEqual([]);
    expect(told(world, /Nothing runs from a folder.*copy-/)).toBe(true);
  });

  it('a dry-run proposal, merged after policy goes live', async () => {
    const { world, pull } = await offered({ live: {} });
    await world.stop();
    await world.commit(shopFiles({ settings }));
    await world.forge.merge(pull);
    await world.start();
    await expectRefused(world, /made as dry-run, and policy now says live/, { result: 'stale' });
  });

  it('a proposal that was dry-run, once policy goes live', async () => {
    const { world } = await offered({ live: {} });
    await world.merge('catalog');
    await world.commit(shopFiles({ settings }));
    await expectRefused(world, /replicas 2 → 4/, { result: 'dry-run' });
    expect((await world.pull('catalog')).title).not.toMatch(/Dry run/);
  });

  it('a pull request that also loosens policy', async () => {
    const tiers = { critical: { floor: 0.99 }, standard: { floor: 0.99 } };
    const { world, path, text } = await offered({ tiers });
    await mergeOwn(world, { ...shopFiles({ settings }), [path]: text });
    await expectRefused(world, /also changes policies\/default.yaml/);
  });

  it('a change of records that is merged past its checks, which notifies', async () => {
    const { world, path } = await offered();
    await mergeOwn(world, { [path.replace('incidents/', 'Incidents/')]: 'anything\n' });
    expect(world.notices.at(-1).text).toMatch(
      /^oncall merged a change to the records past its checks/,
    );
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('a pull request that also edits the workflow', async () => {
    const { world, path, text } = await offered();
    await mergeOwn(world, { [path]: text, '.github/workflows/pullcord.yml': 'on: push\n' });
    await expectRefused(world, /also changes .github\/workflows/);
  });

  it('steps edited by hand', async () => {
    const { world, path, text } = await offered();
    await mergeOwn(world, { [path]: text.replace('after: 4', 'after: 5') });
    await expectRefused(world, /field steps is not what/);
  });

  it('a parameter out of range', async () => {
    const { world, path, text } = await offered();
    await mergeOwn(world, {
      [path]: text.replace('add: 2', 'add: 9').replace('after: 4', 'after: 11'),
    });
    await expectRefused(world, /add .*1 to 5/);
  });

  it('a forged execution record, and then a revert', async () => {
    const { world, pull, path, text } = await offered();
    const [incident, at] = [await world.incident('catalog'), world.clock.now()];
    const proposal = await draftAtBasis(world.app.records.latest, incident, incident.attempts[0]);
    // Its `after` is what is live, so undoing it would be a write of its `before`.
    const steps = proposal.steps.map((step) => ({ ...step, before: 0, after: 2 }));
    const execution = encodeRecord(Execution, {
      ...{ at, pullRequest: pull.number, approvers: [OPERATOR], steps, baseline: null, proposal },
      decision: { rules: proposal.basis, governance: 'Allowed', approval: 'Approved' },
      consent: { author: pull.author, reviews: [] },
    });
    await world.commit({ [path]: text, [path.replace('proposal', 'execution')]: execution });
    await world.revert('catalog');
    expect(await world.record('catalog', 'undo')).toMatchObject({ steps: [] });
    await expectRefused(world, /no merged and approved pull request/);
  });

  it('a revert of a revert', async () => {
    const { world, path, text } = await offered();
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    await world.revert('catalog');
    await world.record('catalog', 'undo');
    world.shop.cluster.writes.length = 0;

    await mergeOwn(world, { [path]: text });
    await world.pass('90s');
    expect(world.shop.cluster.writes).toEqual([]);
    expect(world.notices.filter(({ kind }) => kind === 'ignored')).toMatchObject([
      { text: expect.stringContaining('merged after that attempt had ended') },
    ]);
  });

  it('a proposal that a person closed, merged after all', async () => {
    const { world, pull, path, text } = await offered();
    await world.noticed(await world.forge.update(pull.number, { state: 'closed' }));
    await mergeOwn(world, { [path]: text });
    await world.pass('90s');
    expect(world.shop.cluster.writes).toEqual([]);
    expect(world.notices.map(({ kind }) => kind)).toEqual(['proposed', 'ignored']);
  });

  it('a symlink whose target reads as the proposal', async () => {
    const { world, path, text } = await offered();
    const oid = await world.repository.writeBlob(text);
    await mergeOwn(world, { [path]: { mode: '120000', oid } });
    await expectRefused(world, /not a plain file/);
  });

  it.each([
    ['another case', (path) => path.replace('incidents', 'Incidents')],
    ['a padded number', (path) => path.replace('/1/', '/01/')],
    ['a step up and down', (path) => path.replace('/1/', '/2/../1/')],
  ])('a path trick: %s', async (_name, trick) => {
    const { world, path, text } = await offered();
    await mergeOwn(world, { [trick(path)]: text });
    await world.pass('90s');
    expect(world.shop.cluster.writes).toEqual([]);
    expect((await world.forge.comments(2))[0].body).toContain('It changes the record');
  });
});
