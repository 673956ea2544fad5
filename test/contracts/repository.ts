import { expect, it } from 'vitest';
import { TooLarge } from '../../src/ports/repository.ts';
import { changeTree, diffCommits } from '../../src/store/git/tree.ts';
import { Snapshot } from '../../src/store/snapshot.ts';
import { START } from '../support/world.ts';

/** Builds a commit, and pushes nothing. */
export async function commitOn(repository, parent, files) {
  return repository.writeCommit({
    tree: await changeTree(repository, parent && (await repository.readCommit(parent)).tree, files),
    parents: parent ? [parent] : [],
    message: 'Change files\n',
    author: { name: 'oncall', email: 'oncall@shop.example' },
    at: START,
  });
}

/**
 * What every repository adapter must do. `world` gives `one` and `other`, which are two processes'
 * views of the same repository, with something on its default branch.
 */
export function repositoryContract(world) {
  it('gives another process the very commits and files that were pushed', async () => {
    const { one, other } = world();
    const base = await one.fetch(one.main);
    // Git sorts a folder as if its name ended in a slash, which puts it between these files.
    const files = { 'a.b': 'é😀\r\n', 'a/deep/er': '', a0: 'x' };
    const first = await commitOn(one, base, files);
    const second = await commitOn(one, first, { a0: null });
    expect(await other.fetch(other.main)).toBe(base);
    expect(await one.push(one.main, base, second)).toBe('pushed');

    expect(await other.fetch(other.main)).toBe(second);
    expect(await other.readCommit(second)).toMatchObject({
      parents: [first],
      message: 'Change files\n',
      author: { name: 'oncall', email: 'oncall@shop.example' },
      at: START,
    });
    for (const [path, text] of Object.entries(files))
      expect(await new Snapshot(other, first).read(path)).toBe(text);
    expect(await diffCommits(other, first, second)).toMatchObject([
      { path: 'a0', after: undefined },
    ]);
    await expect(other.readCommit('1'.repeat(40))).rejects.toThrow();
  });

  it('leaves a file unread that is past the limit asked for, and no other', async () => {
    const { one, other } = world();
    const [base, text] = [await one.fetch(one.main), 'é'.repeat(500)];
    await one.push(one.main, base, await commitOn(one, base, { limited: text }));
    const { oid } = await new Snapshot(other, await other.fetch(other.main)).entry('limited');
    await expect(other.readBlob(oid, 999)).rejects.toThrow(TooLarge);
    expect(await other.readBlob(oid, 1000)).toBe(text);
  });

  it('moves a branch only from where the pusher says that it is', async () => {
    const { one, other } = world();
    const [ref, base] = ['refs/heads/pullcord/2026/cart/1', await one.fetch(one.main)];
    const [mine, next] = [
      await commitOn(one, base, { b: '1' }),
      await commitOn(one, base, { b: '2' }),
    ];
    expect(await one.fetch(ref)).toBeUndefined();
    expect(await one.push(ref, base, mine)).toBe('moved');
    expect(await one.push(ref, undefined, mine)).toBe('pushed');
    expect(await one.push(ref, undefined, next)).toBe('moved');
    expect(await one.push(ref, base, next)).toBe('moved');
    expect(await other.fetch(ref)).toBe(mine);
    expect(await one.push(ref, mine, next)).toBe('pushed');
  });

  it('lets exactly one of several pushes at once through', async () => {
    const { one, other } = world();
    const [base] = await Promise.all([one.fetch(one.main), other.fetch(other.main)]);
    const pushers = [one, other, one, other];
    const commits = await Promise.all(pushers.map((by, n) => commitOn(by, base, { race: `${n}` })));
    const answers = await Promise.all(pushers.map((by, n) => by.push(by.main, base, commits[n])));
    expect(answers.toSorted()).toEqual(['moved', 'moved', 'moved', 'pushed']);
    for (const view of [one, other])
      expect(await view.fetch(view.main)).toBe(commits[answers.indexOf('pushed')]);
  });
}
