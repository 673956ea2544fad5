import { teamsOf } from '../../../core/config/approvers.ts';
import type { Config } from '../../../core/config/config.ts';

export type Permissions = Record<string, string>;

/** All that the App may ask for, and why. The manual lists them from here. */
export const PERMISSIONS: Record<string, [level: 'read' | 'write', reason: string]> = {
  contents: ['write', "To commit records, push each proposal's branch, and merge by policy."],
  issues: ['write', 'To keep the dashboard issue, and answer commands on it.'],
  metadata: ['read', 'To see who has write access, and read the rulesets.'],
  pull_requests: ['write', 'To open, update and close proposals, and request and read reviews.'],
  statuses: ['write', 'To publish the two required checks.'],
  members: ['read', 'Only in an organisation whose policy or service owners name teams.'],
};

/** A delivery only says "look again", so these are the changes that Pullcord acts on. */
export const EVENTS = ['issue_comment', 'pull_request', 'pull_request_review', 'push'];

export function policyNamesTeams({ policies }: Config): boolean {
  return [...policies.values()].flatMap(teamsOf).length > 0;
}

export function appPermissions(config: Config, inOrganization: boolean): Permissions {
  const namesTeams =
    policyNamesTeams(config) ||
    config.services.some(({ owner }) => owner !== undefined && !/^user:/i.test(owner));
  return Object.fromEntries(
    Object.entries(PERMISSIONS)
      .filter(([name]) => name !== 'members' || (inOrganization && namesTeams))
      .map(([name, [level]]) => [name, level]),
  );
}
