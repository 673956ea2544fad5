import { UserError } from '../../core/base/errors.ts';

/** Records name commits and files by SHA-1. */
export function requireSha1(repository: string, format = 'sha1'): void {
  if (format.toLowerCase() === 'sha1') return;
  throw new UserError(
    `${repository} names its objects by ${format.toUpperCase().replace(/^SHA/, 'SHA-')}, and Pullcord reads only SHA-1 repositories. Use one that was made with git init --object-format=sha1.`,
  );
}
