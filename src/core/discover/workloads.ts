import { groupBy } from '../base/lists.ts';
import { itemsAt, mappingAt, textAt } from '../base/select.ts';
import type { DeclaredService, ServiceCatalog } from '../config/config.ts';
import { findKind } from '../kinds/kinds.ts';
import type { Found } from './objects.ts';

/** Anything that runs pods. Pullcord acts only on some kinds, but the others make calls too. */
export interface FoundWorkload extends Found {
  service: string;
  /** `by-label` when Backstage's labels lead here, though its Component names no such workload. */
  declared: boolean | 'by-label';
  podLabels: Record<string, string>;
  /** More than one where a base and its patches were both read. */
  podSpecs: unknown[];
}

export function canAct({ kind }: Found): boolean {
  return findKind(kind)?.workload !== undefined;
}

/** What a controller made speaks through its owner, and a hook is gone once it has run. */
function standsAlone(object: Found): boolean {
  if (canAct(object)) return true;
  const isHook = Object.keys(object.annotations).some((key) => key.endsWith('/hook'));
  return !isHook && textAt(object.body, 'metadata.ownerReferences.*.kind') === undefined;
}

/** A patch leaves out the namespace of its base. Among several namesakes, having none would match them all. */
function namespaceFor({ name }: Found, running: Found[]): string | undefined {
  const [first, second] = new Set(
    running.flatMap((other) => (other.name === name ? (other.namespace ?? []) : [])),
  );
  return second === undefined ? first : 'default';
}

type Unnamed = Omit<FoundWorkload, 'service' | 'declared'>;

function merged(objects: Found[]): Unnamed[] {
  const workloads = new Map<string, Unnamed>();
  const running = objects.filter((object) => findKind(object.kind)?.pods && standsAlone(object));
  for (const each of running) {
    const object = { ...each, namespace: each.namespace ?? namespaceFor(each, running) };
    const path = findKind(object.kind)?.pods?.template;
    const [template] = path ? itemsAt(object.body, path) : [object.body];
    const key = `${object.name} ${object.namespace ?? ''} ${object.kind}`;
    const known = workloads.get(key);
    workloads.set(key, {
      ...(known ?? object),
      podLabels: { ...known?.podLabels, ...mappingAt(template, 'metadata.labels') },
      podSpecs: [...(known?.podSpecs ?? []), ...itemsAt(template, 'spec')],
    });
  }
  return [...workloads].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, workload]) => workload);
}

function isDeclaredBy(workload: Found, { workload: named }: DeclaredService): boolean {
  const { name, kind } = workload;
  return named.name === name && (named.kind ?? kind) === kind && mayShare(named, workload);
}

/** The one workload that a Component's labels select, where its name finds none. */
function labelled(service: DeclaredService, workloads: Unnamed[]): Unnamed | undefined {
  const wanted = Object.entries(service.labels ?? {});
  if (wanted.length === 0 || workloads.some((workload) => isDeclaredBy(workload, service)))
    return undefined;
  const [only, other] = workloads.filter(
    (workload) =>
      canAct(workload) &&
      mayShare(service.workload, workload) &&
      wanted.every(([key, value]) => (workload.labels[key] ?? workload.podLabels[key]) === value),
  );
  return other ? undefined : only;
}

/** Gives each its declared name, or else its own, lengthened only as far as it takes to tell it apart. */
export function workloadsIn(objects: Found[], { services }: ServiceCatalog): FoundWorkload[] {
  const workloads = merged(objects);
  const byLabel = new Map(services.map((service) => [labelled(service, workloads), service]));
  const taken = new Set(services.map(({ name }) => name.toLowerCase()));
  // Those that Pullcord can act on have first call on a name.
  return [...workloads.filter(canAct), ...workloads.filter((workload) => !canAct(workload))].map(
    (workload) => {
      const { name, namespace, kind } = workload;
      const twins = workloads.filter(
        (other) => other.name === name && other.namespace !== workload.namespace,
      );
      const declared = services.find((service) => isDeclaredBy(workload, service));
      if (declared) return { ...workload, service: declared.name, declared: true };
      const selecting = byLabel.get(workload);
      if (selecting) return { ...workload, service: selecting.name, declared: 'by-label' as const };
      const placed = namespace === undefined ? name : `${name}.${namespace}`;
      const names = [twins.length > 0 ? placed : name, placed, `${placed}.${kind.toLowerCase()}`];
      const service = names.find((each) => !taken.has(each)) ?? `${placed}.${taken.size}`;
      taken.add(service);
      return { ...workload, service, declared: false };
    },
  );
}

/** An object with no namespace may be applied to any. */
export function mayShare(a: { namespace?: string }, b: { namespace?: string }): boolean {
  return a.namespace === undefined || b.namespace === undefined || a.namespace === b.namespace;
}

/** Looks objects up by name, preferring the very namespace. */
export function indexOf(
  objects: Found[],
  kind: string,
): (name: string, namespace: string | undefined) => Found[] {
  const index = groupBy(
    objects.filter((each) => each.kind === kind),
    ({ name }) => name,
  );
  return (name, namespace) => {
    const near = (index.get(name) ?? []).filter((object) => mayShare(object, { namespace }));
    const exact = near.filter((object) => object.namespace === namespace);
    if (exact.length > 0) return exact;
    return new Set(near.map((object) => object.namespace)).size === 1 ? near : [];
  };
}
