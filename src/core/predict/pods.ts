import type { Impact, Pods, Strategy } from '../api/v1/prediction.ts';
import type { WorkloadKind } from '../api/v1/refs.ts';
import type { ClusterEdit } from '../api/v1/step.ts';
import type { Replicas } from '../api/v1/workload.ts';
import { replacesPods, scales } from '../edit/edit.ts';
import { traitsOf } from '../kinds/kinds.ts';
import { scaled } from '../kinds/quantity.ts';

/** A strategy that could not be read is taken to be the worst. */
const UNKNOWN: Strategy = { type: 'recreate', maxUnavailable: '100%', maxSurge: '0' };

/** An autoscaler's bounds move the count only where it lies outside them. */
function countAfter(before: number, edits: ClusterEdit[]): number {
  return edits.filter(scales).reduce((count, { path, after }) => {
    if (path.at(-1) === 'minReplicas') return Math.max(count, Number(after));
    return path.at(-1) === 'maxReplicas' ? Math.min(count, Number(after)) : Number(after);
  }, before);
}

/** How many pods may be missing, and how many extra, rounded as each controller rounds them. */
function limitsOf(kind: WorkloadKind, strategy: Strategy, count: number): [number, number] {
  if (strategy.type === 'recreate') return [count, 0];
  const round = traitsOf(kind).rollout.roundsUp ? Math.ceil : Math.floor;
  const missing = scaled(strategy.maxUnavailable, count, round);
  const extra = scaled(strategy.maxSurge, count, Math.ceil);
  return missing === 0 && extra === 0 ? [1, 0] : [missing, extra];
}

/** What the controller will do with the workload's pods. */
export function podsDuring(
  kind: WorkloadKind,
  { wanted: before, ready }: Pick<Replicas, 'wanted' | 'ready'>,
  edits: ClusterEdit[],
  impact: Impact | undefined,
): Pods {
  const after = countAfter(before, edits);
  const room = impact?.quota?.room ?? Infinity;
  const blocked = Math.max(0, after - before - room);
  const least = Math.min(ready, after);
  const pods = { before, after, ready, replaced: 0, least, waves: 0, blocked };
  if (!edits.some(replacesPods)) return pods;

  const [missing, extra] = limitsOf(kind, impact?.strategy ?? UNKNOWN, after);
  const replaced = Math.min(before, after);
  // A pod that is not ready can go at no cost, and makes room for its replacement.
  const free = Math.max(missing, before - ready);
  const batch = free + Math.min(extra, Math.max(0, room - (after - before)));
  return {
    ...pods,
    replaced,
    least: Math.max(0, Math.min(ready, after - blocked - missing)),
    waves: batch === 0 ? 0 : Math.ceil(replaced / batch),
    blocked: batch === 0 ? Math.max(blocked, replaced) : blocked,
  };
}
