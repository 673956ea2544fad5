import { link } from '../../../commands/doctor/link.ts';
import type { Finding } from '../../../present/findings.ts';
import { repoOf, type Client } from '../client.ts';
import { absentOn } from '../rate-limit.ts';

export const REPOSITORY = link('repository');

/** Classic branch protection, which is apart from rulesets and has no bypass for all of its rules. */
interface Protection {
  requiresChecks: boolean;
  /** Only an admin can read these. */
  details?: {
    /** The ids of the Apps that may skip a pull request, if one is required. */
    skipPulls?: number[];
    /** The ids of the Apps that may push, if pushing is restricted. */
    mayPush?: number[];
    requiresSignatures: boolean;
    locked: boolean;
  };
}

interface RepositoryFacts {
  branch: string;
  settingsUrl: string;
  archived: boolean;
  hasIssues: boolean;
  hasPulls: boolean;
  protection: Protection | undefined;
}

function obstaclesIn({ requiresChecks, details }: Protection, appId: number): string[] {
  return [
    requiresChecks && 'requires status checks',
    details?.skipPulls?.includes(appId) === false && 'requires a pull request',
    details?.mayPush?.includes(appId) === false && 'restricts who can push',
    details?.requiresSignatures && 'requires signed commits',
    details?.locked && 'locks the branch',
  ].filter((obstacle) => typeof obstacle === 'string');
}

function judgeProtection(
  { branch, settingsUrl, protection }: RepositoryFacts,
  appId: number,
): Finding | undefined {
  if (!protection) return undefined;
  const obstacles = obstaclesIn(protection, appId);
  const move = `Move its rules into a ruleset that the App bypasses, and delete it at ${settingsUrl}/branches`;
  if (obstacles.length > 0)
    return REPOSITORY.fail(
      `Classic protection of ${branch} stops the App from pushing its records: it ${obstacles.join(', and ')}.`,
      move,
    );
  if (protection.details) return undefined;
  return REPOSITORY.fail(
    `${branch} has classic protection, and only an admin can see whether it lets the App push its records.`,
    `Run this with an admin's token in GH_TOKEN. Or: ${move}`,
  );
}

export function judgeRepository(facts: RepositoryFacts, appId: number): Finding[] {
  const { settingsUrl } = facts;
  return REPOSITORY.judge(
    [
      facts.archived &&
        REPOSITORY.fail(
          'It is archived, so nothing can be recorded.',
          `Unarchive it at ${settingsUrl}`,
        ),
      !facts.hasPulls &&
        REPOSITORY.fail(
          'Pull requests are turned off, so nothing can be proposed.',
          `Turn them on at ${settingsUrl}`,
        ),
      !facts.hasIssues &&
        REPOSITORY.fail(
          'Issues are turned off, so there is no dashboard to give commands on.',
          `Turn them on at ${settingsUrl}`,
        ),
      judgeProtection(facts, appId),
    ],
    "Issues and pull requests are on, and no classic branch protection is in the App's way.",
  );
}

async function readDetails(person: Client, branch: string): Promise<Protection['details']> {
  const answer = await person.octokit.rest.repos
    .getBranchProtection({ ...repoOf(person), branch })
    .catch(absentOn(401, 403, 404));
  if (!answer) return undefined;
  const { required_pull_request_reviews: reviews, restrictions, ...rest } = answer.data;
  const idsOf = (apps: ({ id?: number } | null)[] = []): number[] =>
    apps.flatMap((app) => app?.id ?? []);
  return {
    skipPulls: reviews && idsOf(reviews.bypass_pull_request_allowances?.apps),
    mayPush: restrictions && idsOf(restrictions.apps),
    requiresSignatures: rest.required_signatures?.enabled ?? false,
    locked: rest.lock_branch?.enabled ?? false,
  };
}

/** The App sees only a summary of classic protection. `person` is asked for the rest, and may be refused. */
export async function readRepository(app: Client, person: Client): Promise<RepositoryFacts> {
  const { repos } = app.octokit.rest;
  const { data } = await repos.get(repoOf(app));
  const branch = data.default_branch;
  // An empty repository has no branch yet. `protected` is no guide, since a ruleset sets it too.
  const summary = (await repos.getBranch({ ...repoOf(app), branch }).catch(absentOn(404)))?.data
    .protection;
  const checks = summary?.required_status_checks;
  return {
    branch,
    settingsUrl: `${data.html_url}/settings`,
    archived: data.archived,
    hasIssues: data.has_issues,
    // An older server has no such setting.
    hasPulls: !('has_pull_requests' in data) || data.has_pull_requests !== false,
    protection: summary?.enabled
      ? {
          requiresChecks: checks?.enforcement_level !== 'off' && Boolean(checks?.contexts.length),
          details: await readDetails(person, branch),
        }
      : undefined,
  };
}
