import type { Result } from '../api/v1/execution.ts';
import { SETBACKS, slug } from '../api/v1/paths.ts';
import type { Run } from '../api/v1/prediction.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { DAY, SECOND, toInstant, type Time } from '../base/time.ts';
import type { Policy } from '../config/policy.ts';
import { setText } from '../edit/yaml-text.ts';
import { lastSetback } from '../predict/lessons.ts';

export type Granted = Pick<Proposal, 'environment' | 'action'> & { service: { name: string } };

/** The outcomes that suspend a grant. The rest are a fix, or say nothing of the action. */
export const SETBACK_RESULTS: Result[] = [
  'partly-fixed',
  'no-effect',
  'made-worse',
  'failed',
  'unknown',
  'reverted',
];

/** Since when policy has let this action merge by itself here, if it does at all. */
export function grantedSince(
  { autoMerge }: Policy,
  { environment, action, service }: Granted,
): Time | undefined {
  const grants = autoMerge.filter(
    (grant) =>
      grant.action === action &&
      grant.services.includes(service.name) &&
      (grant.environment ?? environment) === environment,
  );
  return grants.length > 0 ? Math.max(...grants.map(({ since = 0 }) => since)) : undefined;
}

function nameOf({ environment, action, service }: Granted): string {
  return `${environment}.${slug(service.name)}.${action}`;
}

/**
 * Holds a pointer, named by its time, for each miss, revert or return, so that a suspension never
 * lapses. It does so with no grant too, since one may be waiting in a pull request.
 */
export function setbackFolder(granted: Granted): string {
  return `${SETBACKS}/${nameOf(granted)}`;
}

const BRANCH = 'pullcord-learn/';

/** A grant that was suspended may be earned again, and that is a new question, on a new branch. */
export function grantBranch(granted: Granted, replaces: Time = 0): string {
  return `${BRANCH}${nameOf(granted)}.${Math.floor(replaces / SECOND)}`;
}

export function isGrantBranch(branch: string, environment: string): boolean {
  return branch.startsWith(`${BRANCH}${environment}.`) && /\.\d+$/.test(branch);
}

export type Grant = Granted & { since: Time };

/** The grant that a branch offers, from the policy as that branch has it. */
export function grantOn(branch: string, policy: Policy, environment: string): Grant | undefined {
  const granted = policy.autoMerge
    .flatMap(({ action, services }) =>
      services.map((name) => ({ environment, action, service: { name } })),
    )
    .find((each) => branch.replace(/\.\d+$/, '') === `${BRANCH}${nameOf(each)}`);
  const since = granted && grantedSince(policy, granted);
  return granted && since !== undefined ? { ...granted, since } : undefined;
}

/** The text of a policy file, with the grant added. */
export function withGrant(text: string, { action, environment, service, since }: Grant): string {
  return setText(text, {
    path: ['autoMerge', { action, environment, since: toInstant(since) }, 'services'],
    value: [service.name],
  });
}

/**
 * The wins that earn a grant, if there are enough, and from when they do. They are those since the
 * last setback, and each must be a day old, because a cause that returns within a day takes a win away.
 */
export function earningRuns(
  runs: Run[],
  needed: number,
  setbackAt: Time | undefined,
): { wins: Run[]; earnedAt: Time } | undefined {
  const refusals = runs.filter(({ result }) => result === 'rejected').map(({ at }) => at);
  const since = Math.max(setbackAt ?? 0, lastSetback(runs) ?? 0, ...refusals);
  const wins = runs.filter(({ at }) => at > since);
  const deciding = wins.toSorted((a, b) => a.at - b.at)[needed - 1];
  return deciding && { wins, earnedAt: deciding.at + DAY };
}

/** What has become of a grant that is on offer, going by the default branch. */
export function offerStateOf(
  grant: Grant,
  policy: Policy,
  setbackAt: Time = -1,
): 'untrue' | 'granted' | 'due' {
  if (setbackAt >= grant.since) return 'untrue';
  return (grantedSince(policy, grant) ?? -1) > setbackAt ? 'granted' : 'due';
}
