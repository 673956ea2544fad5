import { toTime, type Time } from '../../base/time.ts';
import type { KindDefinition, Symptom, Waits } from '../definition.ts';
import { touchesLabel, type Condition, type KubeObject } from '../objects.ts';

interface Node extends KubeObject {
  spec?: { unschedulable?: boolean };
  status?: { conditions?: Condition[] };
}

export const node: KindDefinition<'Node', Node> = {
  kind: 'Node',
  description: 'A machine that runs pods.',
  api: { group: '', version: 'v1', plural: 'nodes', scope: 'cluster' },
  reads: [],
  editable: true,
  journal: { notes: 'labels' },
  restore: {
    holdsData: true,
    guarded: (path) =>
      touchesLabel(path, /(?:^|\.)node-restriction\.kubernetes\.io\//)
        ? 'that label decides which pods are trusted on the node'
        : undefined,
  },
  symptoms,
};

function symptoms({ metadata, spec, status }: Node, waits: Waits, now: Time): Symptom[] {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.status === 'True') return [];
  const symptom = { name: 'NodeNotReady', owner: `Node ${metadata.name}` };
  // Whoever cordons or deletes a node expects it to go down.
  if (spec?.unschedulable === true || metadata.deletionTimestamp) return [symptom];
  const joining = now - toTime(metadata.creationTimestamp) < waits.pendingFor;
  const raises = {
    after: joining ? waits.pendingFor : waits.for,
    severity: 'critical',
    summary: `${symptom.owner} is not ready: ${ready?.message?.slice(0, 300) ?? 'it has not reported'}`,
    labels: { node: metadata.name },
  } as const;
  return [{ ...symptom, raises }];
}
