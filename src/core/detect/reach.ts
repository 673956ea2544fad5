import type { WorkloadRef } from '../api/v1/refs.ts';
import { same } from '../base/json.ts';
import { unique } from '../base/lists.ts';
import { itemsAt, mappingAt, textsAt } from '../base/select.ts';
import type { Time } from '../base/time.ts';
import { actionOf, type Authored, type Entry } from '../journal/entry.ts';
import { stateBefore } from '../journal/swaps.ts';
import { definitionOf, isWorkload, kindsWhere } from '../kinds/kinds.ts';
import { describeRef, sameRef, selects } from '../kinds/objects.ts';
import { refOf } from '../kinds/reference.ts';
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

/** Limit: One change is judged on this many of the workloads that it reaches, as a namespace's quota reaches all. */
const MAX_REACHED = 50;

/** What a Kubernetes Service goes by: the labels, and the names of the ports. */
function faceOf(pod: unknown): { labels: Record<string, string>; named: string[] } {
  const named = textsAt(pod, 'spec.containers|initContainers.*.ports.*.name');
  return { labels: mappingAt(pod, 'metadata.labels'), named };
}

/** Whether a Kubernetes Service has an endpoint in a pod, or in the pods of a template. */
export function leadsTo(service: unknown, pod: unknown): boolean {
  const matchLabels = mappingAt(service, 'spec.selector');
  const { labels, named } = faceOf(pod);
  if (Object.keys(matchLabels).length === 0 || !selects({ matchLabels }, labels)) return false;
  const ports = itemsAt(service, 'spec.ports.*.targetPort');
  const hasPort = (port: unknown): boolean => typeof port !== 'string' || named.includes(port);
  return ports.length === 0 || ports.some(hasPort);
}

function templateOf(workload: Authored | undefined): unknown {
  return itemsAt(workload, 'spec.template')[0];
}

/** What is changed all day to no effect would keep a service judged all day, and any hiccup would be an incident. */
export function mayHarm({ target: { kind }, edits }: Entry): boolean {
  // Nodes come and go, and are given labels as they join.
  if (kind === 'Node') return edits.some(({ path, before }) => path.length > 0 && before !== null);
  // Helm writes a chart's version into the labels of all its objects.
  const isRelabelled = edits.every(({ path }) => path[0] === 'metadata' && path[1] === 'labels');
  return !isRelabelled || definitionOf(kind).journal?.notes !== 'fields';
}

/** The other kinds point at nothing, and are the large ones. */
const POINTING = kindsWhere(
  ({ journal, kind }) => journal && kind !== 'ConfigMap' && kind !== 'Secret',
);

/** The kinds of object that `reachOf` needs. Most changes are releases, which reach only their own workload. */
export function kindsToTrace(entries: Entry[]): string[] {
  const kinds = entries.flatMap(({ target, edits }) => {
    if (!isWorkload(target)) return POINTING;
    const mayLoseService = edits.some(
      (edit) => edit.path.length > 0 && /"(?:labels|ports)"/.test(JSON.stringify(edit)),
    );
    return mayLoseService ? [target.kind, 'Service'] : [];
  });
  return unique(kinds);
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
    return ties
      .reachOf(target)
      .slice(0, MAX_REACHED)
      .map((workload): Reach => {
        const isItself = sameRef(workload, target);
        const is = templateOf(present.get(describeRef(workload)));
        const was = isItself ? templateOf(before) : is;
        const changed = before?.kind === 'Service' ? [before] : [];
        const lost = (same(faceOf(was), faceOf(is)) ? changed : services)
          .filter((service) => leadsTo(service, was))
          .filter((service) => !leadsTo(present.get(describeRef(refOf(service))), is));
        return {
          ...{ workload, at, from: notBefore },
          judged: !own && !(isItself && actionOf(entry) === 'created'),
          atStart: !isItself && ties.waysOf(workload, target).some(({ atStart }) => atStart),
          lost: lost.map(({ metadata }) => metadata.name),
        };
      });
  });
}
