import { distance } from 'fastest-levenshtein';
import type { BrokenReference } from '../api/v1/change.ts';
import { unique } from '../base/lists.ts';
import { itemsAt, mappingAt, textAt, textsAt } from '../base/select.ts';
import { settingsIn } from './calls.ts';
import { findKind, WORKLOAD_KINDS } from './kinds.ts';
import { podsRunBy, type ObjectIndex } from './object-index.ts';
import { describeSelector, fieldsAt, named, refOf, type Declared } from './reference.ts';

/** One is the other mistyped, or with a word added at its end, as `cart-v2` is. */
function isAlike(a: string, b: string): boolean {
  const shorter = Math.min(a.length, b.length);
  if (a.startsWith(`${b}-`) || b.startsWith(`${a}-`)) return true;
  return distance(a.toLowerCase(), b.toLowerCase()) <= (shorter < 4 ? 0 : shorter < 6 ? 1 : 2);
}

/** Whether a name is like the workload's, and no more like that of another. */
export function isMeantName(name: string, workload: string, index: ObjectIndex): boolean {
  if (!isAlike(name, workload)) return false;
  return !WORKLOAD_KINDS.flatMap((kind) => index.ofKind(kind)).some(
    ({ metadata: other }) =>
      isAlike(name, other.name) && distance(name, other.name) < distance(name, workload),
  );
}

/** Whatever runs pods that the Service selects, and those pods. Nothing, if it has no selector. */
function selectedBy(service: Declared, index: ObjectIndex): Declared[] | undefined {
  const matchLabels = mappingAt(service, 'spec.selector');
  if (Object.keys(matchLabels).length === 0 || textAt(service, 'spec.externalName'))
    return undefined;
  return index
    .selected({ kind: 'Pod', namespace: service.metadata.namespace, selector: { matchLabels } })
    .filter(({ kind }) => !findKind(kind)?.pods?.finish);
}

function servicesOf(workload: Declared, bearers: Declared[], index: ObjectIndex): Declared[] {
  return bearers.filter(
    (each) => each.kind === 'Service' && selectedBy(each, index)?.includes(workload),
  );
}

/** All of a selector fits but one label, and some label names the workload or nearly does. */
function isNearMiss(service: Declared, workload: Declared, index: ObjectIndex): boolean {
  const labels = podsRunBy(workload)?.podLabels ?? {};
  const selector = Object.entries(mappingAt(service, 'spec.selector'));
  return (
    selector.filter(([key, value]) => labels[key] !== value).length === 1 &&
    selector.some(([, value]) => isMeantName(value, workload.metadata.name, index))
  );
}

/** The Services that are meant for a workload and select no pod. Among `bearers` are those that once did. */
export function emptyServices(
  workload: Declared,
  bearers: Declared[],
  index: ObjectIndex,
): BrokenReference[] {
  const { namespace, name } = workload.metadata;
  // Beside a Service that works, one that is merely alike is more likely a canary's, or left over.
  const isServed = servicesOf(workload, bearers, index).length > 0;
  const isMeant = (service: Declared): boolean =>
    service.metadata.name === name ||
    bearers.includes(service) ||
    (!isServed &&
      (isMeantName(service.metadata.name, name, index) || isNearMiss(service, workload, index)));
  const labels = podsRunBy(workload)?.podLabels ?? {};
  return index
    .ofKind('Service')
    .filter((each) => each.metadata.namespace === namespace && isMeant(each))
    .filter((service) => selectedBy(service, index)?.length === 0)
    .map((service) => {
      const [from, matchLabels] = [refOf(service), mappingAt(service, 'spec.selector')];
      const has = Object.entries(matchLabels)
        .filter(([key, value]) => labels[key] !== value)
        .map(([key]) =>
          Object.hasOwn(labels, key) ? `${key}=${labels[key] ?? ''}` : `no label ${key}`,
        );
      const says = `${named(from)} selects no pod, since spec.selector asks for ${describeSelector({ matchLabels })} and the pods of ${name} have ${has.join(', ')}`;
      return { from, field: 'spec.selector', says };
    });
}

/** Ports that are declared for a scraper or a probe, and that no Service needs to lead to. */
const SIDE_PORT = /metric|prom|monitor|health|probe|admin|manage|debug|pprof|jmx/;

function targetOf(port: unknown): string {
  return textAt(port, 'targetPort') ?? textAt(port, 'port') ?? '';
}

/**
 * A port's name must be declared. Its number need not be, so one counts only if the pods and their
 * settings never mention it, while they do declare a port that no Service leads to.
 */
export function undeclaredPorts(
  workload: Declared,
  bearers: Declared[],
  index: ObjectIndex,
): BrokenReference[] {
  const services = servicesOf(workload, bearers, index);
  const targets = services.flatMap((each) => itemsAt(each, 'spec.ports.*').map(targetOf));
  const PORTS = 'containers|initContainers.*.ports.*';
  const unserved = itemsAt(podsRunBy(workload)?.spec, PORTS)
    .filter((port) => !textsAt(port, 'name|containerPort').some((each) => targets.includes(each)))
    .filter((port) => !SIDE_PORT.test(textAt(port, 'name') ?? ''))
    .flatMap((port) => textAt(port, 'containerPort') ?? []);

  return services.flatMap((service) => {
    const behind = selectedBy(service, index) ?? [];
    const specs = behind.map((each) => podsRunBy(each)?.spec);
    const declared = textsAt(specs, `*.${PORTS}.name|containerPort`);
    const isMentioned = (number: string): boolean => {
      const settings = behind.flatMap((each) => settingsIn(each, index)).map(({ value }) => value);
      return new RegExp(`(?<!\\d)${number}(?!\\d)`).test(JSON.stringify([specs, settings]));
    };
    return fieldsAt(service, 'spec.ports.*').flatMap(({ field: at, value }) => {
      const [from, key, field] = [refOf(service), targetOf(value), `${at}.targetPort`];
      if (declared.includes(key)) return [];
      if (/^\d*$/.test(key) && (unserved.length === 0 || isMentioned(key))) return [];
      const instead =
        unserved.length > 0
          ? `, while nothing leads to its port ${unique(unserved).join(' or ')}`
          : '';
      const says = `${named(from)} has ${key} in ${field}, which no container of ${workload.metadata.name} declares${instead}`;
      return { from, field, to: refOf(workload), key, says };
    });
  });
}
