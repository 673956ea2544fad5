import type { Execution, Outcome } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { branchOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import { flawsOf } from '../../core/govern/claim.ts';
import { addedProposal, decide } from '../../core/govern/decide.ts';
import { passes, reasonsOf, type Decision } from '../../core/govern/decision.ts';
import { otherDrafter } from '../../core/govern/drafter.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import { endsAt } from '../../core/incident/status.ts';
import type { PullFinder, PullReader } from '../../ports/forge.ts';
import { rulesFor } from '../../runtime/context.ts';
import { waitUntil, type StepResult } from '../../runtime/queue.ts';
import { gatherCase, gatherPull, type PullFacts } from '../../store/case.ts';
import { commitThatAdded } from '../../store/git/tree.ts';
import { Snapshot } from '../../store/snapshot.ts';
import { doubtAboutRecovery } from '../../tools/recovery.ts';
import type { Reconciler } from './job.ts';

export type Ending = Pick<Outcome, 'result' | 'reason'>;

export interface Merge extends PullFacts {
  number: number;
  /** The commit that brought the proposal in. */
  commit: Oid;
}

/** The merged pull request that added this very content at this very path. */
async function findMerge(
  forge: PullReader & PullFinder,
  snapshot: Snapshot,
  attempt: Attempt,
): Promise<Merge | undefined> {
  const path = recordPath(attempt, 'proposal');
  const commit = await commitThatAdded(snapshot.git, snapshot.commit, path);
  for (const number of await forge.pullsThatMerged(commit)) {
    const pull = await forge.pull(number);
    if (!pull?.merge) continue;
    const facts = await gatherPull(forge, snapshot, pull);
    const added = facts.changes.find((change) => change.path === path && !change.before);
    if (added?.after?.oid === attempt.merged) return { ...facts, number, commit };
  }
  return undefined;
}

/**
 * How long the forge gets to say which pull request made a commit. It gets longer once it has said
 * that the attempt's own was merged, since the answer is then all but sure to come.
 */
const PATIENCE = { usual: MINUTE, ownMerged: 10 * MINUTE };

/** Gives that pull request, or when to ask again, or nothing once it is plain that there is none. */
export async function awaitMerge(
  { forge, clock }: Reconciler,
  snapshot: Snapshot,
  attempt: Attempt,
  notes: { missingSince?: Time },
): Promise<Merge | StepResult | undefined> {
  // A slow answer is as old as its question.
  const askedAt = clock.now();
  const merge = await findMerge(forge, snapshot, attempt);
  notes.missingSince = merge ? undefined : (notes.missingSince ?? clock.now());
  if (notes.missingSince === undefined) return merge;
  const waited = askedAt - notes.missingSince;
  if (waited < PATIENCE.usual) return waitUntil(clock.now() + 2 * SECOND);
  const mayCome =
    waited < PATIENCE.ownMerged && (await forge.pullFrom(branchOf(attempt)))?.state === 'merged';
  return mayCome ? waitUntil(clock.now() + 10 * SECOND) : undefined;
}

export type Authority =
  | { kind: 'granted'; decision: Decision; proposal: Proposal }
  /** Another change to the target has yet to end, the alerts have paused, or new rules are being judged. */
  | { kind: 'held' }
  /** It has the proposal if that was in order, and only came too late. */
  | { kind: 'refused'; ending: Ending; proposal?: Proposal };

/** Decides again, on the rules and records as they are now. No status on the forge is looked at. */
export async function authorise(
  { telemetry, environment, rulesSettled }: Reconciler,
  snapshot: Snapshot,
  incident: Incident,
  attempt: Attempt,
  merge: Merge,
  now: Time,
): Promise<Authority> {
  if (!(await rulesSettled(snapshot))) return { kind: 'held' };
  // Nothing runs that this very version has not drafted again.
  const other = otherDrafter(attempt);
  if (other !== undefined) return { kind: 'refused', ending: { result: 'stale', reason: other } };
  const decision = decide(await gatherCase(snapshot, merge, now));
  const { proposal } = decision;
  const reasons = reasonsOf(decision);
  const refuse = (result: Ending['result'], reason: string): Authority => ({
    kind: 'refused',
    ending: { result, reason },
    proposal: result === 'blocked' ? undefined : proposal,
  });

  const decided = addedProposal(merge.changes);
  if (
    passes(decision) &&
    proposal &&
    decided?.path === recordPath(attempt, 'proposal') &&
    decided.after?.oid === attempt.merged
  ) {
    const ends = endsAt(incident, (await rulesFor(snapshot, environment)).config);
    if (ends === undefined || (await doubtAboutRecovery(telemetry, snapshot, incident, now)))
      return { kind: 'granted', decision, proposal };
    // Between two flaps there is nothing to fix, and no reason yet to throw the approval away.
    return ends > now
      ? { kind: 'held' }
      : refuse('withdrawn', 'the incident was over before it ran');
  }
  const only = (...rules: string[]): boolean =>
    reasons.length > 0 && reasons.every(({ rule }) => rules.includes(rule));
  if (only('held')) return { kind: 'held' };
  return refuse(
    only('stale', 'expiry', 'held') ? 'stale' : 'blocked',
    reasons.map(({ message }) => message).join('; ') || 'it is not what was decided',
  );
}

/**
 * Whether a claim that this process did not just make is one that a reconciler could have made:
 * its pull request is real, and deciding again at the commit before the claim allows it.
 */
export async function isAuthentic(
  forge: PullReader,
  snapshot: Snapshot,
  attempt: Attempt,
  execution: Execution,
): Promise<boolean> {
  const pull = await forge.pull(execution.pullRequest);
  if (!pull?.merge) return false;
  const claimed = await commitThatAdded(
    snapshot.git,
    snapshot.commit,
    recordPath(attempt, 'execution'),
  );
  const [parent] = (await snapshot.git.readCommit(claimed)).parents;
  if (parent === undefined) return false;
  const before = new Snapshot(snapshot.git, parent);
  const decision = decide(
    await gatherCase(before, await gatherPull(forge, before, pull), execution.at),
  );
  return flawsOf(execution, attempt, decision).length === 0;
}
