import { changeTree } from '../../src/store/git/tree.ts';
import { memoryRepository } from '../support/memory-repository.ts';

async function filesIn(git, tree, known, prefix = '') {
  if (!known.has(prefix + tree)) {
    const files = [];
    for (const { name, mode, oid } of await git.readTree(tree)) {
      if (mode === '040000') files.push(...(await filesIn(git, oid, known, `${prefix}${name}/`)));
      else files.push([prefix + name, { oid, text: await git.readBlob(oid) }]);
    }
    known.set(prefix + tree, files);
  }
  return known.get(prefix + tree);
}

/** A repository whose default branch is watched: `onCommit` sees each commit that reaches it. */
export async function watchedRepository(clock, initial) {
  const git = memoryRepository();
  const [trees, byCommit] = [new Map(), new Map()];

  async function moved(from, to) {
    if (to === from) return;
    const { parents, tree, message, author } = await git.readCommit(to);
    await moved(from, parents[0]);
    const [before, after] = [watched.files, new Map(await filesIn(git, tree, trees))];
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (path) => before.get(path)?.oid !== after.get(path)?.oid,
    );
    byCommit.set(to, (watched.files = after));
    watched.onCommit?.({ message, author: author.name, before, after, changed });
  }

  const watched = {
    files: new Map(),
    filesAt: (commit) => byCommit.get(commit),
    read: (path, commit) => (commit ? byCommit.get(commit) : watched.files).get(path)?.text,
    repository: {
      ...git,
      async push(ref, from, to) {
        const result = await git.push(ref, from, to);
        if (result === 'pushed' && ref === git.main) await moved(from, to);
        return result;
      },
    },

    /** A force push. `onRewind` sees the files that it leaves behind. */
    async rewind(commit) {
      await git.push(git.main, await git.fetch(git.main), commit);
      const before = watched.files;
      watched.files = byCommit.get(commit);
      watched.onRewind?.({ before, after: watched.files });
    },

    /** A person's commit, on top of the default branch. */
    async commit(files, message, ref = git.main) {
      const parent = await git.fetch(git.main);
      const commit = await git.writeCommit({
        tree: await changeTree(git, parent && (await git.readCommit(parent)).tree, files),
        parents: parent ? [parent] : [],
        message: `${message}\n`,
        author: { name: 'oncall', email: 'oncall@shop.example' },
        at: clock.now(),
      });
      await watched.repository.push(ref, await git.fetch(ref), commit);
    },
  };
  await watched.commit(initial, 'Begin');
  return watched;
}
