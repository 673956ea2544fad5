import type { KindDefinition } from '../definition.ts';
import type { KubeObject } from '../objects.ts';

/** An Argo Rollout can take over a Deployment by naming it. */
export interface Rollout extends KubeObject {
  spec: { workloadRef?: { kind?: string; name?: string } };
}

export const rollout: KindDefinition<'Rollout', Rollout> = {
  kind: 'Rollout',
  description: "Argo Rollouts' replacement for a Deployment, which it can also take over.",
  api: { group: 'argoproj.io', version: 'v1alpha1', plural: 'rollouts' },
  reads: ['list'],
  custom: true,
  discovery: 'optional',
  pods: { template: 'spec.template', names: 'hashed' },
};

export function rolloutCanTakeOver(kind: string): boolean {
  return kind === 'Deployment';
}
