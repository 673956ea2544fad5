import type { Oid } from '../../core/api/v1/fields.ts';
import type { Time } from '../../core/base/time.ts';
import type { FileChange } from '../../core/govern/decision.ts';
import { MODE, type GitObjects } from '../../ports/repository.ts';
import { commitsHolding, diffCommits, diffTrees, entryAtCommit } from '../../store/git/tree.ts';

export interface HistoryEntry {
  commit: Oid;
  parents: Oid[];
  /** Never before a parent's, so that backdating a commit does not take it out of a period. */
  at: Time;
}

/**
 * Every commit, parents first. First parents alone would not do: after someone's `git pull`,
 * Pullcord's commits are on a second one.
 */
export async function gitHistory(git: GitObjects, head: Oid): Promise<HistoryEntry[]> {
  const done = new Map<Oid, HistoryEntry>();
  const stack = [head];
  for (let commit = stack.at(-1); commit !== undefined; commit = stack.at(-1)) {
    const { parents, at } = await git.readCommit(commit);
    const next = parents.find((parent) => !done.has(parent));
    if (next === undefined) {
      const earliest = parents.map((parent) => done.get(parent)?.at ?? at);
      done.set(commit, { commit, parents, at: Math.max(at, ...earliest) });
      stack.pop();
    } else stack.push(next);
  }
  return [...done.values()];
}

/** What a commit does under `incidents/`: against any one parent, and what no parent has. */
export async function recordChanges(
  git: GitObjects,
  { commit, parents }: HistoryEntry,
): Promise<{ changes: FileChange[]; introduced: FileChange[] }> {
  const folderAt = async (oid: Oid): Promise<Oid | undefined> => {
    const entry = await entryAtCommit(git, oid, 'incidents');
    return entry?.mode === MODE.folder ? entry.oid : undefined;
  };
  const own = await folderAt(commit);
  const theirs = parents.length > 0 ? await Promise.all(parents.map(folderAt)) : [undefined];
  const diffs = await Promise.all(theirs.map((from) => diffTrees(git, from, own, 'incidents/')));
  const [first = [], ...others] = diffs;
  const differing = others.map((diff) => new Set(diff.map(({ path }) => path)));
  return {
    changes: diffs.flat(),
    introduced: first.filter(({ path }) => differing.every((paths) => paths.has(path))),
  };
}

/**
 * The changes that brought in a proposal which `head` has. A clone does not say where a pull
 * request of several commits ends, so any run of commits that adds only the proposal will do.
 */
export async function changesThatAdded(
  git: GitObjects,
  head: Oid,
  path: string,
): Promise<FileChange[]> {
  const chain = (await commitsHolding(git, head, path)).reverse();
  const [added = head] = chain;
  let start: Oid | undefined = added;
  while (start !== undefined && (await entryAtCommit(git, start, path)))
    [start] = (await git.readCommit(start)).parents;

  for (const end of chain) {
    const [parent, merged] = (await git.readCommit(end)).parents;
    for (const from of merged === undefined ? [start] : [start, parent]) {
      const changes = await diffCommits(git, from, end);
      if (changes.length === 1 && changes[0]?.path === path) return changes;
    }
  }
  return diffCommits(git, start, added);
}
