import type { RecentClaim } from '../api/v1/execution.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import { recordPath } from '../api/v1/paths.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { present, unique, uniqueBy } from '../base/lists.ts';
import { formatDuration, formatTime, type Duration, type Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import type { Policy } from '../config/policy.ts';
import { covers, type TieredService } from '../config/scope.ts';
import { serviceOf, tierOf, withTier } from '../config/services.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { describeRef, distinctRefs, type ObjectRef } from '../kinds/objects.ts';
import { isMiss } from '../predict/verification.ts';
import { reasonsFor, type Reason, type Rule } from './decision.ts';
import { frozenUntil } from './freeze.ts';

export const PROPOSE_AFRESH = 'Pullcord proposes afresh if the trouble goes on.';

/** The rules that breaking glass gets a proposal past. */
export const FORCEABLE: Rule[] = ['freeze'];

/** Its workload is first, even where no step edits that, since the outcome is measured there. */
function objectsOf({ service, steps }: Proposal): ObjectRef[] {
  const changes = steps.flatMap((step) => ('files' in step ? step.shows : [step]));
  return distinctRefs([service.workload, ...changes.map(({ target }) => target)]);
}

export function targetsOf(proposal: Proposal): string[] {
  return objectsOf(proposal).map(describeRef);
}

/** The workloads of other services that it edits or restarts. */
function otherWorkloadsOf(proposal: Proposal): WorkloadRef[] {
  return objectsOf(proposal).slice(1).filter(isWorkload);
}

/** Each service's floor, limit and breaker hold for a change to it, whichever service the change is for. */
function servicesOf(proposal: Proposal, config: Config): ServiceRef[] {
  return [proposal.service, ...otherWorkloadsOf(proposal).map((ref) => serviceOf(config, ref))];
}

/** Approvers and freezes hold for those too, and for each service that would only notice the change. */
export function servicesAffected(proposal: Proposal, config: Config): TieredService[] {
  const served = proposal.serves?.map((ref) => serviceOf(config, ref)) ?? [];
  const names = [...servicesOf(proposal, config), ...served].map(({ name }) => name);
  return unique(names).map((name) => withTier(config, name));
}

export function expiryOf(proposal: Proposal, policy: Policy): Time {
  return Math.min(proposal.expiresAt, proposal.proposedAt + policy.expiry);
}

export function floorReasons(
  proposal: Pick<Proposal, 'service' | 'confidence' | 'requestedBy'>,
  config: Config,
  policy: Policy,
): Reason[] {
  const tier = tierOf(config, proposal.service);
  const floor = policy.tiers[tier]?.floor;
  if (floor === undefined)
    return reasonsFor('floor', 'List it under tiers.', `Policy permits nothing for tier ${tier}`);
  // A floor guards against the machine's guess, and approval against a person's.
  if (proposal.requestedBy || proposal.confidence >= floor) return [];
  const message = `Confidence ${proposal.confidence} is below the floor of ${floor} for tier ${tier}`;
  const clear = 'More evidence and a retry, or ask for it with the propose command.';
  return reasonsFor('floor', clear, message);
}

function freezeReasons(proposal: Proposal, config: Config, policy: Policy, now: Time): Reason[] {
  const subjects = servicesAffected(proposal, config);
  return policy.freezes.flatMap((freeze) => {
    const frozen = subjects.filter((subject) => covers(freeze, subject));
    if (frozen.length === 0 || freeze.exempt.includes(proposal.action)) return [];
    const until = frozenUntil(freeze, now);
    if (until === undefined) return [];
    const end = until === Infinity ? 'It has no end in sight' : `It lifts at ${formatTime(until)}`;
    const clear = `${end}. To go ahead now, exempt ${proposal.action} from it or break glass.`;
    const names = frozen.map(({ service }) => service).join(', ');
    const whose = (freeze.services ?? freeze.tiers) ? ` for ${names}` : '';
    return { rule: 'freeze', message: `The freeze "${freeze.name}" is in force${whose}`, clear };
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
  services: ServiceRef[],
  environment: string,
  { limits, breaker }: Policy,
  claims: RecentClaim[],
  now: Time,
): Record<'rate' | 'breaker', Reason[]> {
  const changesTo = ({ name, workload }: ServiceRef): RecentClaim[] =>
    claims.filter(
      (claim) => claim.service === name || claim.targets.includes(describeRef(workload)),
    );
  const scopes = [
    ...services.map((service) => ['perService', service.name, changesTo(service)] as const),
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
  const services = servicesOf(proposal, config);
  const { rate, breaker } = limitReasons(services, environment, policy, others, now);
  const floors = services.flatMap((service) =>
    floorReasons({ ...proposal, service }, config, policy),
  );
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
    ...uniqueBy(floors, ({ message }) => message),
    ...freezeReasons(proposal, config, policy, now),
    ...rate,
  ];
}

/** What no ordinary review could get a proposal past. A hold passes by itself, within minutes. */
export function refusalsOf(...facts: Parameters<typeof policyReasons>): Reason[] {
  const [{ forced }] = facts;
  const passable = forced === undefined ? ['held'] : ['held', ...FORCEABLE];
  return policyReasons(...facts).filter(({ rule }) => !passable.includes(rule));
}
