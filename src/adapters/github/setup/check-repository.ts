import { link } from '../../../commands/doctor/link.ts';
import type { Finding } from '../../../present/findings.ts';
import type { Client } from '../client.ts';
import { absentOn } from '../rate-limit.ts';

export const REPOSITORY = link('repository');

type Clients = { app: Client; appId: number; person: Client };

/**
 * Classic branch protection is apart from rulesets, and has no bypass for all of its rules. The App
 * sees only a summary of it. `person` is asked for the rest, which only an admin can read.
 */
async function checkProtection(
  { app, appId, person }: Clients,
  branch: string,
  settingsUrl: string,
): Promise<Finding | undefined> {
  const asked = { ...app.repo, branch };
  // An empty repository has no branch yet. `protected` is no guide, since a ruleset sets it too.
  const summary = (await app.rest.repos.getBranch(asked).catch(absentOn(404)))?.data.protection;
  if (!summary?.enabled) return undefined;
  const answer = await person.rest.repos.getBranchProtection(asked).catch(absentOn(401, 403, 404));
  const details = answer?.data;
  const checks = summary.required_status_checks;
  const reviews = details?.required_pull_request_reviews;
  const lacksApp = (apps: ({ id?: number } | null)[] = []): boolean =>
    !apps.some((each) => each?.id === appId);
  const obstacles = [
    checks?.enforcement_level !== 'off' &&
      Boolean(checks?.contexts.length) &&
      'requires status checks',
    reviews && lacksApp(reviews.bypass_pull_request_allowances?.apps) && 'requires a pull request',
    details?.restrictions && lacksApp(details.restrictions.apps) && 'restricts who can push',
    details?.required_signatures?.enabled && 'requires signed commits',
    details?.lock_branch?.enabled && 'locks the branch',
  ].filter((obstacle) => typeof obstacle === 'string');
  const move = `Move its rules into a ruleset that the App bypasses, and delete it at ${settingsUrl}/branches`;
  if (obstacles.length > 0)
    return REPOSITORY.fail(
      `Classic protection of ${branch} stops the App from pushing its records: it ${obstacles.join(', and ')}.`,
      move,
    );
  if (details) return undefined;
  return REPOSITORY.fail(
    `${branch} has classic protection, and only an admin can see whether it lets the App push its records.`,
    `Run this with an admin's token in GH_TOKEN. Or: ${move}`,
  );
}

export async function checkRepository(clients: Clients): Promise<Finding[]> {
  const { data } = await clients.app.rest.repos.get(clients.app.repo);
  const settingsUrl = `${data.html_url}/settings`;
  const turnOn = `Turn them on at ${settingsUrl}`;
  return REPOSITORY.judge(
    [
      data.archived &&
        REPOSITORY.fail(
          'It is archived, so nothing can be recorded.',
          `Unarchive it at ${settingsUrl}`,
        ),
      // An older server has no such setting.
      'has_pull_requests' in data &&
        data.has_pull_requests === false &&
        REPOSITORY.fail('Pull requests are turned off, so nothing can be proposed.', turnOn),
      !data.has_issues &&
        REPOSITORY.fail(
          'Issues are turned off, so there is no dashboard to give commands on.',
          turnOn,
        ),
      await checkProtection(clients, data.default_branch, settingsUrl),
    ],
    "Issues and pull requests are on, and no classic branch protection is in the App's way.",
  );
}
