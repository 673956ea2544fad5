import type { RecentClaim } from '../api/v1/execution.ts';
import { recordPath } from '../api/v1/paths.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { present, unique } from '../base/lists.ts';
import { formatDuration, formatTime, type Duration, type Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import type { Policy } from '../config/policy.ts';
import { tierOf } from '../config/services.ts';
import { describeRef } from '../kinds/objects.ts';
import { isMiss } from '../predict/verification.ts';
import type { Reason, Rule } from './decision.ts';
import { frozenUntil } from './freeze.ts';

export const PROPOSE_AFRESH = 'Pullcord proposes afresh if the trouble goes on.';

/** The rules that breaking glass gets a proposal past. */
export const FORCEABLE: Rule[] = ['floor', 'freeze'];

/** Its workload is among them even where no step edits that, since the outcome is measured there. */
export function targetsOf({ service, steps }: Proposal): string[] {
  const changes = steps.flatMap((step) => ('files' in step ? step.shows : [step]));
  return unique([service.workload, ...changes.map(({ target }) => target)].map(describeRef));
}

export function expiryOf(proposal: Proposal, policy: Policy): Time {
  return Math.min(proposal.expiresAt, proposal.proposedAt + policy.expiry);
}

export function floorReasons(
  proposal: Pick<Proposal, 'service' | 'confidence'>,
  config: Config,
  policy: Policy,
): Reason[] {
  const tier = tierOf(config, proposal.service);
  const floor = policy.tiers[tier]?.floor ?? Infinity;
  if (proposal.confidence >= floor) return [];
  const message = `Confidence ${proposal.confidence} is below the floor of ${floor} for tier ${tier}`;
  return [{ rule: 'floor', message, clear: 'More evidence and a retry, or break glass.' }];
}

function freezeReasons(proposal: Proposal, policy: Policy, now: Time): Reason[] {
  return policy.freezes.flatMap((freeze) => {
    const until = freeze.exempt.includes(proposal.action) ? undefined : frozenUntil(freeze, now);
    if (until === undefined) return [];
    const end = until === Infinity ? 'It has no end in sight' : `It lifts at ${formatTime(until)}`;
    const clear = `${end}. To go ahead now, exempt ${proposal.action} from it or break glass.`;
    return { rule: 'freeze', message: `The freeze "${freeze.name}" is in force`, clear };
  });
}

/** When there is room again, if `most` of these claims were made within `per`. */
function fullUntil(
  claims: RecentClaim[],
  most: number,
  per: Duration,
  now: Time,
): Time | undefined {
  const ends = claims.map(({ at }) => at + per).filter((end) => end > now);
  return ends.sort((a, b) => b - a)[most - 1];
}

/** The breaker is a limit on misses: they say that Pullcord is misreading what is going on. */
function limitReasons(
  { service, environment }: Proposal,
  { limits, breaker }: Policy,
  claims: RecentClaim[],
  now: Time,
): Record<'rate' | 'breaker', Reason[]> {
  const scopes = [
    ['perService', service.name, claims.filter((claim) => claim.service === service.name)],
    ['overall', environment, claims],
  ] as const;
  return {
    rate: scopes.flatMap(([scope, name, made]) => {
      const { changes, per } = limits[scope];
      const until = fullUntil(made, changes, per, now);
      if (until === undefined) return [];
      const message = `${name} has reached its limit of ${changes} in ${formatDuration(per)}`;
      return { rule: 'rate', message, clear: `There is room again at ${formatTime(until)}.` };
    }),
    breaker: scopes.flatMap(([scope, name, made]) => {
      const { misses, per } = breaker[scope];
      const missed = made.filter(({ result }) => result !== undefined && isMiss(result));
      const until = fullUntil(missed, misses, per, now);
      if (until === undefined) return [];
      const message = `The breaker for ${name} has tripped: ${misses} changes missed in ${formatDuration(per)}`;
      const clear = `It resets at ${formatTime(until)}, or when policy allows more misses.`;
      return { rule: 'breaker', message, clear };
    }),
  };
}

/** Policy as it is now, whatever it was when the proposal was made. */
export function policyReasons(
  proposal: Proposal,
  config: Config,
  policy: Policy,
  claims: RecentClaim[],
  now: Time,
): Reason[] {
  const { environment } = proposal;
  const others = claims.filter(
    (claim) =>
      claim.environment === environment &&
      recordPath({ path: claim.attempt }, 'proposal') !== proposal.path,
  );
  const targets = targetsOf(proposal);
  const holder = others.find(
    (claim) => claim.held && claim.targets.some((target) => targets.includes(target)),
  );
  const expiresAt = expiryOf(proposal, policy);
  const { rate, breaker } = limitReasons(proposal, policy, others, now);
  return [
    ...present<Reason>(
      config.killSwitch.engaged && {
        rule: 'kill-switch',
        message: `The kill switch is engaged${config.killSwitch.reason ? `: ${config.killSwitch.reason}` : ''}`,
        clear: 'Set engaged: false in policies/kill-switch.yaml.',
      },
      now >= expiresAt && {
        rule: 'expiry',
        message: `It expired at ${formatTime(expiresAt)}`,
        clear: PROPOSE_AFRESH,
      },
      holder && {
        rule: 'held',
        message: `Another change to ${targets.join(', ')} is still being verified`,
        clear: `Wait for the outcome of ${holder.attempt}.`,
      },
    ),
    ...breaker,
    ...floorReasons(proposal, config, policy),
    ...freezeReasons(proposal, policy, now),
    ...rate,
  ];
}

/** What no ordinary review could get a proposal past. A hold passes by itself, within minutes. */
export function refusalsOf(...facts: Parameters<typeof policyReasons>): Reason[] {
  const [{ forced }] = facts;
  const passable = forced === undefined ? ['held'] : ['held', ...FORCEABLE];
  return policyReasons(...facts).filter(({ rule }) => !passable.includes(rule));
}
