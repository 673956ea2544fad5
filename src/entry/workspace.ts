import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { gitIn } from '../adapters/git/command.ts';
import { requireSha1 } from '../adapters/git/format.ts';
import { parseAddress, type Address } from '../adapters/github/address.ts';
import type { AppCredentials } from '../adapters/github/app.ts';
import { withoutAlias } from '../adapters/github/ssh-alias.ts';
import type { Account } from '../core/api/v1/fields.ts';
import { UserError } from '../core/base/errors.ts';
import { writeWhole } from '../runtime/write-whole.ts';

/** Where the operations repository is, and where this machine keeps what stays out of git. */
export interface Workspace {
  dir: string;
  state: string;
  /** The forge is wherever `origin` points: a path is the local forge, and a URL is GitHub. */
  forge: { kind: 'local'; gitdir: string } | { kind: 'github'; address: Address };
}

export function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

async function forgeAt(remote: string, root: string): Promise<Workspace['forge']> {
  if (remote.startsWith('file://')) return { kind: 'local', gitdir: fileURLToPath(remote) };
  // As git tells them apart: by a colon before any slash, unless it follows a drive's letter.
  if (!/^[^/]{2,}:/.test(remote)) return { kind: 'local', gitdir: resolve(root, remote) };
  const api = setting('PULLCORD_GITHUB_API');
  const resolved = await withoutAlias(remote, {
    expand: (short) => gitIn(root)('ls-remote', '--get-url', '--', short).catch(() => short),
    anyHost: api !== undefined,
  });
  return { kind: 'github', address: parseAddress(resolved, api) };
}

/** The git folder of the repository whose top is `dir`. One that merely holds `dir` does not count. */
export async function gitdirAt(dir: string): Promise<string | undefined> {
  if (!existsSync(join(dir, '.git'))) return undefined;
  const found = await gitIn(dir)('rev-parse', '--absolute-git-dir', '--show-object-format');
  const [gitdir, format] = found.split('\n');
  requireSha1(resolve(dir), format);
  return gitdir;
}

/** By default inside .git, where no `git clean` reaches it and no `git add` picks it up. */
export function stateFolder(gitdir: string): string {
  return resolve(setting('PULLCORD_STATE') ?? join(gitdir, 'pullcord'));
}

export async function findWorkspace(dir: string): Promise<Workspace> {
  const [remote, state] = [setting('PULLCORD_REPOSITORY'), setting('PULLCORD_STATE')];
  if (remote !== undefined && state !== undefined)
    return { dir, state: resolve(state), forge: await forgeAt(remote, dir) };

  const git = gitIn(dir);
  const found = await git(
    'rev-parse',
    '--show-toplevel',
    '--absolute-git-dir',
    '--show-object-format',
  ).catch(() => undefined);
  const [root, gitdir, format] = found?.split('\n') ?? [];
  if (root === undefined || gitdir === undefined) {
    throw new UserError(
      `${resolve(dir)} is not in an operations repository. Make one with pullcord init, or set PULLCORD_REPOSITORY and PULLCORD_STATE.`,
    );
  }
  requireSha1(root, format);
  const origin = remote ?? (await git('config', 'remote.origin.url').catch(() => undefined));
  if (origin === undefined)
    throw new UserError(
      `${root} has no remote called origin. Push it to GitHub, or start again with pullcord init --local.`,
    );
  return {
    dir: root,
    state: stateFolder(gitdir),
    forge: await forgeAt(origin, root),
  };
}

async function readIfThere(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export async function saveSecret(
  { state }: { state: string },
  name: string,
  text: string,
): Promise<string> {
  await mkdir(state, { recursive: true, mode: 0o700 });
  await writeWhole(join(state, name), text, { mode: 0o600 });
  return join(state, name);
}

/** A new folder for a command's own clones. In a pod, nowhere but the state folder can be written. */
export async function scratchIn({ state }: { state: string }, command: string): Promise<string> {
  await mkdir(state, { recursive: true, mode: 0o700 });
  return mkdtemp(join(state, `${command}-`));
}

export const ALERT_TOKEN_FILE = 'alert-token';
export const APP_FILE = 'github-app.json';

/** There is no default: without one in the environment, a random one is made and kept. */
export async function alertToken(workspace: { state: string }): Promise<string> {
  const known =
    setting('PULLCORD_ALERT_TOKEN') ??
    (await readIfThere(join(workspace.state, ALERT_TOKEN_FILE)))?.trim();
  if (known) return known;
  const token = randomBytes(32).toString('hex');
  await saveSecret(workspace, ALERT_TOKEN_FILE, token);
  return token;
}

const SavedApp = z.object({
  appId: z.int(),
  privateKey: z.string(),
  webhookSecret: z.string().min(1).optional(),
});

async function savedApp(path: string): Promise<AppCredentials | undefined> {
  const text = await readIfThere(path);
  try {
    return text === undefined ? undefined : SavedApp.parse(JSON.parse(text));
  } catch {
    // The parser's own message would quote the key.
    throw new UserError(
      `${path} is damaged. Set PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY, or remove it and run pullcord setup github.`,
    );
  }
}

export async function appCredentials({ state }: Workspace): Promise<AppCredentials | undefined> {
  const [appId, privateKey] = [setting('PULLCORD_APP_ID'), setting('PULLCORD_PRIVATE_KEY')];
  const webhookSecret = setting('PULLCORD_WEBHOOK_SECRET');
  if (appId === undefined && privateKey === undefined) {
    const saved = await savedApp(join(state, APP_FILE));
    return saved && { ...saved, webhookSecret: webhookSecret ?? saved.webhookSecret };
  }
  if (!/^\d+$/.test(appId ?? '') || privateKey === undefined)
    throw new UserError('Set both PULLCORD_APP_ID, to a number, and PULLCORD_PRIVATE_KEY.');
  return {
    appId: Number(appId),
    privateKey: privateKey.replaceAll('\\n', '\n'),
    webhookSecret,
  };
}

/** As `gh` names them, so that a token for github.com is never sent to whatever other host `origin` names. */
export function tokenVariable({ site }: Address): string {
  return /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/.test(site)
    ? 'GH_TOKEN'
    : 'GH_ENTERPRISE_TOKEN';
}

export function personalToken(address: Address): string | undefined {
  const name = tokenVariable(address);
  return setting(name) ?? setting(name.replace('GH_', 'GITHUB_'));
}

/** A container may run as a user id that has no name. */
function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    return 'operator';
  }
}

/** Who git says is at the keyboard. Nothing checks it. */
export async function localOperator(dir: string): Promise<Account> {
  const read = async (key: string): Promise<string | undefined> =>
    (await gitIn(dir)('config', key).catch(() => '')).replace(/[<>\n]/g, '') || undefined;
  const login = (await read('user.name')) ?? systemUser();
  return {
    id: (await read('user.email')) ?? `${systemUser()}@localhost`,
    login,
    bot: false,
  };
}
