import type { RecentClaim } from '../api/v1/execution.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { formatDuration, formatTime, type Time } from '../base/time.ts';
import type { Policy } from '../config/policy.ts';
import { isMiss } from '../predict/verification.ts';
import { broken, type Reason } from './decision.ts';

/** Changes that keep missing say that Pullcord is misreading what is going on. */
export function breakerReasons(
  { service, environment }: Proposal,
  { breaker }: Policy,
  claims: RecentClaim[],
  now: Time,
): Reason[] {
  const missed = claims.filter(({ result }) => result !== undefined && isMiss(result));
  const scopes = [
    {
      name: service.name,
      ...breaker.perService,
      claims: missed.filter((claim) => claim.service === service.name),
    },
    { name: environment, ...breaker.overall, claims: missed },
  ];
  return scopes.flatMap(({ name, misses, per, claims }) => {
    const tripping = claims
      .map(({ at }) => at)
      .filter((at) => at > now - per)
      .sort((a, b) => b - a)[misses - 1];
    return broken(
      tripping !== undefined && {
        rule: 'breaker',
        message: `The breaker for ${name} has tripped: ${misses} changes missed in ${formatDuration(per)}`,
        clear: `It resets at ${formatTime(tripping + per)}, or when policy allows more misses.`,
      },
    );
  });
}
