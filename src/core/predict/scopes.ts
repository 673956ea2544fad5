import { isObject } from '../base/json.ts';
import { itemsAt, mappingAt, textAt, textsAt } from '../base/select.ts';
import type { Quota } from '../kinds/objects.ts';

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
