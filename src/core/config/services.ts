import type { ServiceRef } from '../api/v1/incident.ts';
import type { Mode } from '../api/v1/proposal.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { ObjectName } from '../base/fields.ts';
import type { Workload } from '../kinds/objects.ts';
import { approverLists } from './approvers.ts';
import { WORKLOAD } from './backstage.ts';
import { scopeOf, type Action, type Query } from './catalog.ts';
import type { Config, DeclaredService } from './config.ts';
import type { Policy } from './policy.ts';
import { covers, isIn, type TieredService } from './scope.ts';

export function declarationOf(config: Config, name: string): DeclaredService | undefined {
  return config.services.find((service) => service.name === name);
}

/** Every workload is a service: the one declared for it, or else one of its own name. */
export function serviceOf(config: Config, workload: WorkloadRef): ServiceRef {
  const fitting = config.services.filter((service) => isNamedBy(service, workload));
  const declared =
    fitting.find((service) => service.workload.namespace !== undefined) ?? fitting[0];
  // A namesake of a declared service must not inherit what policy grants to that name.
  const ownName = declarationOf(config, workload.name)
    ? `${workload.name}.${workload.namespace}`
    : workload.name;
  return { name: declared?.name ?? ownName, workload };
}

/** Where a service runs, taking `namespace` for one whose declaration names none. */
export function locate(config: Config, name: string, namespace: string): ServiceRef | undefined {
  const declared = declarationOf(config, name)?.workload;
  const workload = {
    kind: declared?.kind ?? 'Deployment',
    namespace: declared?.namespace ?? namespace,
    name: declared?.name ?? name,
  };
  return ObjectName.safeParse(workload.name).success ? serviceOf(config, workload) : undefined;
}

export function tierOf(config: Config, service: { name: string }): string {
  return declarationOf(config, service.name)?.tier ?? config.settings.defaultTier;
}

export function withTier(config: Config, name: string): TieredService {
  return { service: name, tier: tierOf(config, { name }) };
}

/** Why the catalog does not allow this action on this service here, if it does not. */
export function whyNotFor(
  action: Action,
  service: string,
  environment: string,
  config: Config,
): string | undefined {
  const [scope, subject] = [scopeOf(action), withTier(config, service)];
  const { services = [service], environments = [] } = scope;
  if (!isIn(scope, environment)) return `${action.name} is only for ${environments.join(', ')}`;
  if (!services.includes(service)) return `${action.name} is only for ${services.join(', ')}`;
  return covers(scope, subject) ? undefined : `${action.name} is not for tier ${subject.tier}`;
}

export function actionsFor(config: Config, environment: string, service: string): Action[] {
  return config.actions.filter((action) => !whyNotFor(action, service, environment, config));
}

export function isNamedBy({ workload }: DeclaredService, ref: WorkloadRef): boolean {
  const { name, kind = ref.kind, namespace = ref.namespace } = workload;
  return name === ref.name && kind === ref.kind && namespace === ref.namespace;
}

/** The Components whose Backstage labels select a workload that no service names. */
export function servicesSelecting(
  config: Config,
  ref: WorkloadRef,
  workload: Workload,
): DeclaredService[] {
  if (config.services.some((service) => isNamedBy(service, ref))) return [];
  const own = { ...workload.spec.template.metadata?.labels, ...workload.metadata.labels };
  return config.services.filter(
    ({ labels, workload: { namespace = ref.namespace } }) =>
      labels &&
      namespace === ref.namespace &&
      Object.entries(labels).every(([key, value]) => own[key] === value),
  );
}

/** Whether a fix for this service is held to other rules than one for an undeclared workload. */
export function hasOwnRules(config: Config, environment: string, name: string): boolean {
  const policy = config.policies.get(environment);
  const rules = policy ? [...approverLists(policy).flat(), ...policy.freezes] : [];
  return (
    tierOf(config, { name }) !== config.settings.defaultTier ||
    rules.some(({ services }) => services?.includes(name))
  );
}

export function howToName(service: string, { kind, name }: WorkloadRef): string {
  return `Give ${service} the annotation "${WORKLOAD}: ${kind}/${name}" in the catalog`;
}

export function isWatched(config: Config, environment: string, namespace: string): boolean {
  return config.settings.environments[environment]?.namespaces?.includes(namespace) ?? true;
}

export function modeOf(policy: Policy, environment: string, service: string): Mode {
  const granted = Object.hasOwn(policy.live, environment) ? policy.live[environment] : undefined;
  return granted === 'all' || granted?.includes(service) ? 'live' : 'dry-run';
}

export function renderQuery(query: Pick<Query, 'promql'>, { name, workload }: ServiceRef): string {
  const values: Record<string, string> = {
    service: name,
    namespace: workload.namespace,
    workload: workload.name,
  };
  return query.promql.replace(/\{\{\s*(\w+)\s*\}\}/g, (whole, key: string) => values[key] ?? whole);
}
