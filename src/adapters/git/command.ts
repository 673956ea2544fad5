import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { UserError } from '../../core/base/errors.ts';

export type Git = (...args: string[]) => Promise<string>;

export class NoGit extends UserError {
  constructor() {
    super('git is not on the PATH. Install it first.');
  }
}

/** The second is what a search ends with when the PATH has a folder that may not be read. */
export function isNoGit(error: unknown): boolean {
  return ['ENOENT', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '');
}

/** Settings that keep git's memory small, whatever a pack holds. */
export const FRUGAL = [
  'pack.threads=1',
  'pack.windowMemory=32m',
  'core.bigFileThreshold=8m',
  'core.deltaBaseCacheLimit=16m',
  'core.packedGitWindowSize=1m',
  'core.packedGitLimit=32m',
].flatMap((setting) => ['-c', setting]);

/** For a repository that Pullcord makes, whatever the person's or git's own defaults are. */
const READABLE = { GIT_DEFAULT_HASH: 'sha1', GIT_DEFAULT_REF_FORMAT: 'files' };

/** The `git` program, for one command at a time. */
export function gitIn(dir: string, env: NodeJS.ProcessEnv = {}): Git {
  return async (...args) => {
    try {
      const { stdout } = await promisify(execFile)('git', ['-C', dir, ...args], {
        env: { ...process.env, ...READABLE, ...env },
        maxBuffer: 1 << 26,
      });
      return stdout.trimEnd();
    } catch (error) {
      if (isNoGit(error)) throw new NoGit();
      const { stderr = '' } = error as { stderr?: string };
      const command = args.find((arg) => /^[a-z][a-z-]*$/.test(arg)) ?? '';
      throw new UserError(`git ${command} failed: ${stderr.trim()}`);
    }
  };
}
