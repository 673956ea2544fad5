import type { Consent, Member, Review } from '../api/v1/execution.ts';
import type { Account } from '../api/v1/fields.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { present, uniqueBy } from '../base/lists.ts';
import type { Time } from '../base/time.ts';
import {
  approverLists,
  describePeople,
  describeQuorums,
  hasName,
  namesOf,
  quorumsOf,
  usualCount,
  withoutImplied,
  type Quorum,
} from '../config/approvers.ts';
import type { Config } from '../config/config.ts';
import type { People, Policy } from '../config/policy.ts';
import { undoMeans } from '../verbs/steps.ts';
import { check, type Check, type Reason } from './decision.ts';
import { grantedSince } from './grants.ts';
import { servicesAffected } from './policy.ts';

interface Requirement {
  /** Each must be met, and one approval may count towards several. */
  quorums: Quorum[];
  /** The merge itself meets the first quorum, and a name need not be verified. */
  singleOperator: boolean;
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

/** What `approvers` asks for each service that the fix touches. */
function quorumsFor(
  proposal: Proposal,
  config: Config,
  least: number,
): ReturnType<typeof quorumsOf>[] {
  const policy = config.policies.get(proposal.environment);
  const lists = policy ? approverLists(policy) : [];
  return servicesAffected(proposal, config).flatMap((subject) =>
    lists.map((approvers) => quorumsOf(approvers, subject, least)),
  );
}

/** A grant is for one service, and says nothing of touching another. It lifts no `count`. */
export function mayBeGranted(proposal: Proposal, config: Config): boolean {
  return (
    proposal.blast === 'low' &&
    !isRisky(proposal) &&
    !proposal.requestedBy &&
    servicesAffected(proposal, config).length === 1 &&
    quorumsFor(proposal, config, 0).every(({ stated }) => stated.length === 0)
  );
}

/** `setbackAt` is the latest that the base branch knows of, which may be later than the proposal. */
export function grantOf(
  proposal: Proposal,
  config: Config,
  policy: Policy,
  setbackAt: Time = -1,
): 'none' | 'suspended' | 'in-force' {
  const since = mayBeGranted(proposal, config) ? grantedSince(policy, proposal) : undefined;
  if (since === undefined) return 'none';
  // A record that could not be read is not a clean one.
  const { record, setbackAt: known = -1 } = proposal.prediction;
  return record === null || Math.max(setbackAt, known) >= since ? 'suspended' : 'in-force';
}

export function requiredApprovals(
  proposal: Proposal,
  config: Config,
  policy: Policy,
  setbackAt?: Time,
): Requirement {
  const { singleOperator } = policy;
  const isGranted = grantOf(proposal, config, policy, setbackAt) === 'in-force';
  const least = isGranted ? 0 : singleOperator ? 1 : usualCount(policy, isRisky(proposal));
  const all = quorumsFor(proposal, config, least);
  const [first = { count: least }, ...others] = withoutImplied(all.map(({ usual }) => usual));
  const more = [...others, ...all.flatMap(({ stated }) => stated)];
  return {
    quorums: singleOperator ? [first, ...withoutImplied(more)] : withoutImplied([first, ...more]),
    singleOperator,
    requester: proposal.requestedBy,
    breakGlass: proposal.forced === undefined ? undefined : policy.breakGlass,
  };
}

/** The terms of approval, as a sentence for whoever reviews the fix. */
export function describeRequirement({ quorums, singleOperator, breakGlass }: Requirement): string {
  const [first, ...others] = quorums;
  if (breakGlass)
    return `Needs a break-glass approval, from ${describePeople(namesOf([breakGlass]))}.`;
  if (first?.count === 0) return 'Policy lets it merge by itself once its checks pass.';
  if (!singleOperator) return `Needs ${describeQuorums(quorums)}.`;
  const merge = first?.from && `merge by ${describePeople(first.from)}`;
  if (others.length > 0) return `Needs ${describeQuorums(others)}, and then a ${merge ?? 'merge'}.`;
  return `${merge ? `A ${merge}` : 'Your merge'} is the approval.`;
}

/** Only a team has a slash in its name. */
function isAmong({ login, teams }: Member, names: string[] | undefined): boolean {
  return names?.some((name) => hasName(name.includes('/') ? teams : [login], name)) ?? true;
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

export function judgeApproval(consent: Consent, requirement: Requirement): Approval {
  const { quorums, singleOperator, requester, breakGlass } = requirement;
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
  const [{ count, from } = { count: 1 }] = quorums;
  const eligible = approving.filter((by) => quorums.some((quorum) => isAmong(by, quorum.from)));
  const breakers = breakGlass ? approving.filter((by) => isAmong(by, namesOf([breakGlass]))) : [];
  const merger = consent.merge?.by;
  const operator =
    singleOperator && merger?.canWrite && !merger.bot && isAmong(merger, from) ? [merger] : [];
  const approvers = uniqueBy(
    [...eligible, ...breakers, ...operator].map(accountOf),
    ({ id }) => id,
  );

  const howToApprove = (names: string[] | undefined): string =>
    !singleOperator && deciding.some(({ by }) => !by.verified)
      ? 'Names on the local forge are self-asserted, so set singleOperator: true in the policy.'
      : `Approve this content, as ${names ? `one of ${names.join(', ') || 'nobody'}` : 'someone with write access'}${singleOperator ? '' : ' who did not ask for it'}.`;
  function shortfall(quorum: Quorum, index: number): Reason | false {
    const clear = howToApprove(quorum.from);
    if (singleOperator && index === 0) {
      const message = 'It was not merged by a person who may approve it';
      return count > 0 && !!merger && operator.length === 0 && { rule: 'approval', message, clear };
    }
    const given = approving.filter((by) => isAmong(by, quorum.from)).length;
    const whose = quorums.length > 1 && quorum.from ? ` from ${describePeople(quorum.from)}` : '';
    const message = `${given} of ${quorum.count} approval${quorum.count === 1 ? '' : 's'}${whose}`;
    return given < quorum.count && { rule: 'approval', message, clear };
  }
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
    ...(breakGlass ? [] : quorums.map(shortfall)),
  );

  const merging = from ? `A merge by one of ${from.join(', ')}` : "The operator's merge";
  const unneeded = count === 0 ? 'No approval is needed' : `${merging} is the approval`;
  const passed =
    approvers.length > 0
      ? `${breakGlass ? 'Forced, and approved' : 'Approved'} by ${logins(approvers)}`
      : unneeded;
  return { check: check(reasons, passed, 'pending'), approvers, brokeGlass: breakers.length > 0 };
}
