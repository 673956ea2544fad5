import { same } from '../base/json.ts';
import { unique } from '../base/lists.ts';
import type { Config } from '../config/config.ts';
import { TASKS } from '../config/models.ts';
import type { People, Policy } from '../config/policy.ts';
import type { Environment, Settings } from '../config/settings.ts';

// Each function keeps the order of `next`, so that a change which only tightens comes out as itself.

function inBoth<T>(was: T[], next: T[]): T[] {
  return next.filter((item) => was.some((other) => same(other, item)));
}

export function missingFrom<T>(list: T[], other: T[]): T[] {
  return list.filter((item) => !other.some((found) => same(found, item)));
}

/** The keys that both have, each with its two values made one. */
function byKey<T>(
  was: Record<string, T>,
  next: Record<string, T>,
  join: (was: T, next: T) => T,
): Record<string, T> {
  return Object.fromEntries(
    Object.entries(next).flatMap(([key, value]) => {
      const earlier = Object.hasOwn(was, key) ? was[key] : undefined;
      return earlier === undefined ? [] : [[key, join(earlier, value)]];
    }),
  );
}

function fewerPeople(was: People, next: People): People {
  return { users: inBoth(was.users, next.users), teams: inBoth(was.teams, next.teams) };
}

type Approvers = Policy['approvers'];

/** Anyone in any of a service's entries may approve, and anyone at all for a service that has none. */
function fewerApprovers(was: Approvers, next: Approvers): Approvers {
  const servicesIn = (entries: Approvers): string[] =>
    unique(entries.flatMap(({ services }) => services));
  const peopleFor = (entries: Approvers, service: string): People | undefined => {
    const own = entries.filter(({ services }) => services.includes(service));
    return own.length > 0
      ? { users: own.flatMap(({ users }) => users), teams: own.flatMap(({ teams }) => teams) }
      : undefined;
  };
  const narrows = servicesIn(was).every((service) => {
    const [before, after] = [peopleFor(was, service), peopleFor(next, service)];
    return before && after && same(fewerPeople(before, after), after);
  });
  if (narrows) return next;
  return servicesIn([...next, ...was]).map((service) => {
    const [before, after] = [peopleFor(was, service), peopleFor(next, service)];
    const people = before && after ? fewerPeople(before, after) : (before ?? after);
    return { services: [service], users: [], teams: [], ...people };
  });
}

function fewerGrants(was: Policy['autoMerge'], next: Policy['autoMerge']): Policy['autoMerge'] {
  return next.flatMap((grant) => {
    const granted = was
      .filter((other) => same({ ...other, services: [] }, { ...grant, services: [] }))
      .flatMap(({ services }) => services);
    const services = inBoth(granted, grant.services);
    return services.length > 0 ? { ...grant, services } : [];
  });
}

function tighterPolicy(was: Policy, next: Policy): Policy {
  const rate = (kind: keyof Policy['limits']): Policy['limits'][typeof kind] => ({
    changes: Math.min(was.limits[kind].changes, next.limits[kind].changes),
    per: Math.max(was.limits[kind].per, next.limits[kind].per),
  });
  const misses = (kind: keyof Policy['breaker']): Policy['breaker'][typeof kind] => ({
    misses: Math.min(was.breaker[kind].misses, next.breaker[kind].misses),
    per: Math.max(was.breaker[kind].per, next.breaker[kind].per),
  });
  return {
    live: byKey(was.live, next.live, (a, b) => (a === 'all' ? b : b === 'all' ? a : inBoth(a, b))),
    tiers: byKey(was.tiers, next.tiers, (a, b) => ({ floor: Math.max(a.floor, b.floor) })),
    approvals: {
      reversible: Math.max(was.approvals.reversible, next.approvals.reversible),
      risky: Math.max(was.approvals.risky, next.approvals.risky),
    },
    approvers: fewerApprovers(was.approvers, next.approvers),
    breakGlass: fewerPeople(was.breakGlass, next.breakGlass),
    singleOperator: was.singleOperator && next.singleOperator,
    autoMerge: fewerGrants(was.autoMerge, next.autoMerge),
    expiry: Math.min(was.expiry, next.expiry),
    limits: { perService: rate('perService'), overall: rate('overall') },
    breaker: { perService: misses('perService'), overall: misses('overall') },
    freezes: [...next.freezes, ...missingFrom(was.freezes, next.freezes)],
  };
}

function fewerNamespaces(was: Environment, next: Environment | undefined): Environment {
  const listed = next?.namespaces ?? [];
  const namespaces = was.namespaces ? inBoth(was.namespaces, listed) : listed;
  return namespaces.length > 0 ? { ...was, namespaces } : was;
}

function tighterSettings(was: Settings, next: Settings): Settings {
  // With no `check` there is no second pass, so taking that away tightens nothing.
  const dropped = TASKS.filter((task) => !next.models[task === 'check' ? 'diagnose' : task]);
  const environments = Object.entries(was.environments).map(
    ([name, environment]) => [name, fewerNamespaces(environment, next.environments[name])] as const,
  );
  return {
    ...was,
    environments: Object.fromEntries(environments),
    redact: [...next.redact, ...missingFrom(was.redact, next.redact)],
    models: { ...was.models, ...Object.fromEntries(dropped.map((task) => [task, undefined])) },
    mcpServers: byKey(was.mcpServers, next.mcpServers, (a, b) => ({
      readOnlyTools: inBoth(a.readOnlyTools, b.readOnlyTools),
    })),
  };
}

/**
 * `was`, with only as much of `next` as takes something away. Whatever is not known to do so stays
 * as it was, so a new setting is safe before anyone has thought about it here.
 */
export function tighter(was: Config, next: Config): Config {
  const substance = (action: object): object => ({ ...action, description: '' });
  return {
    ...was,
    settings: tighterSettings(was.settings, next.settings),
    // An action may have been edited because it does harm, so neither version of it runs.
    actions: next.actions.flatMap(
      (action) => was.actions.find((other) => same(substance(other), substance(action))) ?? [],
    ),
    // An environment that is taken out permits nothing, but still counts when rules are approved.
    policies: new Map(
      [...was.policies].map(([name, policy]) => [
        name,
        tighterPolicy(policy, next.policies.get(name) ?? { ...policy, live: {}, tiers: {} }),
      ]),
    ),
    killSwitch:
      next.killSwitch.engaged || !was.killSwitch.engaged ? next.killSwitch : was.killSwitch,
  };
}

export function sameRules(a: Config, b: Config): boolean {
  const plain = (config: Config): object => ({
    ...config,
    policies: Object.fromEntries(config.policies),
  });
  return a === b || same(plain(a), plain(b));
}

export function allowsNoMore(next: Config, than: Config): boolean {
  return sameRules(tighter(than, next), next);
}
