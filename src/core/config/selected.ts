import type { WorkloadRef } from '../api/v1/refs.ts';
import type { Workload } from '../kinds/objects.ts';
import { WORKLOAD } from './backstage.ts';
import type { Config, DeclaredService } from './config.ts';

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
  const { defaultTier } = config.settings;
  const { tier = defaultTier } = config.services.find((service) => service.name === name) ?? {};
  const approvers = config.policies.get(environment)?.approvers ?? [];
  return tier !== defaultTier || approvers.some(({ services }) => services.includes(name));
}

export function howToName(service: string, { kind, name }: WorkloadRef): string {
  return `Give ${service} the annotation "${WORKLOAD}: ${kind}/${name}" in the catalog`;
}
