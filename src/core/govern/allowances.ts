import { same } from '../base/json.ts';
import { present } from '../base/lists.ts';
import { formatDuration, toInstant } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { TASKS } from '../config/models.ts';
import type { Policy } from '../config/policy.ts';
import { namesOf } from './approval.ts';
import { missingFrom } from './tighten.ts';

function liveIn(policy: Policy | undefined, environment: string): string[] {
  const granted = policy?.live[environment] ?? [];
  return granted === 'all' ? ['every service'] : granted;
}

function autoMerges(policy: Policy | undefined, environment: string): string[] {
  return (policy?.autoMerge ?? [])
    .filter((grant) => (grant.environment ?? environment) === environment)
    .flatMap(({ action, services, since }) =>
      services.map(
        (service) =>
          `${action} on ${service} merges by itself${since === undefined ? '' : `, whatever missed before ${toInstant(since)}`}`,
      ),
    );
}

function policyAllowances(
  environment: string,
  before: Policy | undefined,
  after: Policy,
): string[] {
  const lines = [
    ...missingFrom(liveIn(after, environment), liveIn(before, environment)).map(
      (what) => `live changes to ${what}`,
    ),
    ...missingFrom(autoMerges(after, environment), autoMerges(before, environment)),
  ];
  if (!before) return ['a new environment', ...lines];
  for (const [tier, { floor }] of Object.entries(after.tiers)) {
    if (floor < (before.tiers[tier]?.floor ?? Infinity))
      lines.push(`confidence down to ${floor} for tier ${tier}`);
  }
  for (const kind of ['reversible', 'risky'] as const) {
    if (after.approvals[kind] < before.approvals[kind])
      lines.push(`${kind} actions with ${after.approvals[kind]} approving`);
  }
  for (const kind of ['perService', 'overall'] as const) {
    const [{ changes, per }, was] = [after.limits[kind], before.limits[kind]];
    if (changes > was.changes || per < was.per)
      lines.push(`${changes} changes in ${formatDuration(per)} (${kind})`);
    const [breaker, earlier] = [after.breaker[kind], before.breaker[kind]];
    if (breaker.misses > earlier.misses || breaker.per < earlier.per)
      lines.push(
        `${breaker.misses} misses in ${formatDuration(breaker.per)} before the breaker trips (${kind})`,
      );
  }
  if (after.singleOperator && !before.singleOperator) lines.push('a merge with no review');
  if (after.expiry > before.expiry)
    lines.push(`proposals up to ${formatDuration(after.expiry)} old`);
  if (!same(before.approvers, after.approvers)) lines.push('a different set of approvers');
  return [
    ...lines,
    ...missingFrom(before.freezes, after.freezes).map(
      ({ name }) => `the freeze "${name}" is changed or gone`,
    ),
    ...missingFrom(namesOf([after.breakGlass]), namesOf([before.breakGlass])).map(
      (who) => `${who} may break glass`,
    ),
  ];
}

function catalogAllowances(before: Config, after: Config): string[] {
  const tierIn = (config: Config, name: string): string =>
    config.services.find((service) => service.name === name)?.tier ?? config.settings.defaultTier;
  const names = new Set([...before.services, ...after.services].map(({ name }) => name));
  const workloads = ({ services }: Config): { name: string }[] =>
    services.map(({ name, workload }) => ({ name, workload }));
  return [
    ...missingFrom(after.actions, before.actions).map(({ name, tiers, steps }) => {
      const known = before.actions.some((action) => action.name === name);
      return `${known ? 'changed' : 'new'} action ${name} (${steps.map(({ verb }) => verb).join(', ')}) on tiers ${tiers.join(', ')}`;
    }),
    ...missingFrom(after.failureClasses, before.failureClasses).map(
      ({ name }) => `new or changed signs for ${name}`,
    ),
    ...missingFrom(after.queries, before.queries).map(({ name }) => `new or changed query ${name}`),
    ...missingFrom(workloads(after), workloads(before)).map(
      ({ name }) => `service ${name} names a new workload`,
    ),
    ...[...names]
      .filter((name) => tierIn(before, name) !== tierIn(after, name))
      .map((name) => `${name} moves to tier ${tierIn(after, name)}`),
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
      policyAllowances(environment, before.policies.get(environment), policy).map(
        (line) => `${environment}: ${line}`,
      ),
    ),
    ...catalogAllowances(before, after),
    ...missingFrom(reachOf(after), reachOf(before)),
  );
}
