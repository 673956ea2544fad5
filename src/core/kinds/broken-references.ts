import type { BrokenReference } from '../api/v1/change.ts';
import { firstBy } from '../base/lists.ts';
import { mappingAt, textAt, textsAt } from '../base/select.ts';
import { refusalsOf } from './admission.ts';
import { emptyServices, isMeantName, undeclaredPorts } from './broken-services.ts';
import { callsOf } from './calls.ts';
import { ROOT_CERTIFICATE } from './definitions/config-map.ts';
import { findKind } from './kinds.ts';
import { ObjectIndex, referencesOf } from './object-index.ts';
import { describeRef, sameRef, type ObjectRef } from './objects.ts';
import { describeSelector, named, refOf, type Declared, type Reference } from './reference.ts';
import { Ties } from './ties.ts';

/** Whether an object is sure not to exist if it is not among those given. A selection has no name. */
export type IsWhole = (kind: string, ref: { namespace: string; name?: string }) => boolean;

interface Scene {
  index: ObjectIndex;
  /** With the Services that are gone, by which a word is known to be an address. */
  names: ObjectIndex;
  isWhole: IsWhole;
}

/** A named object, and the key or port that is wanted of it. */
export interface Pointer {
  from: ObjectRef;
  field: string;
  to: ObjectRef;
  key?: string;
}

/** `says` is the same however the lack was found. */
export function lacking(
  what: 'object' | 'key',
  { from, field, to, key }: Pointer,
): BrokenReference {
  const source = `${field} of ${named(from)}`;
  if (what === 'object' || key === undefined)
    return { from, field, to, says: `${named(to)} does not exist, and ${source} names it` };
  const part = to.kind === 'Service' ? 'port' : 'key';
  return {
    from,
    field,
    to,
    key,
    says: `${named(to)} lacks the ${part} ${key}, which ${source} names`,
  };
}

/** Where it cannot be told, it has. */
function hasKey(object: Declared, key: string): boolean {
  if (object.kind === 'ConfigMap')
    return ['data', 'binaryData'].some((part) => Object.hasOwn(mappingAt(object, part), key));
  if (object.kind !== 'Service') return true;
  // The name of either leads straight to the pods or the host, on any port.
  if (textAt(object, 'spec.clusterIP') === 'None' || textAt(object, 'spec.externalName'))
    return true;
  const ports = textsAt(object, 'spec.ports.*.port|name');
  return ports.length === 0 || ports.includes(key);
}

function follow(pointer: Pointer, { index, isWhole }: Scene): BrokenReference[] {
  const { to, key } = pointer;
  const object = index.get(to);
  // It is in every namespace, and the journal leaves it out.
  if (to.name === ROOT_CERTIFICATE) return [];
  if (object) return key === undefined || hasKey(object, key) ? [] : [lacking('key', pointer)];
  // Of another namespace, nothing is known unless some of its objects were given.
  const isSeen =
    ['', pointer.from.namespace].includes(to.namespace) || index.hasAny(to.kind, to.namespace);
  return isSeen && findKind(to.kind) && isWhole(to.kind, to) ? [lacking('object', pointer)] : [];
}

function danglingFrom(object: Declared, role: Reference['role'], scene: Scene): BrokenReference[] {
  return referencesOf(object).flatMap(({ to, field, key, optional, role: own }) =>
    own !== role || optional || 'selector' in to
      ? []
      : follow({ from: refOf(object), field, to, key }, scene),
  );
}

function badAddresses(object: Declared, scene: Scene): BrokenReference[] {
  return callsOf(object, scene.names).flatMap(({ from, field, service: to, port }) =>
    to ? follow({ from, field, to, key: port?.toString() }, scene) : [],
  );
}

function noNode(workload: Declared, { index, isWhole }: Scene): BrokenReference[] {
  const wanted = referencesOf(workload).flatMap(({ to, field }) =>
    to.kind === 'Node' && 'selector' in to ? { to, field } : [],
  );
  const [first] = wanted;
  // An autoscaler of nodes keeps none for a workload that wants no pod.
  if (!first || textAt(workload, 'spec.replicas') === '0' || !isWhole('Node', first.to)) return [];
  if (wanted.some(({ to }) => index.selected(to).length > 0)) return [];
  const [from, { field }] = [refOf(workload), first];
  const labels = wanted.map(({ to }) => describeSelector(to.selector)).join(' or ');
  return [
    {
      from,
      field,
      says: `no node has the labels ${labels}, which ${field} of ${named(from)} asks for`,
    },
  ];
}

/**
 * The references that bear on these workloads and lead nowhere. `objects` may be as the journal keeps
 * them, or live, with pods. `earlier` has past states, which show what was meant for a workload.
 */
export function brokenReferences(
  workloads: ObjectRef[],
  objects: readonly Declared[],
  isWhole: IsWhole,
  earlier: readonly Declared[] = [],
): BrokenReference[] {
  const [index, past] = [new ObjectIndex(objects), new ObjectIndex(earlier)];
  const gone = past.ofKind('Service').filter((service) => !index.get(refOf(service)));
  const names = gone.length > 0 ? new ObjectIndex([...objects, ...gone]) : index;
  const [scene, ties] = [
    { index, names, isWhole },
    Ties.around(workloads, [...objects, ...earlier]),
  ];
  // What points at nothing has no tie to anything, so its name has to say what it was meant for.
  const astray = objects.flatMap((object) => danglingFrom(object, 'acts-on', scene));

  const broken = workloads.flatMap((ref) => {
    const workload = index.get(ref);
    if (!workload) return [];
    const tied = ties.bearersOf(ref);
    const bearers = tied.flatMap((each) => index.get(each) ?? []);
    const isTied = new Set(tied.map(describeRef));
    const leads = (state: Declared | undefined): number =>
      (state ? referencesOf(state) : []).filter(
        ({ to }) => 'name' in to && (sameRef(to, ref) || isTied.has(describeRef(to))),
      ).length;
    const hasTurnedAway = (from: ObjectRef): boolean =>
      past.statesOf(from).some((state) => leads(state) > leads(index.get(from)));
    const isMeantForIt = ({ from, to = from, key }: BrokenReference): boolean =>
      isTied.has(describeRef(to)) ||
      (key === undefined &&
        to.namespace === ref.namespace &&
        (from.name === ref.name || hasTurnedAway(from) || isMeantName(to.name, ref.name, index)));
    const jobs = bearers.filter(({ kind }) => findKind(kind)?.pods);
    return [
      ...danglingFrom(workload, 'needs', scene),
      ...emptyServices(workload, bearers, index),
      ...undeclaredPorts(workload, bearers, index),
      ...astray.filter(isMeantForIt),
      ...refusalsOf(workload, index),
      ...noNode(workload, scene),
      ...badAddresses(workload, scene),
      ...bearers.flatMap((bearer) => danglingFrom(bearer, 'needs', scene)),
      ...jobs.flatMap((job) =>
        badAddresses(job, scene).filter(({ to }) => to && isTied.has(describeRef(to))),
      ),
    ];
  });
  // A ConfigMap that is missing is one fault, however many variables name it.
  const faultOf = ({ from, to, key, field }: BrokenReference): string =>
    JSON.stringify([
      from,
      to,
      key,
      to && !workloads.some((each) => sameRef(each, to)) ? '' : field,
    ]);
  return firstBy(broken, faultOf);
}
