import type { Oid } from '../../../core/api/v1/fields.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import { NOTE_TRAILER, STAMP_TRAILER, type Stamp, type Stamps } from '../../../core/edit/stamp.ts';
import type { GitObjects } from '../../../ports/repository.ts';
import { memoFor } from '../../../store/git/cache.ts';

const TRAILERS = new RegExp(`^${STAMP_TRAILER}: (\\S+)$(?:\\n${NOTE_TRAILER}: (\\S+)$)?`, 'gm');

const stampsByHead = memoFor<Stamps>(200);

/**
 * The stamps in a branch's history since a claim, of every commit or of those that name `incident`.
 * It looks a day further back, for clocks that are wrong.
 */
export function stampsSince(
  git: GitObjects,
  head: Oid,
  claimedAt: Time,
  incident = '',
): Promise<Stamps> {
  return stampsByHead(git)(`${head} ${claimedAt} ${incident}`, async () => {
    const stamps = new Map<string, Stamp>();
    const commits = new Set([head]);
    for (const oid of commits) {
      const { message, parents, at } = await git.readCommit(oid);
      if (at < claimedAt - DAY) continue;
      const trailers = message.includes(incident) ? message.matchAll(TRAILERS) : [];
      for (const [, name = '', note] of trailers) stamps.set(name, { at, note });
      for (const parent of parents) commits.add(parent);
    }
    return stamps;
  });
}
