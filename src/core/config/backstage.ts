import { z } from 'zod';
import { Name, ObjectName, ServiceName } from '../base/fields.ts';
import { select, valueUnder } from '../base/select.ts';
import { WORKLOAD_KINDS } from '../kinds/kinds.ts';
import type { DeclaredService } from './config.ts';
import { closest, quote, suggest, type Mistake } from './mistake.ts';

export const TIER = 'pullcord/tier';
export const WORKLOAD = 'pullcord/workload';
export const NAMESPACE = 'backstage.io/kubernetes-namespace';
const ID = 'backstage.io/kubernetes-id';
const SELECTOR = 'backstage.io/kubernetes-label-selector';
const OWN_KEY = /^pullcord[./]/i;

type DeclaredWorkload = DeclaredService['workload'];

/** `group:default/Payments` and `payments` are one owner. */
export function ownerName(reference: string): string {
  return (reference.split(/[:/]/).at(-1) ?? reference).toLowerCase();
}

function parseWorkload(text: string): DeclaredWorkload {
  const kind = WORKLOAD_KINDS.find((each) =>
    text.toLowerCase().startsWith(`${each.toLowerCase()}/`),
  );
  return kind ? { kind, name: text.slice(kind.length + 1) } : { name: text };
}

const WorkloadAnnotation = z
  .string()
  .transform(parseWorkload)
  .refine(
    ({ name }) => ObjectName.safeParse(name).success,
    `write name or Kind/name, where Kind is one of ${WORKLOAD_KINDS.join(', ')}`,
  );

/** What a reference leaves out depends on the field that holds it. */
const CompoundRef = z.object({
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string(),
});
export type EntityRef = z.infer<typeof CompoundRef>;

/** `[kind:][namespace/]name`, or the same as a mapping. */
const EntityRef = z
  .unknown()
  .meta({ title: 'reference' })
  .transform((value): EntityRef => {
    const [, kind, namespace, name = ''] =
      /^(?:([^:/]+):)?(?:([^:/]+)\/)?([^:/]+)$/.exec(typeof value === 'string' ? value : '') ?? [];
    const parts = CompoundRef.safeParse(value).data ?? { kind, namespace, name };
    return {
      kind: parts.kind?.trim().toLowerCase(),
      namespace: parts.namespace?.trim().toLowerCase(),
      name: parts.name.trim(),
    };
  })
  .refine(
    ({ name }) => ServiceName.safeParse(name).success,
    'write an entity reference, such as component:cart',
  );

const EntityRefs = z.preprocess(
  (value) => (typeof value === 'string' ? [value] : (value ?? [])),
  z.array(EntityRef),
);

/** The file is Backstage's as much as ours, so whatever Pullcord doesn't use is ignored. */
export const Entity = z.object({ kind: z.string() });

const Metadata = z.object({
  name: ServiceName.describe("The service's name."),
  namespace: ServiceName.nullish().describe(
    "Backstage's own namespace, and not the cluster's. Namesakes become `api.payments` or `cart.resource`.",
  ),
  labels: z
    .object({ [TIER]: Name.optional().describe('Its tier. By default, `defaultTier`.') })
    .nullish(),
  annotations: z
    .object({
      [WORKLOAD]: WorkloadAnnotation.optional().describe(
        'Its workload, as `name` or `Kind/name`. By default, its own name in lower case.',
      ),
      [NAMESPACE]: ObjectName.nullish().describe('The namespace of its workload. By default, any.'),
      [ID]: z
        .unknown()
        .optional()
        .describe(
          'If only this leads to a workload, `pullcord doctor` gives the `pullcord/workload` to add.',
        ),
      [SELECTOR]: z
        .unknown()
        .optional()
        .describe(
          'The same goes for this. A service with its own tier or approvers gets no fix until then.',
        ),
    })
    .nullish(),
});

/** A Component or a Resource. */
export const ServiceEntity = z.object({
  kind: z
    .string()
    .toLowerCase()
    .describe('A `Component` is a service. A `Resource` is one only if it has a `pullcord/` key.'),
  metadata: Metadata,
  spec: z
    .object({
      owner: z.string().nullish().describe('Who is asked to review, and notified.'),
      dependsOn: EntityRefs.optional().describe(
        'What it calls, each as `[kind:][namespace/]name`.',
      ),
      dependencyOf: EntityRefs.optional().describe('What calls it.'),
      providesApis: EntityRefs.optional().describe('The APIs that it serves.'),
      consumesApis: EntityRefs.optional().describe(
        'It calls each entity that provides one of these.',
      ),
    })
    .nullish(),
});
export type ServiceEntity = z.infer<typeof ServiceEntity>;

