import { itemsAt, mappingAt, textAt } from '../base/select.ts';
import type { DeclaredService, ServiceCatalog } from '../config/config.ts';
import { WORKLOAD_KINDS } from '../kinds/kinds.ts';
import type { Found } from './objects.ts';

/** Anything that runs pods. Pullcord acts on three kinds, but the others make calls too. */
export interface Runner extends Found {
  service: string;
  /** `by-label` when Backstage's labels lead here, though its Component names no such workload. */
  declared: boolean | 'by-label';
  podLabels: Record<string, string>;
  /** More than one where a base and its patches were both read. */
  podSpecs: unknown[];
}

const TEMPLATES = new Map([
  ...[
    ...WORKLOAD_KINDS,
    'Rollout',
    'DeploymentConfig',
    'ReplicationController',
    'ReplicaSet',
    'Job',
  ].map((kind) => [kind, 'spec.template.'] as const),
  ['CronJob', 'spec.jobTemplate.spec.template.'],
  ['Pod', ''],
]);

export function canAct({ kind }: Found): boolean {
  return WORKLOAD_KINDS.some((each) => each === kind);
}

/** What a controller made speaks through its owner, and a hook is gone once it has run. */
function standsAlone(object: Found): boolean {
  if (canAct(object)) return true;
  const isHook = Object.keys(object.annotations).some((key) => key.endsWith('/hook'));
  return !isHook && textAt(object.body, 'metadata.ownerReferences.*.kind') === undefined;
}

/** A patch leaves out the namespace of its base. Among several namesakes, having none would claim them all. */
function namespaceFor({ name }: Found, running: Found[]): string | undefined {
  const [first, second] = new Set(
    running.flatMap((other) => (other.name === name ? (other.namespace ?? []) : [])),
  );
  return second === undefined ? first : 'default';
}

function merged(objects: Found[]): Omit<Runner, 'service' | 'declared'>[] {
  const runners = new Map<string, Omit<Runner, 'service' | 'declared'>>();
  const running = objects.filter((object) => TEMPLATES.has(object.kind) && standsAlone(object));
  for (const each of running) {
    const object = { ...each, namespace: each.namespace ?? namespaceFor(each, running) };
    const template = TEMPLATES.get(object.kind) ?? '';
    const key = `${object.name} ${object.namespace ?? ''} ${object.kind}`;
    const known = runners.get(key);
    runners.set(key, {
      ...(known ?? object),
      podLabels: { ...known?.podLabels, ...mappingAt(object.body, `${template}metadata.labels`) },
      podSpecs: [...(known?.podSpecs ?? []), ...itemsAt(object.body, `${template}spec`)],
    });
  }
  return [...runners].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, runner]) => runner);
}

function isClaimed(runner: Found, { workload }: DeclaredService): boolean {
  const { name, kind } = runner;
  return workload.name === name && (workload.kind ?? kind) === kind && mayShare(workload, runner);
}

/** The one workload that a Component's labels select, where its name finds none. */
function labelled<R extends Omit<Runner, 'service' | 'declared'>>(
  service: DeclaredService,
  runners: R[],
): R | undefined {
  const wanted = Object.entries(service.labels ?? {});
  if (wanted.length === 0 || runners.some((runner) => isClaimed(runner, service))) return undefined;
  const [only, other] = runners.filter(
    (runner) =>
      canAct(runner) &&
      mayShare(service.workload, runner) &&
      wanted.every(([key, value]) => (runner.labels[key] ?? runner.podLabels[key]) === value),
  );
  return other ? undefined : only;
}

/** Gives each its declared name, or else its own, lengthened only as far as it takes to tell it apart. */
export function runnersIn(objects: Found[], { services }: ServiceCatalog): Runner[] {
  const runners = merged(objects);
  const byLabel = new Map(services.map((service) => [labelled(service, runners), service]));
  const taken = new Set(services.map(({ name }) => name.toLowerCase()));
  // Those that Pullcord can act on have first call on a name.
  return [...runners.filter(canAct), ...runners.filter((runner) => !canAct(runner))].map(
    (runner) => {
      const { name, namespace, kind } = runner;
      const twins = runners.filter(
        (other) => other.name === name && other.namespace !== runner.namespace,
      );
      const declared = services.find((service) => isClaimed(runner, service));
      if (declared) return { ...runner, service: declared.name, declared: true };
      const selecting = byLabel.get(runner);
      if (selecting) return { ...runner, service: selecting.name, declared: 'by-label' as const };
      const placed = namespace === undefined ? name : `${name}.${namespace}`;
      const names = [twins.length > 0 ? placed : name, placed, `${placed}.${kind.toLowerCase()}`];
      const service = names.find((each) => !taken.has(each)) ?? `${placed}.${taken.size}`;
      taken.add(service);
      return { ...runner, service, declared: false };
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
  const index = new Map<string, Found[]>();
  for (const object of objects.filter((each) => each.kind === kind))
    index.set(object.name, [...(index.get(object.name) ?? []), object]);
  return (name, namespace) => {
    const near = (index.get(name) ?? []).filter((object) => mayShare(object, { namespace }));
    const exact = near.filter((object) => object.namespace === namespace);
    if (exact.length > 0) return exact;
    return new Set(near.map((object) => object.namespace)).size === 1 ? near : [];
  };
}
