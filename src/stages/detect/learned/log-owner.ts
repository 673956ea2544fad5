import type { ServiceRef } from '../../../core/api/v1/incident.ts';
import { couldOwn, likelyOwners, POD_OWNERS } from '../../../core/kinds/generated-names.ts';
import type { Origin } from '../../../ports/log-stream.ts';
import { keyOf, type Scope } from './services.ts';

/** Whose log a line is in. Lines of no known service are kept apart by namespace. */
export interface Owner {
  key: string;
  service?: ServiceRef;
  namespace?: string;
}

function serviceFor(services: ServiceRef[], origin: Origin): ServiceRef | undefined {
  const { namespace, service: named, app, pod } = origin;
  const near = services.filter(({ workload }) => workload.namespace === namespace);
  const set = likelyOwners({ kind: 'ReplicaSet', namespace: '', name: origin.replicaset ?? '' });
  const owners: Origin = { ...(set[0] && { deployment: set[0].name }), ...origin };
  const given = near.find(({ workload }) => owners[workload.kind.toLowerCase()] === workload.name);
  if (given) return given;
  // Where two long names are cut to the same, the pod's does not say whose it is.
  const [owning, rival] = near.filter(({ workload }) => pod && couldOwn(workload, pod));
  const hasOwner = POD_OWNERS.some((kind) => kind.toLowerCase() in owners);
  if (owning && !rival && !hasOwner) return owning;
  for (const name of [named, app]) {
    const [only, another] = services.filter(
      (service) =>
        (service.name === name || service.workload.name === name) &&
        service.workload.namespace === (namespace ?? service.workload.namespace),
    );
    if (only && !another) return only;
  }
  return undefined;
}

/** Gives nothing for a line outside the scope. `placed` is what the config says of all the lines. */
export function ownerFinder(
  services: ServiceRef[],
  scope: Scope,
  placed: { service?: string; namespace?: string },
): (origin: Origin) => Owner | undefined {
  function find(origin: Origin): Owner | undefined {
    const namespace = origin.namespace ?? placed.namespace;
    if (namespace !== undefined && scope.namespaces?.includes(namespace) === false)
      return undefined;
    const service = serviceFor(services, {
      ...(placed.service === undefined ? origin : { service: placed.service }),
      ...(namespace !== undefined && { namespace }),
    });
    if (service) return { key: keyOf(service), service, namespace: service.workload.namespace };
    return scope.services ? undefined : { key: namespace ?? '', namespace };
  }
  const found = new Map<string, Owner | undefined>();
  return (origin) => {
    const key = JSON.stringify(origin);
    if (!found.has(key)) found.set(key, find(origin));
    return found.get(key);
  };
}
