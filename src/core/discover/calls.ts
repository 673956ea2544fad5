import { groupBy, uniqueBy } from '../base/lists.ts';
import { itemsAt, mappingAt, textAt, textsAt } from '../base/select.ts';
import type { ServiceCatalog } from '../config/config.ts';
import type { ListedEdge, Tie } from '../config/edges.ts';
import { strongest } from '../config/graph.ts';
import {
  addressesIn,
  NOT_A_SERVICE,
  plainService,
  SERVICE_NAME,
  type Address,
} from '../kinds/addresses.ts';
import { ROOT_CERTIFICATE } from '../kinds/definitions/config-map.ts';
import { backendsOf } from '../kinds/definitions/ingress.ts';
import { namedBy } from '../kinds/pod-references.ts';
import { settingsOf, type Setting } from '../kinds/settings.ts';
import { Dns } from './dns.ts';
import type { Found } from './objects.ts';
import { indexOf, mayShare, type FoundWorkload } from './workloads.ts';

function dataOf(configMaps: Found[]): Record<string, string> {
  return Object.fromEntries(
    configMaps.flatMap(({ body }) => Object.entries(mappingAt(body, 'data'))),
  );
}

function describe({ place, name, configMap }: Setting): string | undefined {
  if (place === 'args') return undefined;
  return `${name}${configMap === undefined ? '' : ` in ConfigMap ${configMap}`}`.slice(0, 300);
}

/** The Service that an address plainly names, though no manifest defines it. */
function undefinedService(
  address: Address,
  setting: Setting,
  workload: FoundWorkload,
): Pick<Found, 'name' | 'namespace'> | undefined {
  const { service, namespace } = plainService(address, setting) ?? {};
  const own = [workload.name, ...textsAt(workload.podSpecs, '*.hostAliases.*.hostnames.*')];
  if (service === undefined || (namespace === undefined && own.includes(service))) return undefined;
  return { name: service, namespace: namespace ?? workload.namespace };
}

/** Who calls whom, going by the addresses that each workload is given. */
export function callsIn(
  objects: Found[],
  workloads: FoundWorkload[],
  known: ServiceCatalog,
): ListedEdge[] {
  const dns = new Dns(objects, workloads);
  const configMaps = indexOf(objects, 'ConfigMap');
  const shared = new Set(sharedConfigMaps(workloads).map(({ name }) => name));

  /** For a Service with no workload behind it. A namesake elsewhere must not be mistaken for it. */
  function nameOf({ name, namespace }: Pick<Found, 'name' | 'namespace'>): string {
    const namesakes = [
      ...workloads,
      ...known.services.map(({ name, workload }) => ({ ...workload, service: name })),
    ].filter((other) => other.name === name || other.service === name);
    const elsewhere = namesakes.some((other) => !mayShare(other, { namespace }));
    return elsewhere && SERVICE_NAME.test(namespace ?? '') ? `${name}.${namespace ?? ''}` : name;
  }

  function calleesOf(workload: FoundWorkload, setting: Setting, address: Address): ListedEdge[] {
    const { place, configMap, whole } = setting;
    const edge = { from: workload.service, via: describe(setting) };
    const services = dns.resolve(address, workload.namespace);
    if (services.length === 0) {
      const missing = undefinedService(address, setting, workload);
      return missing ? [{ ...edge, to: nameOf(missing), source: 'unmatched' }] : [];
    }
    const all = services.flatMap((service) => dns.backends(service));
    // One headless Service can stand for several StatefulSets, and a pod's name says which is meant.
    const pod = /^([^.]+)-\d+\./.exec(address.host)?.[1];
    const backends = all.some(({ name }) => name === pod)
      ? all.filter(({ name }) => name === pod)
      : all;
    // A workload that names its own Service is giving its address, or finding its peers.
    if (backends.includes(workload) || NOT_A_SERVICE.test(services[0]?.name ?? '')) return [];
    const callees =
      backends.length > 0 ? backends.map(({ service }) => service) : services.map(nameOf);
    const source =
      whole && shared.has(placed(workload, configMap ?? ''))
        ? 'shared-config'
        : place === 'file' || whole
          ? 'config'
          : place;
    return callees.map((to) => ({ ...edge, to, source }));
  }

  const edges = workloads.flatMap((workload) => {
    const { namespace } = workload;
    const around = {
      namespace,
      configMaps: (name: string) => dataOf(configMaps(name, namespace)),
      portOf: (name: string) => textAt(dns.services(name, namespace)[0]?.body, 'spec.ports.*.port'),
    };
    return workload.podSpecs
      .flatMap((podSpec) => settingsOf(podSpec, around))
      .flatMap((setting) =>
        addressesIn(setting.name, setting.value).flatMap((address) =>
          calleesOf(workload, setting, address),
        ),
      );
  });
  return strongest(edges.filter(({ from, to }) => from !== to));
}

function placed({ namespace }: { namespace?: string }, name: string): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

function sharedOnly(ties: Tie[]): Tie[] {
  const byName = groupBy(ties, ({ name }) => name);
  return ties.filter((tie) => byName.get(tie.name)?.some(({ service }) => service !== tie.service));
}

function sharedConfigMaps(workloads: FoundWorkload[]): Tie[] {
  return sharedOnly(
    workloads.flatMap((workload) =>
      workload.podSpecs
        .flatMap((spec) => namedBy(spec, 'ConfigMap'))
        .filter((name) => name !== ROOT_CERTIFICATE)
        .map((name) => ({
          service: workload.service,
          kind: 'ConfigMap',
          name: placed(workload, name),
        })),
    ),
  );
}

/** Only a pod that is pinned stays on its node for long enough to write that down. */
function sharedNodes(workloads: FoundWorkload[]): Tie[] {
  return sharedOnly(
    workloads.flatMap(({ service, podSpecs }) =>
      podSpecs.flatMap((podSpec) => {
        const [selector] = itemsAt(podSpec, 'nodeSelector') as (Record<string, unknown> | null)[];
        const name = textAt(podSpec, 'nodeName') ?? selector?.['kubernetes.io/hostname'];
        return typeof name === 'string' && name ? [{ service, kind: 'Node' as const, name }] : [];
      }),
    ),
  );
}

/** Ingresses, and the ConfigMaps and nodes that several services share. None of them is a call. */
export function tiesIn(objects: Found[], workloads: FoundWorkload[]): Tie[] {
  const dns = new Dns(objects, workloads);
  const ingresses = objects
    .filter(({ kind }) => kind === 'Ingress')
    .flatMap(({ name, namespace, body }) => {
      const tie = { kind: 'Ingress', name: placed({ namespace }, name) } as const;
      return backendsOf(body)
        .flatMap((backend) => dns.services(backend.name, namespace))
        .flatMap((service) => dns.backends(service))
        .map(({ service }) => ({ service, ...tie }));
    });
  const ties = [...ingresses, ...sharedConfigMaps(workloads), ...sharedNodes(workloads)];
  return uniqueBy(ties, (tie) => JSON.stringify(tie));
}
