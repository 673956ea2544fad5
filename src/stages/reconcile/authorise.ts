import type { OutcomeSummary } from '../../core/api/v1/execution.ts';
import { branchOf, recordPath } from '../../core/api/v1/paths.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import { flawsOf } from '../../core/govern/claim.ts';
import { addedProposal, decide } from '../../core/govern/decide.ts';
import { passes, reasonsOf } from '../../core/govern/decision.ts';
import { otherDrafter } from '../../core/govern/drafter.ts';
import { endsAt } from '../../core/incident/status.ts';
import type { Authorisation, Memory, Merge } from '../../core/reconcile/state.ts';
import { doubtAboutRecovery } from '../../runtime/recovery.ts';
import { decidePull, gatherCase, gatherPull } from '../../store/case.ts';
import { commitThatAdded } from '../../store/git/tree.ts';
import { Snapshot } from '../../store/snapshot.ts';
import type { View } from '../../store/store.ts';
import type { ClaimedPass, Pass } from './context.ts';

/** The merged pull request that added this very content at this very path. */
async function findMerge({ forge, attempt }: Pass, { snapshot }: View): Promise<Merge | undefined> {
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

/** Finds the merge, and decides on it. */
export async function authorise(pass: Pass, memory: Memory): Promise<Authorisation> {
  const { forge, store, clock, attempt } = pass;
  // A claim will not be decided again at a push, so it goes by the newest records.
  const view = (): View => (attempt.execution ? store.latest : pass.view);
  // A slow answer is as old as its question.
  const askedAt = clock.now();
  const merge = await findMerge(pass, view());
  if (merge) {
    memory.mergeMissingSince = undefined;
    return decideAgain({ ...pass, view: view() }, merge, clock.now());
  }
  const waited = askedAt - (memory.mergeMissingSince ??= clock.now());
  if (waited < PATIENCE.usual) return { kind: 'pending', until: clock.now() + 2 * SECOND };
  if (waited < PATIENCE.ownMerged && (await forge.pullFrom(branchOf(attempt)))?.state === 'merged')
    return { kind: 'pending', until: clock.now() + 10 * SECOND };
  const reason = attempt.execution
    ? 'its proposal is no longer the one that was merged'
    : 'it reached the default branch without a merged pull request that added it';
  return { kind: 'refused', outcome: { result: 'blocked', reason } };
}

/** Decides on the rules and records as they are in `view`. No status on the forge is looked at. */
export async function decideAgain(
  { telemetry, rulesSettled, view, incident, attempt }: Pass,
  merge: Merge,
  now: Time,
): Promise<Authorisation> {
  const { snapshot } = view;
  const pending = { kind: 'pending', until: now + (attempt.execution ? 5 : 2) * SECOND } as const;
  if (!(await rulesSettled(snapshot))) return pending;
  const decision = decide(await gatherCase(snapshot, merge, now));
  const { proposal } = decision;
  const reasons = reasonsOf(decision);
  const only = (...rules: string[]): boolean =>
    reasons.length > 0 && reasons.every(({ rule }) => rules.includes(rule));
  const isLate = only('stale', 'expiry', 'held');
  const refuse = (result: OutcomeSummary['result'], reason: string): Authorisation => ({
    kind: 'refused',
    outcome: { result, reason },
    proposal: result !== 'blocked' && (passes(decision) || isLate) ? proposal : undefined,
  });
  // Nothing is claimed that this very version has not drafted again. What another has claimed is finished.
  const other = attempt.execution ? undefined : otherDrafter(attempt);
  if (other !== undefined) return refuse('stale', other);

  const decided = addedProposal(merge.changes);
  if (
    passes(decision) &&
    proposal &&
    decided?.path === recordPath(attempt, 'proposal') &&
    decided.after?.oid === attempt.merged
  ) {
    const ends = endsAt(incident, (await view.rules()).config);
    if (ends === undefined || (await doubtAboutRecovery(telemetry, snapshot, incident, now)))
      return { kind: 'granted', merge, proposal, decision };
    // Between two flaps there is nothing to fix, and no reason yet to throw the approval away.
    return ends > now ? pending : refuse('withdrawn', 'the incident was over before it ran');
  }
  if (only('held')) return pending;
  return refuse(
    isLate ? 'stale' : 'blocked',
    reasons.map(({ message }) => message).join('; ') || 'it is not what was decided',
  );
}

/**
 * Whether a claim that this process did not just make is one that a reconciler could have made:
 * its pull request is real, and deciding again at the commit before the claim allows it.
 */
export async function isAuthentic(pass: ClaimedPass): Promise<boolean> {
  const { forge, store, attempt, execution } = pass;
  const { git, commit } = store.latest.snapshot;
  const pull = await forge.pull(execution.pullRequest);
  if (!pull?.merge) return false;
  const claimed = await commitThatAdded(git, commit, recordPath(attempt, 'execution'));
  const [parent] = (await git.readCommit(claimed)).parents;
  if (parent === undefined) return false;
  const before = new Snapshot(git, parent);
  const decision = await decidePull(forge, before, pull, execution.at);
  return flawsOf(execution, attempt, decision).length === 0;
}
