import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import type { Account } from '../../core/api/v1/fields.ts';
import { gitIn } from '../git/command.ts';
import { requireSha1 } from '../git/format.ts';

/** The git folder of the repository whose top is `dir`. One that merely holds `dir` does not count. */
export async function gitdirAt(dir: string): Promise<string | undefined> {
  if (!existsSync(join(dir, '.git'))) return undefined;
  const found = await gitIn(dir)('rev-parse', '--absolute-git-dir', '--show-object-format');
  const [gitdir, format] = found.split('\n');
  requireSha1(resolve(dir), format);
  return gitdir;
}

/** The clone that `dir` is in, at any depth. */
export async function cloneAround(
  dir: string,
): Promise<{ root: string; gitdir: string } | undefined> {
  const asked = ['--show-toplevel', '--absolute-git-dir', '--show-object-format'];
  const found = await gitIn(dir)('rev-parse', ...asked).catch(() => undefined);
  const [root, gitdir, format] = found?.split('\n') ?? [];
  if (root === undefined || gitdir === undefined) return undefined;
  requireSha1(root, format);
  return { root, gitdir };
}

/** The paths that were edited in `dir`, or changed by a commit that origin lacks. */
export async function unpushedPaths(dir: string): Promise<string[]> {
  if ((await gitdirAt(dir)) === undefined) return [];
  const git = gitIn(dir, { GIT_OPTIONAL_LOCKS: '0' });
  const edited = await git('status', '--porcelain', '-z', '--no-renames', '--untracked-files=all');
  const committed = await git(
    ...['log', '--format=', '--name-only', '-z', '--no-renames', '--ignore-missing'],
    ...['HEAD', '--not', '--remotes=origin'],
  );
  const paths = [...edited.split('\0').map((entry) => entry.slice(3)), ...committed.split('\0')];
  return [...new Set(paths)].sort();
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
  const id = (await read('user.email')) ?? `${systemUser()}@localhost`;
  return { id, login, bot: false };
}

/** The variables with which git commits as this account, whatever its own config says. */
export function gitIdentity({ login, id }: Account): NodeJS.ProcessEnv {
  return {
    GIT_AUTHOR_NAME: login,
    GIT_AUTHOR_EMAIL: id,
    GIT_COMMITTER_NAME: login,
    GIT_COMMITTER_EMAIL: id,
  };
}
