import { same } from '../base/json.ts';
import { unique } from '../base/lists.ts';
import { approverLists, implies, quorumsOf, usualCount, type Quorum } from '../config/approvers.ts';
import { scopeOf, type Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { TASKS } from '../config/models.ts';
import type { Approver, Freeze, People, Policy } from '../config/policy.ts';
import { contains, sharedScope, type TieredService } from '../config/scope.ts';
import { withTier } from '../config/services.ts';
import type { Environment, Settings } from '../config/settings.ts';

// Each function keeps the order of `next`, so that a change which only tightens comes out as itself.

const UNSCOPED = { services: undefined, tiers: undefined, environments: undefined };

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

/** Each service that one of these entries names, and then the rest of each tier. */
function subjectsIn(config: Config, policy: Policy, entries: Approver[]): TieredService[] {
  const named = unique(entries.flatMap(({ services = [] }) => services));
  const tiers = [...Object.keys(policy.tiers), ...entries.flatMap(({ tiers = [] }) => tiers)];
  return [
    ...named.map((name) => withTier(config, name)),
    ...unique(tiers).map((tier) => ({ tier })),
  ];
}

/** What `earlier` asks that none of `lists` does. */
export function approvalsLost(
  earlier: Approver[],
  lists: Approver[][],
  policy: Policy,
  config: Config,
): { subject: TieredService; lost: Quorum; isUsual: boolean }[] {
  // A merge is no review, so under a single operator no `count` stands in for who may merge.
  const least = policy.singleOperator ? Infinity : usualCount(policy, true);
  return subjectsIn(config, policy, [earlier, ...lists].flat()).flatMap((subject) => {
    const { usual, stated } = quorumsOf(earlier, subject, least);
    const now = lists.map((approvers) => quorumsOf(approvers, subject, least));
    const nowStated = now.flatMap((each) => each.stated);
    const isKept = (quorum: Quorum): boolean =>
      [...nowStated, ...(quorum === usual ? now.map((each) => each.usual) : [])].some((other) =>
        implies(other, quorum),
      );
    return [usual, ...stated]
      .filter((quorum) => !isKept(quorum))
      .map((lost) => ({ subject, lost, isUsual: lost === usual }));
  });
}

/** Where each asks something that the other does not, both hold. */
function strictestApprovers(was: Policy, next: Policy, policy: Policy, config: Config): Policy {
  const beyond = (own: Policy, other: Policy): Approver[][] =>
    approverLists(own).filter(
      (list) => approvalsLost(list, approverLists(other), policy, config).length > 0,
    );
  const kept = beyond(was, next);
  const onlyLoosens = kept.length > 0 && beyond(next, was).length === 0;
  const [approvers = [], ...earlier] = onlyLoosens
    ? approverLists(was)
    : [...approverLists(next), ...kept];
  return { ...policy, approvers, ...(earlier.length > 0 && { earlierApprovers: earlier }) };
}

/** Those of `was` that stop something which `next` would let through. */
export function freezesLost(was: Freeze[], next: Freeze[]): Freeze[] {
  const periodOf = (freeze: Freeze): object => ({ ...freeze, ...UNSCOPED, exempt: [] });
  const holdsAll = (wider: Freeze, freeze: Freeze): boolean =>
    same(periodOf(wider), periodOf(freeze)) &&
    contains(wider, freeze) &&
    missingFrom(wider.exempt, freeze.exempt).length === 0;
  return was.filter((freeze) => !next.some((other) => holdsAll(other, freeze)));
}

/** Whether they do the same, wherever each may do it. */
export function isSameFix(a: Action, b: Action): boolean {
  const rest = { ...UNSCOPED, target: undefined, description: '' };
  return same({ ...a, ...rest }, { ...b, ...rest });
}

/** An action may have been edited because it does harm, so neither version of it runs. */
function fewerActions(was: Action[], next: Action[]): Action[] {
  return next.flatMap((action) => {
    const earlier = was.find((other) => isSameFix(other, action));
    if (!earlier) return [];
    const [before, after] = [scopeOf(earlier), scopeOf(action)];
    if (contains(before, after)) return { ...action, description: earlier.description };
    if (contains(after, before)) return earlier;
    const shared = sharedScope(before, after);
    return shared ? { ...earlier, ...shared, tiers: shared.tiers ?? [], target: undefined } : [];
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

function tighterPolicy(was: Policy, next: Policy, config: Config): Policy {
  const rate = (kind: keyof Policy['limits']): Policy['limits'][typeof kind] => ({
    changes: Math.min(was.limits[kind].changes, next.limits[kind].changes),
    per: Math.max(was.limits[kind].per, next.limits[kind].per),
  });
  const misses = (kind: keyof Policy['breaker']): Policy['breaker'][typeof kind] => ({
    misses: Math.min(was.breaker[kind].misses, next.breaker[kind].misses),
    per: Math.max(was.breaker[kind].per, next.breaker[kind].per),
  });
  const policy: Policy = {
    live: byKey(was.live, next.live, (a, b) => (a === 'all' ? b : b === 'all' ? a : inBoth(a, b))),
    tiers: byKey(was.tiers, next.tiers, (a, b) => ({ floor: Math.max(a.floor, b.floor) })),
    approvals: {
      reversible: Math.max(was.approvals.reversible, next.approvals.reversible),
      risky: Math.max(was.approvals.risky, next.approvals.risky),
    },
    approvers: [],
    breakGlass: fewerPeople(was.breakGlass, next.breakGlass),
    singleOperator: was.singleOperator && next.singleOperator,
    autoMerge: fewerGrants(was.autoMerge, next.autoMerge),
    expiry: Math.min(was.expiry, next.expiry),
    limits: { perService: rate('perService'), overall: rate('overall') },
    breaker: { perService: misses('perService'), overall: misses('overall') },
    freezes: [...next.freezes, ...freezesLost(was.freezes, next.freezes)],
  };
  return strictestApprovers(was, next, policy, config);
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
  return {
    ...was,
    settings: tighterSettings(was.settings, next.settings),
    actions: fewerActions(was.actions, next.actions),
    // An environment that is taken out permits nothing, but still counts when rules are approved.
    policies: new Map(
      [...was.policies].map(([name, policy]) => [
        name,
        tighterPolicy(policy, next.policies.get(name) ?? { ...policy, live: {}, tiers: {} }, was),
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
