import type { Protection, RepositoryFacts } from '../../commands/doctor/repository.ts';
import { where, type Client } from './client.ts';
import { absentOn } from './rate-limit.ts';

async function readDetails(person: Client, branch: string): Promise<Protection['details']> {
  const answer = await person.octokit.rest.repos
    .getBranchProtection({ ...where(person), branch })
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
  const { data } = await repos.get(where(app));
  const branch = data.default_branch;
  // An empty repository has no branch yet. `protected` is no guide, since a ruleset sets it too.
  const summary = (await repos.getBranch({ ...where(app), branch }).catch(absentOn(404)))?.data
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
