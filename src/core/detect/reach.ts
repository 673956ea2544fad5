import type { WorkloadRef } from '../api/v1/refs.ts';
import { itemsAt, mappingAt, textsAt } from '../base/select.ts';
import type { Time } from '../base/time.ts';
import { actionOf, type Authored, type Entry } from '../journal/entry.ts';
import { refOf, stateBefore } from '../journal/swaps.ts';
import { describeRef, sameRef, selects } from '../kinds/objects.ts';
import { Ties } from '../kinds/ties.ts';

/** A change, as it bears on one workload. */
export interface Reach {
  workload: WorkloadRef;
  at: Time;
  /** The earliest that it can have been made. */
  from: Time;
  /** Whether it is judged. Pullcord's own are judged by their outcome, and a new workload has no past. */
  judged: boolean;
  /** It takes effect only in pods that start after it. */
  atStart: boolean;
  /** The Kubernetes Services that led to its pods, and do so no more. */
  lost: string[];
}

/** Whether a Kubernetes Service has an endpoint in a pod, or in the pods of a template. */
export function leadsTo(service: unknown, pod: unknown): boolean {
  const matchLabels = mappingAt(service, 'spec.selector');
  if (Object.keys(matchLabels).length === 0) return false;
  const named = textsAt(pod, 'spec.containers|initContainers.*.ports.*.name');
  const ports = itemsAt(service, 'spec.ports.*.targetPort');
  const hasPort = (port: unknown): boolean => typeof port !== 'string' || named.includes(port);
  return (
    selects({ matchLabels }, mappingAt(pod, 'metadata.labels')) &&
    (ports.length === 0 || ports.some(hasPort))
  );
}

function servicesLeadingTo(workload: Authored | undefined, services: Authored[]): string[] {
  const [template] = itemsAt(workload, 'spec.template');
  return services
    .filter(({ metadata }) => metadata.namespace === workload?.metadata.namespace)
    .filter((service) => leadsTo(service, template))
    .map(({ metadata }) => metadata.name);
}

/** `entries` are a namespace's latest, oldest first, and `objects` are what it holds after them. */
export function reachOf(entries: Entry[], objects: Authored[]): Reach[] {
  const present = new Map(objects.map((object) => [describeRef(refOf(object)), object]));
  const services = objects.filter(({ kind }) => kind === 'Service');
  const befores = entries.map((entry) => {
    const object = present.get(describeRef(entry.target));
    return stateBefore(entry, entries, object ? [object] : []) ?? undefined;
  });
  const ties = new Ties([...objects, ...befores.filter((state) => state !== undefined)]);

  return entries.flatMap((entry, index) => {
    const { at, notBefore = at, own } = entry;
    // Without its uid, which no signal may hold.
    const { kind, namespace, name } = entry.target;
    const target = { kind, namespace, name };
    const before = befores[index];
    return ties.reachOf(target).map((workload): Reach => {
      const [isItself, now] = [sameRef(workload, target), present.get(describeRef(workload))];
      const changed = before?.kind === 'Service' ? [before] : [];
      const had = isItself ? servicesLeadingTo(before, services) : servicesLeadingTo(now, changed);
      const has = had.length > 0 ? servicesLeadingTo(now, services) : [];
      return {
        ...{ workload, at, from: notBefore },
        judged: !own && !(isItself && actionOf(entry) === 'created'),
        atStart: !isItself && ties.waysOf(workload, target).some(({ atStart }) => atStart),
        lost: had.filter((name) => !has.includes(name)),
      };
    });
  });
}
