import type { Impact } from '../../api/v1/prediction.ts';
import { isObject, same } from '../../base/json.ts';
import { sum } from '../../base/lists.ts';
import { itemsAt, mappingAt, textAt, textsAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';
import type { KubeObject } from '../objects.ts';
import { parseQuantity, widens } from '../quantity.ts';
import { admitsPodsOf } from '../reference.ts';

export interface Quota extends KubeObject {
  spec?: { scopes?: string[]; scopeSelector?: object };
  status?: { hard?: Record<string, string>; used?: Record<string, string> };
}

export const quota: KindDefinition<'ResourceQuota', Quota> = {
  kind: 'ResourceQuota',
  description: 'Limits what the pods of a namespace may ask for in all.',
  api: { group: '', version: 'v1', plural: 'resourcequotas' },
  reads: ['list'],
  editable: true,
  journal: { notes: 'fields' },
  restore: { admitsPods: true, loosens },
  references: ({ metadata }) => admitsPodsOf(metadata.namespace, 'spec.hard', 'limits the pods of'),
};

function loosens(from: unknown, to: unknown): boolean {
  const [was, is] = [from, to].map((each) => itemsAt(each, 'spec.scopes|scopeSelector'));
  if (from !== undefined && !same(was, is)) return true;
  return widens('most', mappingAt(from, 'spec.hard'), mappingAt(to, 'spec.hard'));
}

function isBestEffort(podSpec: unknown): boolean {
  return [podSpec, ...itemsAt(podSpec, 'containers|initContainers.*')]
    .flatMap((holder) =>
      ['requests', 'limits'].map((side) => mappingAt(holder, `resources.${side}`)),
    )
    .every(({ cpu, memory }) => cpu === undefined && memory === undefined);
}

function looksAcrossNamespaces(podSpec: unknown): boolean {
  return itemsAt(podSpec, 'affinity.podAffinity|podAntiAffinity.*.*')
    .map((term) => (isObject(term) ? (term.podAffinityTerm ?? term) : term))
    .some((term) => isObject(term) && (term.namespaceSelector ?? textAt(term, 'namespaces.*')));
}

function isInScope(podSpec: unknown, requirement: unknown): boolean {
  const terminates = isObject(podSpec) && podSpec.activeDeadlineSeconds !== undefined;
  const priority = textAt(podSpec, 'priorityClassName') ?? '';
  const listed = textsAt(requirement, 'values.*').includes(priority);
  const byPriority: Record<string, boolean> = {
    In: listed,
    NotIn: !listed,
    Exists: priority !== '',
    DoesNotExist: priority === '',
  };
  const scopes: Record<string, boolean | undefined> = {
    Terminating: terminates,
    NotTerminating: !terminates,
    BestEffort: isBestEffort(podSpec),
    NotBestEffort: !isBestEffort(podSpec),
    CrossNamespacePodAffinity: looksAcrossNamespaces(podSpec),
    PriorityClass: byPriority[textAt(requirement, 'operator') ?? 'Exists'],
  };
  return scopes[textAt(requirement, 'scopeName') ?? ''] === true;
}

/** A quota counts a pod only if the pod is in every one of its scopes. */
export function countsPods({ spec }: Quota, podSpec: unknown): boolean {
  return [
    ...textsAt(spec, 'scopes.*').map((scopeName) => ({ scopeName })),
    ...itemsAt(spec, 'scopeSelector.matchExpressions.*'),
  ].every((requirement) => isInScope(podSpec, requirement));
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
  return Math.max(sum(running.map(of)), ...inits.map(of));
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
        const room = Math.max(0, Math.floor(Number((left / cost).toFixed(6))));
        return { name, resource, room };
      }),
    )
    .sort((a, b) => a.room - b.room)[0];
}
