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
