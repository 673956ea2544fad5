import { expect, it } from 'vitest';
import { ensureComment } from '../../src/runtime/forge/comment.ts';
import { commitThatAdded } from '../../src/store/git/tree.ts';
import { Snapshot } from '../../src/store/snapshot.ts';
import { commitFiles } from '../support/world.ts';
import { commitOn } from './repository.ts';

/**
 * What every forge adapter must do. `world` gives Pullcord's `forge` and `repository`, and what
 * oncall does by hand: `approve(pull)` and `comment(number, body)`.
 */
export function forgeContract(world) {
  async function open(name) {
    const { forge, repository } = world();
    const [branch, base] = [`pullcord/${name}`, await repository.fetch(repository.main)];
    const head = await commitOn(repository, base, { [name]: 'proposed' });
    await repository.push(`refs/heads/${branch}`, undefined, head);
    const pull = await forge.open({ branch, title: name, body: 'Why.' });
    expect(pull).toMatchObject({ branch, head, title: name, own: true, state: 'open' });
    return { ...pull, from: base };
  }

  it('merges an approved pull request once, and at once leads back to it from the file', async () => {
    const { forge, repository, approve } = world();
    const pull = await open('merged');
    await commitFiles(repository, { meanwhile: 'a record' });
    await approve(pull);
    const [review, ...others] = await forge.reviews(pull.number);
    expect(others).toEqual([]);
    expect(review).toMatchObject({ state: 'approved', commit: pull.head, by: { login: 'oncall' } });
    expect(await forge.member(review.by, [])).toMatchObject({ canWrite: true, bot: false });
    expect(await forge.pullsThatMerged(pull.head)).toEqual([]);

    expect(await forge.merge(pull)).toBe('merged');
    expect(await forge.merge(pull)).toBe('not-merged');
    const main = new Snapshot(repository, await repository.fetch(repository.main));
    expect([await main.read('merged'), await main.read('meanwhile')]).toEqual([
      'proposed',
      'a record',
    ]);
    const added = await commitThatAdded(repository, main.commit, 'merged');
    expect(await forge.pullsThatMerged(added)).toEqual([pull.number]);
    expect(await forge.pullsThatMerged((await repository.readCommit(added)).parents[0])).toEqual(
      [],
    );
    const merged = await forge.pull(pull.number);
    expect(merged).toMatchObject({ state: 'merged', merge: { at: expect.any(Number) } });
    expect(await forge.mergeBase(merged)).toBe(pull.from);
  });

  it('keeps one pull request for a branch, with its newest statuses and one comment of its own', async () => {
    const { forge, comment } = world();
    const { number, branch, head, ...pull } = await open('closed');
    await expect(forge.open({ branch, title: 'Again', body: '' })).rejects.toThrow();
    await forge.update(number, { title: 'New title', body: 'New body.' });
    expect(await forge.openPulls()).toMatchObject([
      { number, title: 'New title', body: 'New body.' },
    ]);

    for (const state of ['pending', 'success'])
      await forge.setStatus(head, { context: 'check', state, description: state });
    expect(await forge.statuses(head)).toEqual([
      { context: 'check', state: 'success', description: 'success', own: true },
    ]);

    await comment(number, '<!-- pullcord:status -->\nCopied by a person');
    for (const text of ['Running', 'Fixed']) await ensureComment(forge, number, 'status', text);
    expect(await forge.comments(number)).toMatchObject([
      { own: false, body: expect.stringContaining('Copied by a person') },
      { own: true, body: expect.stringContaining('Fixed') },
    ]);

    await forge.update(number, { state: 'closed' });
    expect(await forge.merge({ ...pull, number, branch, head })).toBe('not-merged');
    expect(await forge.pullFrom(branch)).toMatchObject({ number, state: 'closed' });
    expect(await forge.openPulls()).toEqual([]);
  });

  it('merges neither another head than the one named, nor over a change to the same file', async () => {
    const { forge, repository } = world();
    const pull = await open('conflict');
    const other = await commitOn(repository, pull.from, { unreviewed: '' });
    expect(await forge.merge({ ...pull, head: other })).toBe('not-merged');
    const main = await commitFiles(repository, { conflict: 'by someone else' });
    expect(await forge.merge(pull)).toBe('not-merged');
    expect(await repository.fetch(repository.main)).toBe(main);
  });

  it('finds the merged pull request of a branch, though a later one has been opened from it', async () => {
    const { forge, repository } = world();
    const first = await open('twice');
    await forge.merge(first);
    const ref = `refs/heads/${first.branch}`;
    const again = await commitOn(repository, await repository.fetch(repository.main), {
      again: '',
    });
    await repository.push(ref, await repository.fetch(ref), again);
    const late = await forge.open({ branch: first.branch, title: 'Late', body: '' });
    expect(await forge.pullFrom(first.branch)).toMatchObject({ number: first.number });
    await forge.update(late.number, { state: 'closed' });
  });

  it('finds nothing where there is nothing', async () => {
    const { forge } = world();
    expect(await forge.pull(999)).toBeUndefined();
    expect(await forge.pullFrom('pullcord/absent')).toBeUndefined();
    await forge.deleteBranch('pullcord/absent');
  });
}
