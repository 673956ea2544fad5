import { unique } from '../base/lists.ts';
import type { Keys } from '../base/select.ts';
import { count } from '../base/text.ts';
import { namesOf, quorumsOf, usualCount } from './approvers.ts';
import { scopeOf, type Action } from './catalog.ts';
import type { Config } from './config.ts';
import { policyName } from './files.ts';
import { find, type ConfigDocument, type Located } from './mentions.ts';
import { list, quote } from './mistake.ts';
import type { Approver, Policy } from './policy.ts';
import { covers, isIn, type Scope, type TieredService } from './scope.ts';
import { declarationOf, isWatched, tierOf, whyNotFor, withTier } from './services.ts';
import { serviceMeant } from './unknown-services.ts';
import type { YamlDocument } from './yaml.ts';

export interface Rules {
  config: Config;
  documents: ConfigDocument[];
  /** As each file has it, with the entries of every environment. */
  policies: ReadonlyMap<string, Policy | undefined>;
}

export type Doubt = Located & { isWarning?: boolean };

/** The environments that a file has a say in. */
export function environmentsUnder({ file }: YamlDocument, { settings }: Config): string[] {
  return Object.entries(settings.environments)
    .filter(([, { policy }]) => !file.startsWith('policies/') || policy === policyName(file))
    .map(([name]) => name);
}

/** A scope is for the services that fit all of its lists, and not for those that fit any. */
export function* checkScope(
  scope: Scope,
  source: YamlDocument,
  entry: Keys,
  config: Config,
): Generator<Doubt> {
  for (const name of scope.services ?? []) {
    const tier = tierOf(config, { name });
    if (scope.tiers?.includes(tier) ?? true) continue;
    const message = `this is for ${name}, but its tiers leave out ${name}'s tier, ${tier}`;
    const meant = declarationOf(config, name) ? undefined : serviceMeant(name, config);
    const fix = meant
      ? `Did you mean ${quote(meant)}?`
      : `Add ${tier} to "tiers". A service must fit both lists, so write two entries to mean either.`;
    yield { source, path: [...entry, 'tiers'], message, fix };
  }
}

export function* checkPolicy(rules: Rules, document: ConfigDocument): Generator<Doubt> {
  const [{ config }, { role, source }] = [rules, document];
  const policy = role === 'policy' ? rules.policies.get(policyName(source.file)) : undefined;
  const governed = environmentsUnder(source, config);
  if (!policy || governed.length === 0) return;

  const own = { documents: [document] };
  for (const { path, name } of find(
    own,
    ['policy', 'live~'],
    ['policy', 'autoMerge.*.environment'],
    ['policy', 'approvers|freezes|autoMerge.*.environments.*'],
  )) {
    if (governed.includes(name)) continue;
    const fix = `Move it to policies/${config.settings.environments[name]?.policy ?? ''}.yaml.`;
    yield { source, path, message: `this file does not govern ${name}`, fix };
  }
  for (const { path, name } of find(own, ['policy', 'live.*.*'])) {
    const [environment, namespace] = [
      String(path[1]),
      declarationOf(config, name)?.workload.namespace,
    ];
    if (namespace === undefined || isWatched(config, environment, namespace)) continue;
    const message = `${name} is in the namespace ${namespace}, which ${environment} does not watch`;
    yield { source, path, message, fix: `Add it to the "namespaces" of ${environment}.` };
  }
  for (const key of ['approvers', 'freezes'] as const)
    for (const [index, entry] of policy[key].entries())
      yield* checkScope(entry, source, [key, index], config);
  for (const [index, entry] of policy.approvers.entries()) {
    const [message] = governed.flatMap((environment) => whyTooFew(entry, environment, config));
    const fix = 'Name more people or a team, or ask for fewer approvals.';
    if (message !== undefined) yield { source, path: ['approvers', index], message, fix };
  }
  for (const [index, grant] of policy.autoMerge.entries()) {
    const [why] = governed.flatMap((environment) => whyNeverMerges(grant, environment, config));
    const [message, fix] = [`this grant has no effect: ${why ?? ''}`, 'Narrow it, or remove it.'];
    if (why !== undefined) yield { source, path: ['autoMerge', index], message, fix };
  }
  if (policy.singleOperator && policy.approvals.reversible > 1) {
    const message = 'under "singleOperator" the merge is the approval, whatever "approvals" says';
    const fix = 'To ask for more, give an entry of "approvers" a "count".';
    yield { source, path: ['approvals', 'reversible'], message, fix, isWarning: true };
  }
}

function isRisky({ blast, steps }: Action): boolean {
  return blast === 'high' || steps.some((step) => step.verb === 'exec' && !step.reverse);
}

/** The services that the files know of, and a stand-in for those that they cannot. */
function subjectsFor(entry: Approver, config: Config): TieredService[] {
  const names = entry.services ?? config.services.map(({ name }) => name);
  const known = names.map((name) => withTier(config, name));
  const unused = entry.tiers?.filter((tier) => !known.some((each) => each.tier === tier)) ?? [];
  const rest = [config.settings.defaultTier, ...unused].map((tier) => ({ tier }));
  return [...known, ...rest].filter((subject) => covers(entry, subject));
}

/** Nobody can tell the size of a team from the files. */
function whyTooFew(entry: Approver, environment: string, config: Config): string[] {
  const policy = config.policies.get(environment);
  if (!policy || !isIn(entry, environment)) return [];
  return subjectsFor(entry, config).flatMap((subject) => {
    const named = entry.count === undefined ? [] : namesOf([entry]);
    const from = named.length > 0 ? named : quorumsOf(policy.approvers, subject, 0).usual.from;
    if (!from || from.some((name) => name.includes('/'))) return [];
    const people = unique(from.map((name) => name.toLowerCase())).length;
    const isOrdinary = entry.count !== undefined || people < policy.approvals.reversible;
    const risky =
      isOrdinary || policy.singleOperator
        ? undefined
        : config.actions.find(
            (action) =>
              isRisky(action) && isIn(action, environment) && covers(scopeOf(action), subject),
          );
    const needed = entry.count ?? usualCount(policy, risky !== undefined);
    const what = `${risky?.name ?? 'a fix'} on ${subject.service ?? `tier ${subject.tier}`}`;
    const who = people === 0 ? 'nobody' : `only ${list(from)}`;
    return people < needed
      ? `${what} needs ${count(needed, 'approval')}, and ${who} may approve`
      : [];
  });
}

function whyNeverMerges(
  grant: Policy['autoMerge'][number],
  environment: string,
  config: Config,
): string[] {
  const action = config.actions.find(({ name }) => name === grant.action);
  const approvers = config.policies.get(environment)?.approvers ?? [];
  const isHere = isIn(grant, environment) && (grant.environment ?? environment) === environment;
  if (!action || !isHere) return [];
  if (isRisky(action)) return [`${action.name} cannot be undone`];
  return grant.services.flatMap((name) =>
    quorumsOf(approvers, withTier(config, name), 0).stated.length > 0
      ? `"approvers" has a "count" for ${name}`
      : (whyNotFor(action, name, environment, config) ?? []),
  );
}
