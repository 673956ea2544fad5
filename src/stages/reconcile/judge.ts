import type { Outcome } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { incidentPathOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Time } from '../../core/base/time.ts';
import { judgePrediction, observe } from '../../core/predict/verdict.ts';
import type { Finding } from '../../core/predict/verification.ts';
import { readableIncidents } from '../../store/find.ts';
import { commitThatAdded, diffCommits } from '../../store/git/tree.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import type { Job, Reconciler } from './job.ts';

/** The commit that a claim was made on. Once a force push has taken that away, the one that brought it back. */
function claimedOn({ git, commit }: Snapshot, { attempt, execution }: Job): Promise<Oid> {
  const { rules } = execution.decision;
  return git.readCommit(rules).then(
    () => rules,
    () => commitThatAdded(git, commit, recordPath(attempt, 'execution')),
  );
}

/** Compares the prediction with the records, so that a restart in the window hides nothing. */
export async function judge(
  { records }: Reconciler,
  job: Job,
  finding: Finding,
  at: Time,
): Promise<Pick<Outcome, 'observed' | 'verdict'>> {
  const { latest } = records;
  const { execution } = job;
  // An incident that has closed since the claim is among what has changed since.
  const changes = await diffCommits(latest.git, await claimedOn(latest, job), latest.commit);
  const paths = new Set([
    ...(await latest.open()).incidents.map(({ path }) => path),
    ...changes.flatMap(({ path }) => incidentPathOf(path) ?? []),
  ]);
  const observed = observe(execution, await readableIncidents(latest, paths), at, finding.took);
  return { observed, verdict: judgePrediction(execution, { ...finding, observed }) };
}
