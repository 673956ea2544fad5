import { recordPath } from '../../core/api/v1/paths.ts';
import { SECOND } from '../../core/base/time.ts';
import { LONGEST_RATE_WINDOW } from '../../core/config/policy.ts';
import { parseStampName } from '../../core/edit/stamp.ts';
import type { Attempt } from '../../core/incident/fold.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import type { Ending } from './authorise.ts';
import type { Executor } from './executors/executor.ts';
import type { Reconciler } from './job.ts';

async function lacksAny(snapshot: Snapshot, prefixes: string[]): Promise<boolean> {
  const entries = await Promise.all(
    (await snapshot.claims()).map(({ attempt }) =>
      snapshot.entry(recordPath({ path: attempt }, 'execution')),
    ),
  );
  return prefixes.some((prefix) => !entries.some((entry) => entry?.oid.startsWith(prefix)));
}

/**
 * A force push can drop a claim that no replica remembers, and the attempt then looks as if it had
 * yet to run. Its stamp gives it away: a write since the diagnosis, by a claim that is not on record.
 */
export async function findLostClaim(
  { records, clock }: Reconciler,
  { diagnosis }: Attempt,
  first: Executor,
): Promise<Ending | undefined> {
  // An older claim's pointer may be gone.
  const since = Math.max(diagnosis?.at ?? 0, clock.now() - LONGEST_RATE_WINDOW);
  const writers = [...(await first.stamps())].flatMap(([name, { at }]) => {
    const { claim, mark } = parseStampName(name);
    return at + SECOND > since && (mark === 'do' || mark === 'do-begun') ? claim : [];
  });
  // Another replica may have claimed a moment ago.
  const isLost =
    writers.length > 0 &&
    (await lacksAny(records.latest, writers)) &&
    (await lacksAny(await records.sync(), writers));
  if (!isLost) return undefined;
  return {
    result: 'unknown',
    reason:
      'its target has the stamp of a claim that the repository does not hold, so it has probably run and history was rewritten. Pullcord will not run it again, and cannot undo it',
  };
}
