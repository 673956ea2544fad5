import { describe, expect, it } from 'vitest';
import { commitThatAdded } from '../../../src/store/git/tree.ts';
import { githubForgeWorld } from '../../support/github-forge.ts';

describe('while GitHub has not indexed a merge', () => {
  it.each(['merge', 'squash', 'rebase'])(
    'finds the pull request of each commit that a %s brought, and of no other',
    async (method) => {
      const { repo, forge, repository } = await githubForgeWorld({ maxPageSize: 1 });
      await repo.commit('oncall', 'change', { first: '1' }, { message: 'Same words' });
      await repo.commit('oncall', 'change', { second: '2' });
      const { number } = await repo.openPull('oncall', 'change');
      await repo.commit('admin', 'main', { before: '' }, { message: 'Same words' });
      await repo.merge(number, 'oncall', { method });
      await repo.commit('admin', 'main', { after: '' });
      await repo.commit('oncall', 'later', { later: '' });
      const later = await repo.openPull('oncall', 'later');
      await repo.merge(later.number, 'oncall', { method });

      const tip = await repository.fetch(repository.main);
      const found = {};
      for (const file of ['start', 'before', 'first', 'second', 'after', 'later'])
        found[file] = await forge.pullsThatMerged(await commitThatAdded(repository, tip, file));
      expect(found).toEqual({
        ...{ start: [], before: [], after: [] },
        ...{ first: [number], second: [number], later: [later.number] },
      });
    },
  );
});

describe('while GitHub has not written refs/pull/N/head', () => {
  async function opened() {
    const world = await githubForgeWorld();
    await world.repo.commit('oncall', 'revert', { file: '' });
    const { number } = await world.repo.openPull('oncall', 'revert');
    return { ...world, pull: await world.forge.pull(number) };
  }

  it('reads the head from its branch', async () => {
    const { forge, repository, pull } = await opened();
    expect(await repository.fetch(`refs/pull/${pull.number}/head`)).toBeUndefined();
    expect(await forge.mergeBase(pull)).toBe(pull.base);
    expect(await repository.readCommit(pull.head)).toMatchObject({ parents: [pull.base] });
  });

  it("fails for a fork's head, and fetches it when asked again", async () => {
    const { forge, repository, clock, github, pull } = await opened();
    const forked = { ...pull, branch: 'only-in-the-fork' };
    await expect(forge.mergeBase(forked)).rejects.toThrow('the head of pull request 1');
    clock.time += github.pullRefLagMs;
    expect(await forge.mergeBase(forked)).toBe(pull.base);
    expect(await repository.readCommit(pull.head)).toMatchObject({ parents: [pull.base] });
  });
});
