import type { OutcomeSummary } from '../core/api/v1/execution.ts';
import type { Oid } from '../core/api/v1/fields.ts';
import { branchOf, recordPath, type AttemptRecord } from '../core/api/v1/paths.ts';
import type { Time } from '../core/base/time.ts';
import type { Attempt } from '../core/incident/fold.ts';
import type { PullFinder } from '../ports/forge.ts';
import type { GitObjects } from '../ports/repository.ts';
import { entryAtCommit } from './git/tree.ts';
import type { Snapshot } from './snapshot.ts';
import type { Store } from './store.ts';

// What only history can tell about an attempt's proposal.

function recordsOf(
  git: GitObjects,
  attempt: { path: string },
): (commit: Oid, record: AttemptRecord) => Promise<boolean> {
  return async (commit, record) =>
    (await entryAtCommit(git, commit, recordPath(attempt, record))) !== undefined;
}

/** Whether any commit since an attempt's diagnosis has held its proposal. */
async function wasEverMerged(
  { git, commit }: Snapshot,
  attempt: { path: string },
): Promise<boolean> {
  const [has, commits] = [recordsOf(git, attempt), new Set([commit])];
  for (const oid of commits) {
    if (await has(oid, 'proposal')) return true;
    if (!(await has(oid, 'diagnosis'))) continue;
    for (const parent of (await git.readCommit(oid)).parents) commits.add(parent);
  }
  return false;
}

/** When an attempt's proposal reached the default branch, if its outcome was there first. */
export async function lateMergeOf(
  { git, commit }: Snapshot,
  attempt: Attempt,
): Promise<Time | undefined> {
  if (!attempt.merged || !attempt.outcome) return undefined;
  const has = recordsOf(git, attempt);
  for (let child = await git.readCommit(commit); ;) {
    const [parent] = child.parents;
    if (parent === undefined || !(await has(parent, 'outcome'))) return undefined;
    if (!(await has(parent, 'proposal'))) return child.at;
    child = await git.readCommit(parent);
  }
}

/**
 * How an attempt ends if a force push that nobody saw has dropped its merge. It then looks as if it
 * still waited for review, and any other ending would say that it never ran.
 */
export async function droppedMerge(
  { store, forge }: { store: Store; forge: PullFinder },
  attempt: { path: string },
): Promise<OutcomeSummary | undefined> {
  if ((await forge.pullFrom(branchOf(attempt)))?.state !== 'merged') return undefined;
  if (await wasEverMerged((await store.sync()).snapshot, attempt)) return undefined;
  return {
    result: 'unknown',
    reason:
      'its pull request was merged, but history has been rewritten without that merge, so only a person can tell whether it ran',
  };
}
