import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { audit } from '../../../src/commands/audit/audit.ts';
import { revert } from '../../../src/commands/review.ts';
import { status } from '../../../src/commands/status.ts';
import { divergence } from '../../../src/store/git/history.ts';
import { filesIn } from '../../../src/store/git/tree.ts';
import { calm, overloaded } from '../../support/actions.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles } from '../../support/world.ts';

const SCALE = [{ verb: 'scale', by: 2 }];
const settings = { notifications: { routes: [{ name: 'oncall', type: 'webhook' }] } };

const tipOf = ({ repository }) => repository.fetch(repository.main);
const forcePush = async (world, to) =>
  world.repository.push(world.repository.main, await tipOf(world), to);
const filesAt = async ({ repository }, commit) =>
  filesIn(repository, (await repository.readCommit(commit)).tree);
const told = ({ notices }) => notices.filter(({ text }) => /history was changed/.test(text));
const findings = async (world) => (await audit(world.repository, await tipOf(world), {})).findings;

/** A fix that has been written. `marks` are the commits before its incident, its merge and its claim. */
async function ran(steps = SCALE) {
  const world = await overloaded(steps, { settings });
  const incident = await tipOf(world);
  const pull = await world.pull('catalog');
  const merge = await tipOf(world);
  await world.forge.merge(pull);
  const claim = await tipOf(world);
  await world.noticed();
  expect(world.shop.cluster.writes).toHaveLength(1);
  return Object.assign(world, { before: { incident, merge, claim } });
}

async function revertByCommand(world) {
  return world.noticed(await revert(await world.context(), (await world.incident('catalog')).id));
}

describe('a force push', () => {
  it.each([
    ['claim', 'running'],
    ['merge', 'running'],
    ['incident', 'running'],
    ['claim', 'down'],
  ])(
    'to before the %s, with Pullcord %s, loses nothing and can still be reverted',
    async (mark, how) => {
      const world = await ran();
      const whole = await filesAt(world, await tipOf(world));
      if (how === 'down') await world.stop();
      await forcePush(world, world.before[mark]);
      await (how === 'down' ? world.start() : world.noticed());
      expect(await filesAt(world, await tipOf(world))).toEqual(whole);

      expect(await world.record('catalog', 'outcome')).toMatchObject({
        result: 'fixed',
        written: 1,
      });
      expect(world.shop.cluster.writes).toHaveLength(1);
      expect(told(world)).toEqual([
        expect.objectContaining({ text: expect.stringMatching(/Put back records of catalog-/) }),
      ]);
      expect((await status(await world.context(), world)).text).toContain('force push');

      calm(world);
      await revertByCommand(world);
      expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
      expect(await world.replicas('catalog')).toBe(2);
      expect(await findings(world)).toEqual([]);
    },
  );

  it('never has a restart run twice', async () => {
    const world = await ran([{ verb: 'restart' }]);
    await forcePush(world, world.before.claim);
    await world.noticed();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ written: 1 });
    expect(world.shop.cluster.writes).toHaveLength(1);
  });

  it('that is followed by a revert while Pullcord is down ends in the undo', async () => {
    const world = await ran();
    await world.stop();
    await forcePush(world, world.before.claim);
    expect(await revert(await world.context(), 'catalog')).toContain('no claim on record');
    await world.start();
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
  });

  it('leaves a closed incident closed, its revert reverted and its setback standing', async () => {
    const world = await ran();
    await world.record('catalog', 'outcome');
    calm(world);
    await revertByCommand(world);
    await world.until(async () => (await world.incident('catalog')).resolution);
    await world.pass('1m');
    const whole = await filesAt(world, await tipOf(world));
    expect([...whole.keys()].join()).toContain('setbacks');
    await forcePush(world, world.before.claim);
    await world.noticed();
    expect(await filesAt(world, await tipOf(world))).toEqual(whole);
    expect(world.shop.cluster.writes).toHaveLength(2);
  });

  it('that purges a file gets the records back, and never the commit that held the file', async () => {
    const world = await ran();
    const leak = await world.commit({ '.env': 'PASSWORD=opensesame' });
    await world.record('catalog', 'outcome');
    await forcePush(world, world.before.claim);
    await world.commit({ 'README.md': 'A commit on the new history' });
    const { latest } = world.app.records;
    expect((await world.attempt('catalog')).outcome.result).toBe('fixed');
    expect([await latest.read('.env'), await latest.read('README.md')]).toEqual([
      undefined,
      'A commit on the new history',
    ]);
    expect((await divergence(world.repository, leak, latest.commit)).lost).toContain(leak);
    await revertByCommand(world);
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
  });

  it('that clears an incident away gets none of its later records back', async () => {
    const world = await ran();
    const { path } = await world.incident('catalog');
    await world.record('catalog', 'outcome');
    await world.stop();
    await forcePush(world, world.before.merge);
    await commitFiles(world.repository, { [path]: null, 'incidents/open': null });
    await world.start();
    const left = [...(await filesAt(world, await tipOf(world))).keys()];
    expect(left.filter((file) => file.startsWith(path))).toEqual([]);
  });

  it('that drops no record is told of, and changes nothing', async () => {
    const world = await overloaded(SCALE, { settings });
    const before = await tipOf(world);
    await world.commit({ 'README.md': 'A slip' });
    await world.noticed(await forcePush(world, before));
    expect(await tipOf(world)).toBe(before);
    expect(told(world).map(({ text }) => text)).toEqual([expect.stringContaining('No record')]);
  });

  it('is not acted on while the records cannot be put back', async () => {
    const world = await ran();
    await forcePush(world, world.before.claim);
    const push = vi.spyOn(world.repository, 'push').mockRejectedValue(new Error('HTTP 500'));
    await world.noticed();
    await world.pass('10m');
    expect(JSON.stringify(world.app.stalled())).toContain('cannot be put back yet');
    push.mockRestore();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed', written: 1 });
  });

  it.each([
    ['claim', SCALE],
    ['claim', [{ verb: 'restart' }]],
    ['merge', SCALE],
  ])(
    'to before the %s that nobody saw leaves the fix unknown, and not run again',
    async (mark, steps) => {
      const world = await ran(steps);
      await world.stop();
      await forcePush(world, world.before[mark]);
      await world.start({ state: stateInMemory() });
      expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'unknown' });
      await expect(revertByCommand(world)).rejects.toThrow(/no claim that says|no merged proposal/);
      expect(world.shop.cluster.writes).toHaveLength(1);
      expect(JSON.stringify(world.notices)).toContain('rewritten');
    },
  );
});

