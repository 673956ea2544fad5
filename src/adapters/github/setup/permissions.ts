import type { Config } from '../../../core/config/config.ts';

export type Permissions = Record<string, string>;

/** A delivery only says "look again", so these are the changes that Pullcord acts on. */
export const EVENTS = ['issue_comment', 'pull_request', 'pull_request_review', 'push'];

export function policyNamesTeams({ policies }: Config): boolean {
  return [...policies.values()]
    .flatMap(({ approvers, breakGlass }) => [...approvers, breakGlass])
    .some(({ teams }) => teams.length > 0);
}

function namesTeams(config: Config): boolean {
  return (
    policyNamesTeams(config) ||
    config.services.some(({ owner }) => owner !== undefined && !/^user:/i.test(owner))
  );
}

export function appPermissions(config: Config, inOrganization: boolean): Permissions {
  return {
    contents: 'write',
    issues: 'write',
    metadata: 'read',
    pull_requests: 'write',
    statuses: 'write',
    ...(inOrganization && namesTeams(config) && { members: 'read' }),
  };
}
