import type { Oid } from '../../core/api/v1/fields.ts';
import { same } from '../../core/base/json.ts';
import { MAX_FILE_BYTES } from '../../core/config/files.ts';
import { changesRules } from '../../core/govern/decide.ts';
import type { FileChange, FileVersion } from '../../core/govern/decision.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { isAncestor } from '../git/history.ts';
import { readWithin } from '../git/read-within.ts';
import { diffCommits } from '../git/tree.ts';

/** A change of rules, as it reached the default branch. A rebased pull request is one. */
export interface Landing {
  /** Left out where history no longer has the rules that were there before. */
  parent?: Oid;
  commit: Oid;
  pull?: number;
}

/** The same for any two commits with the same rules. It reads only the top of the tree. */
export async function rulesFingerprint(git: GitObjects, commit: Oid): Promise<string> {
  return (await git.readTree((await git.readCommit(commit)).tree))
    .filter(({ name }) => changesRules({ path: name }))
    .map(({ name, oid }) => `${name} ${oid}`)
    .join();
}

export async function haveSameRules(git: GitObjects, one: Oid, other: Oid): Promise<boolean> {
  return (await rulesFingerprint(git, one)) === (await rulesFingerprint(git, other));
}

export async function ruleChanges(
  git: GitObjects,
  from: Oid | undefined,
  to: Oid,
): Promise<FileChange[]> {
  return (await diffCommits(git, from, to)).filter(changesRules);
}

/**
 * A force push or a merge can bring back a pull request that was approved, and then reverted. To be
 * sure reads every commit since, which is spared where history is straight and its dates agree.
 */
async function cameAfter(
  git: GitObjects,
  since: Oid,
  commit: Oid,
  straight: boolean,
): Promise<boolean> {
  const isNewer = (await git.readCommit(commit)).at > (await git.readCommit(since)).at;
  return (straight && isNewer) || isAncestor(git, since, commit);
}

/** What has changed the rules since they were as at `since`, oldest first. */
export async function landingsSince(
  git: GitObjects,
  since: Oid | undefined,
  head: Oid,
  pullThatMerged: (commit: Oid) => Promise<number | undefined>,
): Promise<Landing[]> {
  if (since === undefined) return [{ commit: head }];
  const goal = await rulesFingerprint(git, since);
  const found: Landing[] = [];
  let straight = true;
  for (let commit = head; ;) {
    const own = await rulesFingerprint(git, commit);
    if (own === goal) break;
    const { parents } = await git.readCommit(commit);
    const fingerprints = await Promise.all(parents.map((oid) => rulesFingerprint(git, oid)));
    const pull =
      parents.length === 0 || fingerprints[0] === own ? undefined : await pullThatMerged(commit);
    // After someone's `git pull`, the default branch as it was is the second parent.
    const index =
      pull === undefined
        ? Math.max(0, fingerprints.indexOf(fingerprints.includes(own) ? own : goal))
        : 0;
    const parent = parents[index];
    // History was rewritten, so nothing in it vouches for the present rules.
    if (parent === undefined) return [{ parent: since, commit: head }];
    const [later] = found;
    if (pull !== undefined && later?.pull === pull) later.parent = parent;
    else if (fingerprints[index] !== own) found.unshift({ parent, commit, pull });
    if (pull === undefined && parents.length > 1) straight = false;
    commit = parent;
  }
  const [first] = found;
  return !first || (await cameAfter(git, since, first.commit, straight))
    ? found
    : [{ parent: since, commit: head }];
}

/** How many times each line is added, or taken out. */
async function linesChanged(git: GitObjects, { before, after }: FileChange): Promise<object> {
  const counts = new Map<string, number>();
  const add = async (file: FileVersion | undefined, step: number): Promise<void> => {
    const read = file?.plain ? await readWithin(git, file.oid, MAX_FILE_BYTES) : undefined;
    const text = read !== undefined && read.length <= MAX_FILE_BYTES ? read : (file?.oid ?? '');
    for (const line of text.split('\n')) counts.set(line, (counts.get(line) ?? 0) + step);
  };
  await add(before, -1);
  await add(after, 1);
  return Object.fromEntries([...counts].filter(([, count]) => count !== 0));
}

/** Whoever pushes a merge commit can put more in it than the pull request had. */
export async function landedAsProposed(
  git: GitObjects,
  landed: FileChange[],
  proposed: FileChange[],
): Promise<boolean> {
  for (const change of landed) {
    const theirs = proposed.find(({ path }) => path === change.path);
    if (!theirs) return false;
    if (same(theirs.after, change.after)) continue;
    // Only a file that had changed meanwhile needs merging line by line.
    if (same(theirs.before, change.before)) return false;
    if (!same(await linesChanged(git, theirs), await linesChanged(git, change))) return false;
  }
  return true;
}