export function isEntity(document: unknown): boolean {
  const version = valueUnder(document, ['apiVersion']);
  return typeof version === 'string' && /^([a-z]+\.)?backstage\.io\//.test(version);
}

function kindOf(entity: unknown): string {
  return Entity.safeParse(entity).data?.kind ?? '';
}

export function isResource(entity: unknown): boolean {
  return kindOf(entity).toLowerCase() === 'resource';
}

/** A Resource is usually outside the cluster, so it is a service only if it has a key of Pullcord's. */
export function isService(entity: unknown): boolean {
  if (isResource(entity)) return ownKeysOf(entity).length > 0;
  return kindOf(entity).toLowerCase() === 'component';
}

function ownKeysOf(entity: unknown): Pick<Mistake, 'path'>[] {
  return select(entity, 'metadata.labels|annotations.*').filter(({ path }) =>
    OWN_KEY.test(String(path.at(-1))),
  );
}

/** Keys under Pullcord's own prefix are held to its rules: a typo there would drop a tier. */
export function* checkOwnKeys(component: unknown): Generator<Mistake> {
  const homes = new Map([
    [TIER, 'labels'],
    [WORKLOAD, 'annotations'],
  ]);
  for (const { path } of ['*', '*.*', '*.*.*'].flatMap((depth) => select(component, depth))) {
    const [key = '', section = '', top] = path.map(String).reverse();
    const home = homes.get(key);
    if (!OWN_KEY.test(key) || (top === 'metadata' && home === section)) continue;
    const fix = home ? `Move it under "metadata.${home}".` : suggest(key, [...homes.keys()]);
    yield { path, message: `${home ? 'misplaced' : 'unknown'} key ${quote(key)}`, fix };
  }
}

const KINDS = ['Component', 'Resource'];

/** An entity may be of any kind and hold any key, so these mistakes would pass unseen. */
export function* checkEntity(entity: unknown, catalogKeys: string[]): Generator<Mistake> {
  const kind = kindOf(entity);
  const meant = closest(kind.normalize('NFKC'), KINDS);
  if (meant && meant.toLowerCase() !== kind.toLowerCase())
    yield { path: ['kind'], message: `unknown kind ${quote(kind)}`, fix: suggest(meant, KINDS) };
  else if (!meant && kind !== '') {
    for (const { path } of ownKeysOf(entity)) {
      const message = `${quote(String(path.at(-1)))} does nothing on the kind ${quote(kind)}`;
      yield { path, message, fix: 'Put it on a Component or a Resource.' };
    }
  }
  for (const { path } of select(entity, catalogKeys.join('|'))) {
    const message = `${quote(String(path[0]))} is inside a Backstage entity`;
    yield { path, message, fix: 'Put a line with "---" above it.' };
  }
}

/** The labels by which Backstage's own Kubernetes plugin finds a Component's workloads. */
export function labelsOf({
  annotations,
}: ServiceEntity['metadata']): Record<string, string> | undefined {
  const [id, selector] = [annotations?.[ID], annotations?.[SELECTOR]];
  if (typeof selector !== 'string') return typeof id === 'string' ? { [ID]: id } : undefined;
  const terms = selector
    .split(',')
    .map((term) => /^\s*([\w./-]+)\s*==?\s*([\w.-]+)\s*$/.exec(term));
  return terms.every((term) => term !== null)
    ? Object.fromEntries(terms.map(([, key = '', value = '']) => [key, value]))
    : undefined;
}

/** The part that says which workload is a service's. It can be read whatever is wrong with the rest. */
export const WorkloadMetadata = Metadata.omit({ labels: true });

export function declaredWorkloadOf(metadata: z.infer<typeof WorkloadMetadata>): DeclaredWorkload {
  const { name, annotations } = metadata;
  const workload = annotations?.[WORKLOAD] ?? { name: name.toLowerCase() };
  const namespace = annotations?.[NAMESPACE];
  return namespace ? { ...workload, namespace } : workload;
}
