import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../core/base/errors.ts';
import { readConfig } from './without-git.ts';

/** Records name commits and files by SHA-1. */
export function requireSha1(repository: string, format = 'sha1'): void {
  if (format.toLowerCase() === 'sha1') return;
  throw new UserError(
    `${repository} names its objects by ${format.toUpperCase().replace(/^SHA/, 'SHA-')}, and Pullcord reads only SHA-1 repositories. Use one that was made with git init --object-format=sha1.`,
  );
}

export async function requireReadable(gitdir: string): Promise<void> {
  // Few repositories have any, and the parser is slow to load.
  if (!/extensions/i.test(await readFile(join(gitdir, 'config'), 'utf8').catch(() => ''))) return;
  requireSha1(gitdir, await readConfig(gitdir, 'extensions.objectformat'));
  if ((await readConfig(gitdir, 'extensions.refstorage')) === 'reftable')
    throw new UserError(
      `${gitdir} keeps its refs in a reftable, which Pullcord cannot read. Run git --git-dir="${gitdir}" refs migrate --ref-format=files`,
    );
}
