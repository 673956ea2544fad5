import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../core/base/errors.ts';
import { HOUR, SECOND } from '../../core/base/time.ts';
import type { Log } from '../../ports/log.ts';
import { FRUGAL, gitIn } from './command.ts';

// Each fetch leaves a pack, and each commit a few loose files. Left alone, they make every read slower.

const MAX_PACKS = 12;

/** Hashes are spread evenly over 256 folders, so one of them is enough to count. */
const MAX_LOOSE = 4000;

/**
 * Merges a repository's loose objects and small packs. Only the smallest packs are rewritten, so
 * this costs what is new. No object is ever dropped.
 */
export async function repackIfDue(gitdir: string): Promise<void> {
  const namesIn = (folder: string): Promise<string[]> =>
    readdir(join(gitdir, 'objects', folder)).catch(() => []);
  const packs = (await namesIn('pack')).filter((name) => name.endsWith('.pack')).length;
  if (packs <= MAX_PACKS && (await namesIn('17')).length * 256 <= MAX_LOOSE) return;
  const options = ['-d', '-q', '-n', '--geometric=2', '--no-write-bitmap-index'];
  await gitIn(gitdir)('--git-dir=.', ...FRUGAL, 'repack', ...options);
}

/** Gives a function to call after each use of a clone. It repacks in the background, when that is due. */
export function backgroundRepack(gitdir: string, log?: Log): () => void {
  let nextAt = performance.now() + 5 * SECOND;
  return () => {
    if (performance.now() < nextAt) return;
    nextAt = Infinity;
    repackIfDue(gitdir).then(
      () => (nextAt = performance.now() + 5 * SECOND),
      (error: unknown) => {
        nextAt = performance.now() + HOUR;
        log?.warn({ reason: messageOf(error) }, 'the clone could not be repacked, so it will grow');
      },
    );
  };
}
