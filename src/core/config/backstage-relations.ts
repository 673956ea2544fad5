import { groupBy } from '../base/lists.ts';
import {
  declaredWorkloadOf,
  isService,
  labelsOf,
  TIER,
  type EntityRef,
  type ServiceEntity,
} from './backstage.ts';
import type { DeclaredService } from './config.ts';

// Backstage tells entities apart by kind, namespace and name, and never by case. A service has a
// name alone, so the other two become part of it only where that is needed.

function namespaceOf({ metadata }: ServiceEntity): string {
  return metadata.namespace?.toLowerCase() ?? 'default';
}

function byName<T>(items: T[], nameOf: (item: T) => string): (name: string) => T[] {
  const groups = groupBy(items, (item) => nameOf(item).toLowerCase());
  return (name) => groups.get(name.toLowerCase()) ?? [];
}

/** A reference without a namespace means its holder's. One that misses there may still mean the only namesake. */
function nearest<T>(found: T[], namespace: string, namespaceOfItem: (item: T) => string): T[] {
  const exact = found.filter((item) => namespaceOfItem(item) === namespace);
  if (exact.length > 0) return exact;
  return new Set(found.map(namespaceOfItem)).size === 1 ? found : [];
}

/** Resolves every relation between entities to a call between two names. */
export function toServices(entities: ServiceEntity[]): DeclaredService[] {
  const namesakes = byName(entities, ({ metadata }) => metadata.name);
  const providers = byName(
    entities.flatMap((entity) => (entity.spec?.providesApis ?? []).map((api) => ({ api, entity }))),
    ({ api }) => api.name,
  );

  function nameOf(entity: ServiceEntity): string {
    const [{ name }, namespace] = [entity.metadata, namespaceOf(entity)];
    const others = namesakes(name).filter((other) => other !== entity);
    const rivals = isService(entity) ? others.filter(isService) : others;
    if (rivals.length === 0) return name;
    const home = namespace === 'default' ? [] : [namespace];
    return [name, ...home, ...(isService(entity) ? [] : ['resource'])].join('.');
  }

  function resolve(ref: EntityRef, holder: ServiceEntity): string[] {
    const { kind, namespace = namespaceOf(holder), name } = ref;
    if (kind === 'api') {
      const found = nearest(
        providers(name),
        namespace,
        ({ api, entity }) => api.namespace ?? namespaceOf(entity),
      );
      if (found.length > 0) return found.map(({ entity }) => nameOf(entity));
    } else if (kind !== undefined && kind !== 'component' && kind !== 'resource') return [];
    const others = namesakes(name).filter((entity) => entity !== holder);
    const ofKind = others.filter((entity) => entity.kind === (kind ?? 'component'));
    const [found] = nearest(ofKind.length > 0 ? ofKind : others, namespace, namespaceOf);
    if (found) return [nameOf(found)];
    // What is not declared is taken for a workload, whose name has no capitals.
    const own = name.toLowerCase() === holder.metadata.name.toLowerCase();
    return own && kind !== 'resource' ? [] : [`${name.toLowerCase()}${own ? '.resource' : ''}`];
  }

  const services = new Map<string, DeclaredService>();
  for (const entity of entities.filter(isService)) {
    const { metadata, spec } = entity;
    const [tier, labels] = [metadata.labels?.[TIER], labelsOf(metadata)];
    services.set(nameOf(entity), {
      name: nameOf(entity),
      ...(tier && { tier }),
      ...(spec?.owner && { owner: spec.owner }),
      ...(labels && { labels }),
      workload: declaredWorkloadOf(metadata),
      dependsOn: [],
    });
  }

  const byWorkload = byName([...services.values()], ({ workload }) => workload.name);
  const known = (name: string): string =>
    services.has(name) ? name : (byWorkload(name)[0]?.name ?? name);
  function call(caller: string, callee: string): void {
    const [from, to] = [known(caller), known(callee)];
    if (from === to) return;
    // Any workload is a service, so a caller that is not declared still gets its edge.
    const service = services.get(from) ?? { name: from, workload: { name: from }, dependsOn: [] };
    if (!service.dependsOn.includes(to)) service.dependsOn.push(to);
    services.set(from, service);
  }

  for (const entity of entities) {
    const { dependsOn = [], consumesApis = [], dependencyOf = [] } = entity.spec ?? {};
    const callees = [...dependsOn, ...consumesApis.map((ref) => ({ ...ref, kind: 'api' }))];
    for (const to of callees.flatMap((ref) => resolve(ref, entity))) call(nameOf(entity), to);
    for (const from of dependencyOf.flatMap((ref) => resolve(ref, entity)))
      call(from, nameOf(entity));
  }
  return [...services.values()];
}
