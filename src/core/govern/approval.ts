import type { Consent, Member, Review } from '../api/v1/execution.ts';
import type { Account } from '../api/v1/fields.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { present, uniqueBy } from '../base/lists.ts';
import type { Time } from '../base/time.ts';
import type { People, Policy } from '../config/policy.ts';
import { undoMeans } from '../verbs/steps.ts';
import { check, type Check, type Reason } from './decision.ts';
import { grantedSince } from './grants.ts';
import { otherWorkloadsOf } from './policy.ts';

interface Requirement {
  count: number;
  singleOperator: boolean;
  /** If any are given, only they count. */
  only: People[];
  /** Whoever asked for the change cannot also vouch for it. */
  requester?: Account;
  /** For a forced proposal: one of these is enough. */
  breakGlass?: People;
}

interface Approval {
  check: Check;
  approvers: Account[];
  brokeGlass: boolean;
}

function isRisky({ blast, steps }: Proposal): boolean {
  return blast === 'high' || steps.some((step) => undoMeans(step) === 'impossible');
}

/** Whether any policy could let it. A grant is for one service, and says nothing of restarting another. */
export function couldMergeItself(proposal: Proposal): boolean {
  const isAlone = otherWorkloadsOf(proposal).length === 0;
  return proposal.blast === 'low' && !isRisky(proposal) && !proposal.requestedBy && isAlone;
}

/** `setbackAt` is the latest that the base branch knows of, which may be later than the proposal. */
export function grantOf(
  proposal: Proposal,
  policy: Policy,
  setbackAt: Time = -1,
): 'none' | 'suspended' | 'in-force' {
  const since = couldMergeItself(proposal) ? grantedSince(policy, proposal) : undefined;
  if (since === undefined) return 'none';
  // A record that could not be read is not a clean one.
  const { record, setbackAt: known = -1 } = proposal.prediction;
  return record === null || Math.max(setbackAt, known) >= since ? 'suspended' : 'in-force';
}

export function requirementOf(proposal: Proposal, policy: Policy, setbackAt?: Time): Requirement {
  const { reversible, risky } = policy.approvals;
  const count = isRisky(proposal) ? Math.max(risky, reversible) : reversible;
  return {
    count: grantOf(proposal, policy, setbackAt) === 'in-force' ? 0 : count,
    singleOperator: policy.singleOperator,
    only: policy.approvers.filter(({ services }) => services.includes(proposal.service.name)),
    requester: proposal.requestedBy,
    breakGlass: proposal.forced === undefined ? undefined : policy.breakGlass,
  };
}

function isAmong(member: Member, { users, teams }: People): boolean {
  const listed = (names: string[], name: string): boolean =>
    names.some((other) => other.toLowerCase() === name.toLowerCase());
  return listed(users, member.login) || member.teams.some((team) => listed(teams, team));
}

/** Each writer's last word before the merge. A comment is not a word on the matter. */
function decidingReviews({ reviews, merge }: Consent): Review[] {
  const opinions = reviews.filter(
    ({ by, state, at }) =>
      by.canWrite && !by.bot && state !== 'commented' && at <= (merge?.at ?? Infinity),
  );
  return uniqueBy(opinions, ({ by }) => by.id);
}

function accountOf({ id, login, bot }: Account): Account {
  return { id, login, bot };
}

export function logins(accounts: Account[], none = 'nobody'): string {
  return accounts.map(({ login }) => login).join(', ') || none;
}

export function namesOf(groups: People[]): string[] {
  return groups.flatMap(({ users, teams }) => [...users, ...teams]);
}

export function judgeApproval(consent: Consent, requirement: Requirement): Approval {
  const { count, singleOperator, only, requester, breakGlass } = requirement;
  const deciding = decidingReviews(consent);
  const objectors = deciding
    .filter(({ state }) => state === 'changes-requested')
    .map(({ by }) => by);
  const approving = deciding
    .filter(({ state, current }) => state === 'approved' && current)
    .map(({ by }) => by)
    .filter(
      ({ id, verified }) =>
        singleOperator || (verified && id !== requester?.id && id !== consent.author.id),
    );
  const eligible = (member: Member): boolean =>
    only.length === 0 || only.some((people) => isAmong(member, people));
  const breakers = breakGlass ? approving.filter((member) => isAmong(member, breakGlass)) : [];
  const merger = consent.merge?.by;
  const operator =
    singleOperator && merger?.canWrite && !merger.bot && eligible(merger) ? [merger] : [];
  const counted = [...approving.filter(eligible), ...breakers, ...operator];
  const approvers = uniqueBy(counted.map(accountOf), ({ id }) => id);

  const enough =
    count === 0 || (singleOperator ? !merger || operator.length > 0 : approvers.length >= count);
  const named = namesOf(only).join(', ');
  const reasons = present<Reason>(
    objectors.length > 0 && {
      rule: 'approval',
      message: `${logins(objectors)} requested changes`,
      clear: 'They approve, or their review is dismissed.',
    },
    breakGlass !== undefined &&
      breakers.length === 0 && {
        rule: 'approval',
        message: 'Forced: needs the approval of someone whom policy lets break glass',
        clear: `One of these approves: ${namesOf([breakGlass]).join(', ') || 'nobody is listed under breakGlass'}.`,
      },
    breakGlass === undefined &&
      !enough && {
        rule: 'approval',
        message: singleOperator
          ? 'It was not merged by a person who may approve it'
          : `${approvers.length} of ${count} ${count === 1 ? 'approval' : 'approvals'}`,
        clear: deciding.some(({ by }) => !by.verified)
          ? 'Names on the local forge are self-asserted, so set singleOperator: true in the policy.'
          : `Approve this content, as ${named ? `one of ${named}` : 'someone with write access'} who did not ask for it.`,
      },
  );

  const merging = named ? `A merge by one of ${named}` : "The operator's merge";
  const unneeded = count === 0 ? 'No approval is needed' : `${merging} is the approval`;
  const passed =
    approvers.length > 0
      ? `${breakGlass ? 'Forced, and approved' : 'Approved'} by ${logins(approvers)}`
      : unneeded;
  return { check: check(reasons, passed, 'pending'), approvers, brokeGlass: breakers.length > 0 };
}
