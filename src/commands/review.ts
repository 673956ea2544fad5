import { branchOf, recordPath } from '../core/api/v1/paths.ts';
import { UserError } from '../core/base/errors.ts';
import { effectOfRevert } from '../core/govern/decide.ts';
import { passes } from '../core/govern/decision.ts';
import { describeClusterSwitch, howToLift } from '../core/govern/kill-switch.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import type { Reviewer } from '../ports/forge.ts';
import { revertMessage } from '../present/commit-messages.ts';
import { formatMessage } from '../present/commit.ts';
import { describeDecision, describeNotes } from '../present/decision.ts';
import { blocks } from '../present/style.ts';
import { readClusterSwitch } from '../runtime/kill-switch.ts';
import { findIncident } from '../store/find.ts';
import { changeTree } from '../store/git/tree.ts';
import type { Snapshot } from '../store/snapshot.ts';
import { View } from '../store/store.ts';
import type { CommandContext } from './shared/context.ts';
import { findPull, type DecidedPull } from './show.ts';

// What a hosted forge's buttons do, for the local forge.

async function findOpenPull(context: CommandContext, name: string): Promise<DecidedPull> {
  const found = await findPull(context, name);
  if (!found.pull)
    throw new UserError(
      `${name} has no open pull request. pullcord show ${found.incident.id} says where it stands.`,
    );
  return found;
}

export async function approve(
  context: CommandContext,
  name: string,
  reviewer: Reviewer,
): Promise<string> {
  const { pull } = await findOpenPull(context, name);
  await reviewer.approve(pull);
  const { decision } = await findOpenPull(context, String(pull.number));
  return `Approved pull request ${pull.number}.\n\n${describeDecision(decision, context.style)}`;
}

/** The checks see only the switch in git. A merge under this one would be blocked, and the fix lost. */
async function refuseUnderKillSwitch(
  { records, cluster }: CommandContext,
  environment: string,
): Promise<void> {
  const { settings } = await new View(records.latest, environment).rules();
  const found = await readClusterSwitch(cluster, environment, settings);
  if (found.state !== 'engaged') return;
  throw new UserError(
    `${describeClusterSwitch(found) ?? ''}, so this fix would be blocked. To lift it: ${howToLift(found)}`,
  );
}

export async function merge(context: CommandContext, name: string): Promise<string> {
  const { incident, pull, decision } = await findOpenPull(context, name);
  if (!passes(decision))
    throw new UserError(
      `Pull request ${pull.number} does not pass its checks.\n\n${describeDecision(decision, context.style)}`,
    );
  if (decision.proposal) await refuseUnderKillSwitch(context, decision.proposal.environment);
  if ((await context.forge.merge(pull)) !== 'merged')
    throw new UserError(
      `Pull request ${pull.number} has just been closed or merged by someone else.`,
    );
  if (!incident) return `Merged pull request ${pull.number}.`;
  const next =
    decision.kind === 'revert'
      ? 'undoes the change'
      : decision.proposal?.mode === 'live'
        ? 'makes the change'
        : 'tries it as a dry run';
  return blocks([
    decision.kind === 'revert' && describeNotes(decision.notes, context.style),
    `Merged pull request ${pull.number}. pullcord run now ${next}; follow it with pullcord show ${incident.id}.`,
  ]);
}

export async function close(context: CommandContext, name: string): Promise<string> {
  const { pull } = await findOpenPull(context, name);
  await context.forge.update(pull.number, { state: 'closed' });
  return `Closed pull request ${pull.number}. It is not proposed again unless you ask, with propose or retry.`;
}

function whatFollows({ execution, outcome, undo }: Attempt): string {
  if (undo) return `Nothing more is undone, since it has had its undo (${undo.result})`;
  if (execution?.proposal.mode === 'live') return 'pullcord run now undoes whatever it wrote';
  return outcome
    ? `There is nothing to undo, since it ended as ${outcome.result} and wrote nothing`
    : 'It has no claim on record, so pullcord run undoes it only if it finds that it had made one';
}

async function findMerged(
  { forge }: CommandContext,
  base: Snapshot,
  name: string,
): Promise<{ incident: Incident; attempt: Attempt; proposal: string }> {
  const { incident, pull } = await findIncident(base, forge, name);
  const attempt = incident.attempts.findLast(
    (found) => found.merged !== undefined && (!pull || branchOf(found) === pull.branch),
  );
  if (!attempt) throw new UserError(`${name} has no merged proposal to revert.`);
  const proposal = recordPath(attempt, 'proposal');
  if (attempt.outcome?.result === 'unknown' && !attempt.execution)
    throw new UserError(
      `${incident.id} has no claim that says what to undo: ${attempt.outcome.reason}. Change the values back by hand; ${proposal} has them.`,
    );
  return { incident, attempt, proposal };
}

/** What `revert` would bring back, in the words of the check on a hosted forge. It changes nothing. */
export async function describeRevert(context: CommandContext, name: string): Promise<string> {
  const found = await findMerged(context, context.records.latest, name);
  const { notes } = effectOfRevert(found.proposal, found);
  return `If you revert ${found.incident.id}:\n${describeNotes(notes, context.style)}`;
}

/** Removes the proposal from the default branch, which is all that `git revert` of its merge does. */
export async function revert(context: CommandContext, name: string): Promise<string> {
  const { records, clock, operator } = context;
  const { repository } = records;
  for (let base = records.latest; ; base = await records.sync()) {
    const { incident, attempt, proposal } = await findMerged(context, base, name);
    const commit = await repository.writeCommit({
      tree: await changeTree(repository, await base.tree(), { [proposal]: null }),
      parents: [base.commit],
      message: formatMessage(revertMessage(incident, attempt)),
      author: { name: operator.login, email: operator.id },
      at: clock.now(),
    });
    if ((await repository.push(repository.main, base.commit, commit)) === 'pushed') {
      return `Reverted. ${whatFollows(attempt)}; follow it with pullcord show ${incident.id}.`;
    }
  }
}
