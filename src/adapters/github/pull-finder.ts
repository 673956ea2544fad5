import type { Oid } from '../../core/api/v1/fields.ts';
import { same } from '../../core/base/json.ts';
import { MINUTE, toTime, type Time } from '../../core/base/time.ts';
import type { PullFinder, PullReader, PullRequest } from '../../ports/forge.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { memo } from '../../store/git/cache.ts';
import { diffCommits } from '../../store/git/tree.ts';
import { pullOf, type Scope } from './pulls.ts';

/** How many closed pull requests are looked through. An older merge is left to the index. */
const LATEST = 100;

/** A merge is dated within this of the commits that GitHub makes for it. */
const SLACK = MINUTE;

interface Merged {
  pull: PullRequest;
  /** Where the merge left the default branch. */
  tip: Oid;
}

export function pullFinder(
  { client, branch }: Scope,
  git: GitObjects,
  reader: Pick<PullReader, 'mergeBase'>,
): PullFinder {
  const { paginate, rest, repo, paged } = client;
  const joins = memo<Oid[]>(LATEST);

  async function list(filter: { state: 'open' | 'all'; head?: string }): Promise<PullRequest[]> {
    const found = await paginate(rest.pulls.list, { ...paged, base: branch, ...filter });
    return found.map((pull) => pullOf(client, pull));
  }

  async function* mergedSince(time: Time): AsyncGenerator<Merged> {
    const order = { state: 'closed', sort: 'updated', direction: 'desc' } as const;
    const pages = paginate.iterator(rest.pulls.list, { ...paged, base: branch, ...order });
    let seen = 0;
    for await (const { data } of pages) {
      for (const found of data) {
        if (toTime(found.updated_at) < time) return;
        // Version 2026-03-10 of the API drops `merge_commit_sha`, and requests name an earlier one.
        if (found.merged_at && found.merge_commit_sha)
          yield { pull: pullOf(client, found), tip: found.merge_commit_sha };
      }
      if ((seen += data.length) >= LATEST) return;
    }
  }

  /** What a merge commit added to the branch. */
  const joined = (before: Oid, tip: Oid): Promise<Oid[]> =>
    joins(tip, async () => {
      const basehead = `${before}...${tip}`;
      const { data } = await rest.repos.compareCommitsWithBasehead({ ...repo, basehead });
      return data.commits.map(({ sha }) => sha);
    });

  /** A rebase lands a copy of each of the pull request's commits, making the very same changes. */
  async function isCopy(commit: Oid, { pull, tip }: Merged): Promise<boolean> {
    const start = await reader.mergeBase(pull);
    let [copy, original]: (Oid | undefined)[] = [tip, pull.head];
    while (copy !== undefined && original !== undefined && original !== start) {
      const belowCopy: Oid | undefined = (await git.readCommit(copy)).parents[0];
      const belowOriginal: Oid | undefined = (await git.readCommit(original)).parents[0];
      const made = await diffCommits(git, belowCopy, copy);
      if (!same(made, await diffCommits(git, belowOriginal, original))) return false;
      if (copy === commit) return true;
      [copy, original] = [belowCopy, belowOriginal];
    }
    return false;
  }

  async function brought(commit: Oid, at: Time, merged: Merged): Promise<boolean> {
    if (merged.tip === commit) return true;
    // A merge that the clone does not have yet came after the commit, which it does have.
    const tip = await git.readCommit(merged.tip).catch(() => undefined);
    const [before, other] = tip?.parents ?? [];
    if (!tip || before === undefined) return false;
    if (other !== undefined)
      return other === merged.pull.head && (await joined(before, merged.tip)).includes(commit);
    return Math.abs(tip.at - at) <= SLACK && isCopy(commit, merged);
  }

  return {
    openPulls: () => list({ state: 'open' }),
    async pullFrom(from) {
      const found = await list({ state: 'all', head: `${repo.owner}:${from}` });
      const newestFirst = found.filter(({ own }) => own).sort((a, b) => b.number - a.number);
      return newestFirst.find(({ state }) => state === 'merged') ?? newestFirst[0];
    },
    // GitHub's index from commit to pull request is filled in some time after a merge, while a pull
    // request names its merge commit at once. So the latest merges are asked when the index has nothing.
    async pullsThatMerged(commit) {
      const asked = { ...paged, commit_sha: commit };
      const associated = await paginate(rest.repos.listPullRequestsAssociatedWithCommit, asked);
      const indexed = associated.filter(({ merged_at, base }) => merged_at && base.ref === branch);
      if (indexed.length > 0) return indexed.map(({ number }) => number);

      const { at } = await git.readCommit(commit);
      for await (const merged of mergedSince(at - SLACK))
        if (await brought(commit, at, merged)) return [merged.pull.number];
      return [];
    },
  };
}