describe('a commit that removes records', () => {
  it('gets a claim put back', async () => {
    const world = await ran();
    const { path } = await world.attempt('catalog');
    await world.commit({ [`${path}/execution.yaml`]: null });
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed', written: 1 });
    expect(told(world)).toHaveLength(1);
  });

  it('may clear a whole incident away', async () => {
    const world = await ran();
    calm(world);
    await world.until(async () => (await world.incident('catalog')).resolution);
    await world.pass('10m');
    await world.stop();
    const cleared = await commitFiles(world.repository, {
      [(await world.incident('catalog')).path]: null,
    });
    await world.start();
    expect([await tipOf(world), told(world)]).toEqual([cleared, []]);
  });
});

describe('how two tips diverge', () => {
  it('finds lost commits exactly when the old tip is no ancestor of the new', async () => {
    const graph = fc.array(fc.array(fc.nat(5), { maxLength: 2 }), { minLength: 2, maxLength: 30 });
    const property = fc.asyncProperty(graph, fc.nat(), fc.nat(), async (backs, a, b) => {
      const [git, commits] = [memoryRepository(), []];
      for (const [index, back] of backs.entries()) {
        const parents = back.flatMap((steps) => commits[index - 1 - steps] ?? []);
        const oid = await git.writeCommit({
          parents: parents.map((each) => each.oid),
          at: index * 1000,
        });
        commits.push({
          oid,
          history: new Set([oid, ...parents.flatMap(({ history }) => [...history])]),
        });
      }
      const [from, to] = [a, b].map((index) => commits[index % commits.length]);
      const { lost, base } = await divergence(git, from.oid, to.oid);
      expect(lost.length === 0).toBe(to.history.has(from.oid));
      expect(lost).toEqual(
        expect.arrayContaining([...from.history].filter((oid) => !to.history.has(oid))),
      );
      expect(from.history.has(base) && to.history.has(base)).toBe(
        [...from.history].some((oid) => to.history.has(oid)),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
