import { UserError } from '../../core/base/errors.ts';

export interface Address {
  owner: string;
  repo: string;
  /** Such as `https://github.com`. */
  site: string;
  api: string;
  cloneUrl: string;
}

export function isHosted(hostname: string): boolean {
  return /^((www\.|ssh\.)?github\.com|.+\.ghe\.com)$/i.test(hostname);
}

/** Reads a URL, or git's short form for SSH. Whatever is not on github.com is an Enterprise host. */
export function parseAddress(remote: string, api?: string): Address {
  const url = remote.replace(/^(?:[\w.-]+@)?([^/:]+):(?!\/\/)\/?/, 'ssh://$1/');
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  const [, owner, repo] =
    /^\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/.exec(parsed?.pathname ?? '') ?? [];
  if (!parsed || owner === undefined || repo === undefined) {
    // The remote itself is left out, since it may hold a token.
    throw new UserError(
      'The repository address is not like https://github.com/OWNER/NAME. Correct origin, or set PULLCORD_REPOSITORY.',
    );
  }
  parsed.hostname = parsed.hostname.toLowerCase().replace(/^(www|ssh)\.(?=github\.com$)/, '');
  const { protocol, hostname, origin } = parsed;
  const site = protocol.startsWith('http') ? origin : `https://${hostname}`;
  return {
    owner,
    repo,
    site,
    api: api ?? (isHosted(hostname) ? `https://api.${hostname}` : `${site}/api/v3`),
    cloneUrl: `${site}/${owner}/${repo}.git`,
  };
}
