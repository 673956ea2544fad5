import type { Impact, Strategy } from '../api/v1/prediction.ts';
import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import { itemsAt, mappingAt, textAt } from '../base/select.ts';
import type { DisruptionBudget, Pod, Quota, Workload } from '../kinds/objects.ts';
import { parseQuantity } from '../kinds/quantity.ts';
import { selects } from '../kinds/references.ts';
import { countsPods } from './scopes.ts';

/** With the defaults that the API server would fill in. */
export function strategyOf(kind: WorkloadKind, { spec }: Workload): Strategy {
  const [unavailable, surge] = kind === 'Deployment' ? ['25%', '25%'] : ['1', '0'];
  const limit = (name: string): string | undefined =>
    textAt(spec, `strategy|updateStrategy.rollingUpdate.${name}`);
  return {
    type: textAt(spec, 'strategy.type') === 'Recreate' ? 'recreate' : 'rolling',
    maxUnavailable: limit('maxUnavailable') ?? unavailable,
    maxSurge: limit('maxSurge') ?? surge,
  };
}

/** A count, or a percentage of `total`. */
export function scaled(limit: string, total: number, round: (value: number) => number): number {
  const amount = Number.parseInt(limit, 10) || 0;
  return limit.endsWith('%') ? round((amount * total) / 100) : amount;
}

/** The strictest budget that covers the workload's pods. */
export function budgetOf(
  workload: Workload,
  wanted: number,
  budgets: DisruptionBudget[],
): Impact['budget'] {
  return budgets
    .filter(({ spec }) => selects(spec.selector, workload.spec.template.metadata?.labels))
    .map(({ metadata: { name }, spec: { minAvailable = 0, maxUnavailable } }) => ({
      name,
      needs:
        maxUnavailable === undefined
          ? scaled(String(minAvailable), wanted, Math.ceil)
          : Math.max(0, wanted - scaled(String(maxUnavailable), wanted, Math.ceil)),
    }))
    .sort((a, b) => b.needs - a.needs)[0];
}

/** What one pod counts for against a quota's resource, as the API server adds it up. */
function costOf(podSpec: unknown, resource: string): number {
  if (resource === 'pods' || resource === 'count/pods') return 1;
  const [, side = 'requests', name = ''] = /^(?:(requests|limits)\.)?(.+)$/.exec(resource) ?? [];
  // A request that is left out is the limit.
  const of = (container: unknown): number =>
    parseQuantity(
      mappingAt(container, `resources.${side}`)[name] ??
        mappingAt(container, 'resources.limits')[name],
    ) ?? 0;
  const inits = itemsAt(podSpec, 'initContainers.*');
  const sidecars = inits.filter((container) => textAt(container, 'restartPolicy') === 'Always');
  const running = [...itemsAt(podSpec, 'containers.*'), ...sidecars];
  return Math.max(
    running.reduce<number>((sum, container) => sum + of(container), 0),
    ...inits.map(of),
  );
}

/** `podSpec` is best taken from a running pod, which has its namespace's defaults and its sidecars. */
export function quotaOf(podSpec: unknown, quotas: Quota[]): Impact['quota'] {
  return quotas
    .filter((quota) => countsPods(quota, podSpec))
    .flatMap(({ metadata: { name }, status }) =>
      Object.entries(status?.hard ?? {}).flatMap(([resource, hard]) => {
        const [cost, limit] = [costOf(podSpec, resource), parseQuantity(hard)];
        if (cost === 0 || limit === undefined) return [];
        const left = limit - (parseQuantity(status?.used?.[resource]) ?? 0);
        return {
          name,
          resource,
          room: Math.max(0, Math.floor(Number((left / cost).toFixed(6)))),
        };
      }),
    )
    .sort((a, b) => a.room - b.room)[0];
}

/** By the pod's owner, and the hash that a Deployment adds to the names of its ReplicaSets. */
export function workloadOf({ metadata }: Pod): WorkloadRef | undefined {
  const { namespace, labels, ownerReferences } = metadata;
  const { kind, name = '' } = ownerReferences?.find(({ controller }) => controller) ?? {};
  if (kind === 'StatefulSet' || kind === 'DaemonSet') return { kind, namespace, name };
  const suffix = `-${labels?.['pod-template-hash'] ?? ''}`;
  return kind === 'ReplicaSet' && name.endsWith(suffix)
    ? { kind: 'Deployment', namespace, name: name.slice(0, -suffix.length) }
    : undefined;
}
