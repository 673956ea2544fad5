import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { UserError } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Workspace } from '../../ports/forge-definition.ts';
import { gitIn } from '../git/command.ts';
import { setting } from '../system/variables.ts';
import { isHosted, parseAddress, type Address } from './address.ts';

const SSH_FORMS = [
  /^(?:git\+)?ssh:\/\/(?<user>\w[\w.-]*@)?(?<host>\w[\w.-]*)(?::\d+)?\/(?<path>.*)$/,
  /^(?<user>\w[\w.-]*@)?(?<host>\w[\w.-]*):(?!\/\/)\/?(?<path>.*)$/,
];

/** Unlike `work`, or `github.com-work`. */
function isFullName(host: string): boolean {
  return /\.[a-z]+$/i.test(host);
}

/** With -G, ssh prints what its config comes to, and connects to nothing. */
async function hostBySsh(destination: string): Promise<string | undefined> {
  const { stdout } = await promisify(execFile)('ssh', ['-G', destination], {
    timeout: 10 * SECOND,
  }).catch(() => ({ stdout: '' }));
  return /^hostname (\S+)/m.exec(stdout)?.[1];
}

function sshParts(remote: string): { user?: string; host: string; path: string } | undefined {
  const groups = SSH_FORMS.map((form) => form.exec(remote)?.groups).find(Boolean);
  return groups as ReturnType<typeof sshParts>;
}

/**
 * The remote, with the real host in place of a name that only this person's ssh or git knows. With
 * `anyHost`, a name that nothing explains is let through.
 */
async function withoutAlias(
  { remote: written, dir }: Workspace,
  anyHost: boolean,
): Promise<string> {
  const applyInsteadOf = (): Promise<string> =>
    gitIn(dir)('ls-remote', '--get-url', '--', written).catch(() => written);
  const short = sshParts(written);
  // A full name may be rewritten to that of a read-only copy, which has no API.
  const remote = short && !isFullName(short.host) ? await applyInsteadOf() : written;
  const parts = sshParts(remote);
  if (!parts || isHosted(parts.host)) return remote;
  const bySsh = (await hostBySsh((parts.user ?? '') + parts.host)) ?? parts.host;
  // A server's own name is kept, since ssh may reach it by an address that its certificate lacks.
  const host = isFullName(parts.host) && !isHosted(bySsh) ? parts.host : bySsh;
  if (!anyHost && !isFullName(host) && !/^[\d.]+$/.test(host))
    throw new UserError(
      `The repository is on ${parts.host}, which is neither a full host name nor an alias that ssh knows here. Set PULLCORD_REPOSITORY to its address, as in https://github.com/OWNER/NAME.`,
    );
  return `ssh://${host}/${parts.path}`;
}

export async function addressOf(workspace: Workspace): Promise<Address> {
  const api = setting('PULLCORD_GITHUB_API');
  return parseAddress(await withoutAlias(workspace, api !== undefined), api);
}
