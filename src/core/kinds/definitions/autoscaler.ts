import type { KindDefinition } from '../definition.ts';
import { sameRef, type KubeObject, type ObjectRef } from '../objects.ts';

export interface Autoscaler extends KubeObject {
  spec: {
    scaleTargetRef: { kind: string; name: string };
    minReplicas?: number;
    maxReplicas: number;
  };
}

export const autoscaler: KindDefinition<'HorizontalPodAutoscaler', Autoscaler> = {
  kind: 'HorizontalPodAutoscaler',
  description: 'Sets the replica count of a workload, between two bounds.',
  api: { group: 'autoscaling', version: 'v2', plural: 'horizontalpodautoscalers' },
  reads: ['get', 'list'],
  editable: true,
  journal: { notes: 'fields' },
  restore: {},
  alerts: { labels: ['horizontalpodautoscaler', 'hpa'], configurable: true },
  references: (object) => [
    { to: targetOf(object), field: 'spec.scaleTargetRef', role: 'acts-on', how: 'scales' },
  ],
};

function targetOf({ metadata: { namespace }, spec: { scaleTargetRef } }: Autoscaler): ObjectRef {
  return { kind: scaleTargetRef.kind, namespace, name: scaleTargetRef.name };
}

export function autoscalerOf(ref: ObjectRef, autoscalers: Autoscaler[]): Autoscaler | undefined {
  return autoscalers.find((each) => sameRef(targetOf(each), ref));
}
