import { same } from '../base/json.ts';
import { groupBy, present, unique } from '../base/lists.ts';
import { someOf } from '../base/text.ts';
import { formatDuration, toInstant } from '../base/time.ts';
import {
  approverLists,
  describePeople,
  describeQuorums,
  namesOf,
  quorumsOf,
} from '../config/approvers.ts';
import { scopeOf, type Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { TASKS } from '../config/models.ts';
import type { Policy } from '../config/policy.ts';
import { contains, describeScope } from '../config/scope.ts';
import { tierOf } from '../config/services.ts';
import type { AuthoredStep } from '../verbs/fields.ts';
import { verbOf } from '../verbs/verbs.ts';
import { approvalsLost, freezesLost, isSameFix, missingFrom } from './tighten.ts';

/** What a policy lets run live in an environment, and what it lets merge by itself there. */
function grantsIn({ live, autoMerge }: Policy, environment: string): string[] {
  const services = live[environment] ?? [];
  const merges = autoMerge
    .filter((grant) => (grant.environment ?? environment) === environment)
    .flatMap(({ action, services, since }) => {
      const pardon = since === undefined ? '' : `, whatever missed before ${toInstant(since)}`;
      return services.map((service) => `${action} on ${service} merges by itself${pardon}`);
    });
  const names = services === 'all' ? ['every service'] : services;
  return [...names.map((name) => `live changes to ${name}`), ...merges];
}

function approvalAllowances(was: Policy, after: Policy, config: Config): string[] {
  const losses = approverLists(was)
    .flatMap((list) => approvalsLost(list, approverLists(after), after, config))
    .map(({ subject, lost, isUsual }) => ({
      who: subject.service ?? `tier ${subject.tier}`,
      what: isUsual
        ? `may be approved by ${describePeople(quorumsOf(after.approvers, subject, 1).usual.from)}`
        : `no longer need ${describeQuorums([lost])}`,
    }));
  return [...groupBy(losses, ({ what }) => what)].map(
    ([what, alike]) => `fixes to ${someOf(unique(alike.map(({ who }) => who)), 10)} ${what}`,
  );
}

function policyAllowances(
  environment: string,
  was: Policy | undefined,
  after: Policy,
  config: Config,
): string[] {
  const lines = missingFrom(grantsIn(after, environment), was ? grantsIn(was, environment) : []);
  if (!was) return ['a new environment', ...lines];
  for (const [tier, { floor }] of Object.entries(after.tiers)) {
    if (floor < (was.tiers[tier]?.floor ?? Infinity))
      lines.push(`confidence down to ${floor} for tier ${tier}`);
  }
  for (const kind of ['reversible', 'risky'] as const) {
    if (after.approvals[kind] < was.approvals[kind])
      lines.push(`${kind} actions with ${after.approvals[kind]} approving`);
  }
  for (const kind of ['perService', 'overall'] as const) {
    const [{ changes, per }, limit] = [after.limits[kind], was.limits[kind]];
    if (changes > limit.changes || per < limit.per)
      lines.push(`${changes} changes in ${formatDuration(per)} (${kind})`);
    const [breaker, earlier] = [after.breaker[kind], was.breaker[kind]];
    if (breaker.misses > earlier.misses || breaker.per < earlier.per)
      lines.push(
        `${breaker.misses} misses in ${formatDuration(breaker.per)} before the breaker trips (${kind})`,
      );
  }
  if (after.singleOperator && !was.singleOperator) lines.push('a merge with no review');
  if (after.expiry > was.expiry) lines.push(`proposals up to ${formatDuration(after.expiry)} old`);
  lines.push(...approvalAllowances(was, after, config));
  for (const { name } of freezesLost(was.freezes, after.freezes))
    lines.push(`the freeze "${name}" is changed or gone`);
  for (const who of missingFrom(namesOf([after.breakGlass]), namesOf([was.breakGlass])))
    lines.push(`${who} may break glass`);
  return lines;
}

function describeAuthored(step: AuthoredStep): string {
  return present(step.verb, verbOf(step).allows?.(step)).join(' ');
}

function catalogAllowances(before: Config, after: Config): string[] {
  const wasAllowed = (action: Action): boolean =>
    before.actions.some((old) => isSameFix(old, action) && contains(scopeOf(old), scopeOf(action)));
  const names = new Set([...before.services, ...after.services].map(({ name }) => name));
  const workloads = ({ services }: Config): { name: string }[] =>
    services.map(({ name, workload }) => ({ name, workload }));
  return [
    ...after.actions
      .filter((action) => !wasAllowed(action))
      .map((action) => {
        const { name, steps } = action;
        const known = before.actions.some((old) => old.name === name);
        return `${known ? 'changed' : 'new'} action ${name} (${steps.map(describeAuthored).join(', ')}) ${describeScope(scopeOf(action))}`;
      }),
    ...missingFrom(after.failureClasses, before.failureClasses).map(
      ({ name }) => `new or changed signs for ${name}`,
    ),
    ...missingFrom(after.queries, before.queries).map(({ name }) => `new or changed query ${name}`),
    ...missingFrom(workloads(after), workloads(before)).map(
      ({ name }) => `service ${name} names a new workload`,
    ),
    ...[...names]
      .filter((name) => tierOf(before, { name }) !== tierOf(after, { name }))
      .map((name) => `${name} moves to tier ${tierOf(after, { name })}`),
  ];
}

function reachOf({ settings: { models, mcpServers } }: Config): string[] {
  const providers = new Set(TASKS.flatMap((task) => models[task]?.provider ?? []));
  return [
    ...[...providers].map((provider) => `evidence is sent to a model, through ${provider}`),
    ...Object.entries(mcpServers).flatMap(([server, { readOnlyTools }]) =>
      readOnlyTools.map((tool) => `a model may call ${tool} on the MCP server ${server}`),
    ),
  ];
}

/** What `after` allows that `before` did not, in words for a reviewer. */
export function newAllowances(before: Config, after: Config): string[] {
  const { environments, defaultTier } = after.settings;
  return present(
    before.killSwitch.engaged && !after.killSwitch.engaged && 'the kill switch is lifted',
    defaultTier !== before.settings.defaultTier && `unlisted workloads move to tier ${defaultTier}`,
    ...Object.entries(before.settings.environments)
      .filter(([name, settings]) => name in environments && !same(settings, environments[name]))
      .map(([name]) => `${name}: its cluster, namespaces, sources or policy file change`),
    ...[...after.policies].flatMap(([environment, policy]) =>
      policyAllowances(environment, before.policies.get(environment), policy, after).map(
        (line) => `${environment}: ${line}`,
      ),
    ),
    ...catalogAllowances(before, after),
    ...missingFrom(reachOf(after), reachOf(before)),
  );
}
