import { SECOND } from '../../core/base/time.ts';
import type { Repository } from '../../ports/repository.ts';
import { requireReadable } from './format.ts';
import { Locks } from './locks.ts';
import { openObjects } from './objects.ts';
import { readHead, readRef } from './refs.ts';
import { initBare } from './without-git.ts';

const BETWEEN_SWEEPS = 5 * SECOND;

/** Gives a function to call at each use. A command that is soon over never sweeps. */
function sweeper(locks: Locks): () => Promise<void> {
  let nextAt = performance.now() + BETWEEN_SWEEPS;
  return async () => {
    const start = performance.now();
    if (start < nextAt) return;
    nextAt = Infinity;
    // A reader need not be able to write here. A push reports a lock that is in its way.
    await locks.clearStale().catch(() => undefined);
    // However many branches there are, this takes a hundredth of the time at most.
    nextAt = start + Math.max(BETWEEN_SWEEPS, (performance.now() - start) * 100);
  };
}

/** A bare repository on this disk. It is its own forge, so a push is just a guarded move of the ref. */
export async function openBareRepository(gitdir: string): Promise<Repository> {
  await requireReadable(gitdir);
  const main = await readHead(gitdir);
  const locks = new Locks(gitdir);
  const sweep = sweeper(locks);
  const objects = openObjects(gitdir);

  return {
    ...objects,
    main,
    isPruned: (commit) => objects.lacks(commit),
    async fetch(ref) {
      await sweep();
      return readRef(gitdir, ref);
    },
    async push(ref, from, to) {
      for (;;) {
        const result = await locks.holding(ref, async (replace) => {
          if ((await readRef(gitdir, ref)) !== from) return 'moved';
          return (await replace(`${to}\n`)) && 'pushed';
        });
        if (result) return result;
      }
    },
  };
}

export async function createBareRepository(gitdir: string): Promise<Repository> {
  await initBare(gitdir, 'main');
  return openBareRepository(gitdir);
}
