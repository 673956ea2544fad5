import type { Consent, Execution, Review } from '../api/v1/execution.ts';
import type { Account, Oid } from '../api/v1/fields.ts';
import { recordPath } from '../api/v1/paths.ts';
import { same } from '../base/json.ts';
import { present } from '../base/lists.ts';
import { formatTime, MINUTE } from '../base/time.ts';
import { ownerOfProposal } from '../incident/fold.ts';
import { fixSteps } from '../verbs/steps.ts';
import { judgeApproval, logins } from './approval.ts';
import { decide } from './decide.ts';
import { check, passes, reasonsOf, type Case, type Decision, type FileChange } from './decision.ts';
import { otherDrafter } from './drafter.ts';
import { readProposal } from './fix.ts';

/** A merge is dated by the forge's clock, and its claim by the reconciler's. */
const CLOCK_SKEW = 10 * MINUTE;

/**
 * Decides a claim again. Another version may have taken rules that this one refuses. But anyone who
 * can push can also break the rules for a commit, so all that can be checked without them still is.
 */
export function decideInHindsight(facts: Case, path: string, claim: Execution): Decision {
  const { attempt } = ownerOfProposal(facts.incidents, path);
  const [problem] = facts.rules.ok ? [] : facts.rules.problems;
  const other = attempt && otherDrafter(attempt);
  if (!problem || other === undefined) return decide(facts);

  const why = `since ${other} and this one refuses the rules of that time (${problem.file}:${problem.line}: ${problem.message})`;
  const rules = facts.added?.basisRules;
  if (rules?.ok) {
    const unchecked = `It was not decided again by the rules of its claim but by those of its diagnosis, ${why}`;
    return { ...decide({ ...facts, rules }), unchecked };
  }
  const reasons = decide(facts).governance.reasons.filter(({ rule }) => rule !== 'config');
  // No policy asks for less than this.
  const approval = judgeApproval(claim.consent, { quorums: [{ count: 0 }], singleOperator: true });
  return {
    kind: 'proposal',
    governance: check(reasons, claim.decision.governance),
    approval: approval.check,
    approvers: claim.approvers.filter(({ id }) => approval.approvers.some((by) => by.id === id)),
    proposal: readProposal(path, facts.added?.text ?? '').proposal,
    notes: [],
    unchecked: `It was not decided again, ${why}`,
  };
}

/** How a claim differs from what deciding again at `parent`, the commit before it, gives. */
export function inconsistenciesOf(
  execution: Execution,
  attempt: { path: string },
  decision: Decision,
  parent: Oid,
): string[] {
  const { approvers, consent } = execution;
  return present(
    ...flawsOf(execution, attempt, decision),
    !consent.merge && 'It records no merge',
    consent.merge && execution.at < consent.merge.at - CLOCK_SKEW && 'It is dated before its merge',
    !same(approvers, decision.approvers) &&
      `It names ${logins(approvers)} as approving, and its reviews give ${logins(decision.approvers)}`,
    execution.decision.rules !== parent &&
      `It names the rules at ${execution.decision.rules.slice(0, 7)}, and was committed on ${parent.slice(0, 7)}`,
  );
}

/** A login can change, so it is no part of who someone is. */
function isSameAccount(a: Account, b: Account): boolean {
  return a.id === b.id && a.bot === b.bot;
}

function isSameReview(a: Review, b: Review): boolean {
  return isSameAccount(a.by, b.by) && a.state === b.state && a.at === b.at;
}

/**
 * Compares a claim with its pull request as the forge shows it today. The forge keeps no history
 * of access, teams or logins, so a difference in those is only a note.
 */
export function compareWithForge(
  forge: string,
  { pullRequest, consent, approvers, proposal }: Execution,
  content: Oid | undefined,
  shown: { consent: Consent; changes: FileChange[] } | undefined,
): { flaws: string[]; notes: string[] } {
  const pull = `pull request ${pullRequest}`;
  const merge = shown?.consent.merge;
  if (!merge) return { flaws: [`${forge} shows no merged ${pull}`], notes: [] };
  const { author, reviews } = shown.consent;
  const [added, ...others] = shown.changes;

  const counted = consent.reviews.filter(
    ({ by, state, current }) =>
      state === 'approved' && current && approvers.some(({ id }) => id === by.id),
  );
  const flaws = present(
    (added?.path !== proposal.path || added.after?.oid !== content || others.length > 0) &&
      `On ${forge}, ${pull} does not add this proposal and nothing else`,
    !isSameAccount(author, consent.author) && `On ${forge}, ${author.login} opened ${pull}`,
    !(consent.merge?.at === merge.at && isSameAccount(consent.merge.by, merge.by)) &&
      `On ${forge}, ${merge.by.login} merged ${pull}, at ${formatTime(merge.at)}`,
    ...counted
      .filter((review) => !reviews.some((real) => real.current && isSameReview(real, review)))
      .map(({ by }) => `${forge} does not show ${by.login}'s approval of this content in ${pull}`),
    ...reviews
      .filter(({ state, at }) => state === 'changes-requested' && at <= merge.at)
      .filter((real) => !consent.reviews.some((review) => isSameReview(real, review)))
      .map(({ by }) => `It leaves out ${by.login}'s request for changes in ${pull}`),
  );

  const recorded = [...counted.map(({ by }) => by), ...(consent.merge ? [consent.merge.by] : [])];
  const today = [...reviews.map(({ by }) => by), merge.by];
  const notes = approvers.flatMap(({ id }) => {
    const [then, now] = [recorded, today].map((members) => members.find((by) => by.id === id));
    if (!then || !now) return [];
    const left = then.teams.filter((team) => !now.teams.includes(team));
    return present(
      now.login !== then.login && `The approver ${then.login} is called ${now.login} today`,
      !now.canWrite && `The approver ${now.login} has no write access today`,
      left.length > 0 && `The approver ${now.login} is not seen in ${left.join(', ')} today`,
    );
  });
  return { flaws, notes };
}

/** How a claim differs from what the decision allows. Nothing, for a claim that was governed. */
export function flawsOf(
  execution: Execution,
  attempt: { path: string },
  decision: Decision,
): string[] {
  const { proposal, steps, at } = execution;
  if (!passes(decision)) return reasonsOf(decision).map(({ message }) => message);
  if (proposal.path !== recordPath(attempt, 'proposal') || !same(proposal, decision.proposal)) {
    return ['It claims a proposal other than the one that was merged'];
  }
  return same(steps, fixSteps(proposal.steps, at))
    ? []
    : ['Its steps are not those of the proposal'];
}
