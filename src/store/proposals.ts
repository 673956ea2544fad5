import type { Outcome } from '../core/api/v1/execution.ts';
import { branchOf } from '../core/api/v1/paths.ts';
import type { PullFinder } from '../ports/forge.ts';
import { wasEverMerged } from './git/history.ts';
import type { Store } from './store.ts';

/**
 * How an attempt ends if a force push that nobody saw has dropped its merge. It then looks as if it
 * still waited for review, and any other ending would say that it never ran.
 */
export async function droppedMerge(
  { store, forge }: { store: Store; forge: PullFinder },
  attempt: { path: string },
): Promise<Pick<Outcome, 'result' | 'reason'> | undefined> {
  if ((await forge.pullFrom(branchOf(attempt)))?.state !== 'merged') return undefined;
  if (await wasEverMerged((await store.sync()).snapshot, attempt)) return undefined;
  return {
    result: 'unknown',
    reason:
      'its pull request was merged, but history has been rewritten without that merge, so only a person can tell whether it ran',
  };
}
