import { LRUCache } from 'lru-cache';
import { MINUTE, type Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { PullReader } from '../../ports/forge.ts';

const REMEMBERED_FOR = 2 * MINUTE;

/**
 * For polling open pull requests. GitHub answers "still a member" for free, but charges each "not a
 * member" to the hour's quota, so only that is remembered. It can delay an approval and never
 * prolong one. Whatever judges a merge must ask the forge itself.
 */
export function rememberingNonMembers(forge: PullReader, clock: Clock): PullReader {
  const outsideUntil = new LRUCache<string, Time>({ max: 5000 });
  return {
    ...forge,
    async member(account, teams) {
      const now = clock.now();
      const keyOf = (team: string): string => `${account.id} ${team}`;
      const asked = teams.filter((team) => (outsideUntil.get(keyOf(team)) ?? now) <= now);
      const member = await forge.member(account, asked);
      // Without write access, no team was asked about.
      for (const team of member.canWrite ? asked : [])
        if (!member.teams.includes(team)) outsideUntil.set(keyOf(team), now + REMEMBERED_FOR);
      return member;
    },
  };
}
