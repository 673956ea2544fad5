import type { BrokenReference } from '../api/v1/change.ts';
import { isObject } from '../base/json.ts';
import { present, sum } from '../base/lists.ts';
import { itemsAt, mappingAt, textAt } from '../base/select.ts';
import { refusalOf } from './define-workload.ts';
import { countsPods, quotaOf, type Quota } from './definitions/quota.ts';
import { isWorkload } from './kinds.ts';
import { podsRunBy, type ObjectIndex } from './object-index.ts';
import type { Workload } from './objects.ts';
import { parseQuantity } from './quantity.ts';
import { fieldsAt, named, refOf, type Declared } from './reference.ts';
import { podCounts } from './workload-state.ts';

type Amounts = Record<string, string>;

interface Sized {
  name: string;
  resources: { requests: Amounts; limits: Amounts };
}

/** A field of a quota or a limit range, and what it has against a pod. */
type Objection = [field: string, why: string];

function limitsOf(range: unknown, type: string): ReturnType<typeof fieldsAt> {
  return fieldsAt(range, 'spec.limits.*').filter(({ value }) => textAt(value, 'type') === type);
}

/** With what the API server fills in: a request from the container's own limit, and the rest from limit ranges. */
function sized(container: unknown, ranges: Declared[]): Sized {
  const given = ranges.flatMap((range) => limitsOf(range, 'Container')).toReversed();
  const defaults = (field: string): Amounts =>
    Object.fromEntries(given.flatMap(({ value }) => Object.entries(mappingAt(value, field))));
  const limits = mappingAt(container, 'resources.limits');
  const requests = {
    ...defaults('defaultRequest'),
    ...limits,
    ...mappingAt(container, 'resources.requests'),
  };
  return {
    ...(isObject(container) && container),
    name: textAt(container, 'name') ?? '',
    resources: { requests, limits: { ...defaults('default'), ...limits } },
  };
}

/** Whether both are known, and the first is the greater. */
function exceeds(a: unknown, b: unknown): boolean {
  return (parseQuantity(a) ?? NaN) > (parseQuantity(b) ?? NaN);
}

function containerObjections(
  range: Declared,
  { name, resources: { requests, limits } }: Sized,
): Objection[] {
  return limitsOf(range, 'Container').flatMap(({ field, value }) =>
    ['min', 'max', 'default', 'maxLimitRequestRatio'].flatMap((bound) =>
      Object.entries(mappingAt(value, bound)).flatMap(([resource, amount]): Objection[] => {
        const [request, limit] = [requests[resource], limits[resource]];
        const ratio = (parseQuantity(limit) ?? NaN) / (parseQuantity(request) ?? NaN);
        const [has] = present(
          bound === 'min' && exceeds(amount, request) && `requests ${request ?? ''}`,
          bound === 'max' && exceeds(limit, amount) && `has a limit of ${limit ?? ''}`,
          bound === 'default' &&
            limit === amount &&
            exceeds(request, limit) &&
            `requests ${request ?? ''}`,
          bound.endsWith('Ratio') &&
            exceeds(ratio, amount) &&
            `requests ${request ?? ''} with a limit of ${limit ?? ''}`,
        );
        return has
          ? [[`${field}.${bound}.${resource}`, `is ${amount} and container ${name} ${has}`]]
          : [];
      }),
    ),
  );
}

function podObjections(range: Declared, containers: Sized[]): Objection[] {
  return limitsOf(range, 'Pod').flatMap(({ field, value }) =>
    Object.entries(mappingAt(value, 'max')).flatMap(([resource, most]): Objection[] => {
      const total = sum(
        containers.map(({ resources }) => parseQuantity(resources.limits[resource]) ?? 0),
      );
      return exceeds(total, most)
        ? [[`${field}.max.${resource}`, `is ${most} and its containers' limits add up to more`]]
        : [];
    }),
  );
}

/** A quota on processors or memory refuses a container that does not say how much it takes. */
function unstated(quota: Declared, containers: Sized[]): Objection[] {
  return Object.keys(mappingAt(quota, 'spec.hard')).flatMap((key): Objection[] => {
    const [, side, resource] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(key) ?? [];
    const part = side === 'limits' ? side : 'requests';
    const silent = resource && containers.find(({ resources }) => !(resource in resources[part]));
    return silent
      ? [[`spec.hard.${key}`, `is set and container ${silent.name} has no ${part}.${resource}`]]
      : [];
  });
}

function noRoom(quota: Declared, spec: unknown): Objection[] {
  const { resource = '', room } = quotaOf(spec, [quota as Declared & Quota]) ?? {};
  const [hard, used = '0'] = ['hard', 'used'].map(
    (part) => mappingAt(quota, `status.${part}`)[resource],
  );
  return room === 0
    ? [
        [
          `spec.hard.${resource}`,
          `is ${hard ?? ''} and ${used} is in use, which leaves no room for another`,
        ],
      ]
    : [];
}

/** Only a live workload shows it. A rollout that waits for a pod to be ready has not been refused one. */
export function lacksPod(workload: Declared): boolean {
  const ref = refOf(workload);
  if (!isWorkload(ref) || itemsAt(workload, 'status').length === 0) return false;
  const { status = {}, ...live } = workload as Declared & Workload;
  return (
    (status.replicas ?? status.currentNumberScheduled ?? 0) <
      podCounts(ref.kind, { ...live, status }).wanted || refusalOf({ status }) !== undefined
  );
}

/** Why the namespace's limit ranges and quotas would refuse a workload's next pod. */
export function refusalsOf(workload: Declared, index: ObjectIndex): BrokenReference[] {
  const [to, template] = [refOf(workload), podsRunBy(workload)?.spec];
  const near = (kind: string): Declared[] =>
    index.ofKind(kind).filter(({ metadata }) => metadata.namespace === to.namespace);
  const ranges = near('LimitRange');
  const [containers = [], initContainers = []] = ['containers.*', 'initContainers.*'].map((at) =>
    itemsAt(template, at).map((container) => sized(container, ranges)),
  );
  const all = [...containers, ...initContainers];
  const spec = { ...(isObject(template) && template), containers, initContainers };
  const refusals = (by: Declared, objections: Objection[]): BrokenReference[] =>
    objections.map(([field, why]) => {
      const from = refOf(by);
      return {
        from,
        field,
        to,
        says: `${named(from)} refuses new pods of ${to.name}, since its ${field} ${why}`,
      };
    });
  return [
    ...ranges.flatMap((range) =>
      refusals(range, [
        ...all.flatMap((each) => containerObjections(range, each)),
        ...podObjections(range, containers),
      ]),
    ),
    ...near('ResourceQuota')
      .filter((quota) => countsPods(quota as Declared & Quota, spec))
      .flatMap((quota) =>
        refusals(quota, [
          // Resources that are set for the pod as a whole stand in for its containers'.
          ...(itemsAt(template, 'resources').length > 0 ? [] : unstated(quota, all)),
          ...(lacksPod(workload) ? noRoom(quota, spec) : []),
        ]),
      ),
  ];
}
