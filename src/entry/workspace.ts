import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { gitIn } from '../adapters/git/command.ts';
import { requireSha1 } from '../adapters/git/format.ts';
import { parseAddress, type Address } from '../adapters/github/address.ts';
import type { AppCredentials } from '../adapters/github/app.ts';
import { withoutAlias } from '../adapters/github/ssh-alias.ts';
import { readIfThere, stateFolder } from '../adapters/system/state-folder.ts';
import { setting } from '../adapters/system/variables.ts';
import { UserError } from '../core/base/errors.ts';

/** Where the operations repository is, and where this machine keeps what stays out of git. */
export interface Workspace {
  dir: string;
  state: string;
  /** The forge is wherever `origin` points: a path is the local forge, and a URL is GitHub. */
  forge: { kind: 'local'; gitdir: string } | { kind: 'github'; address: Address };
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
export const APP_FILE = 'github-app.json';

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
