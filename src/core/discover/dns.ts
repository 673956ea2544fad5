import { mappingAt, textAt, textsAt } from '../base/select.ts';
import { qualified, serviceAt, type ServiceAddress } from '../kinds/definitions/service.ts';
import { findKind } from '../kinds/kinds.ts';
import type { Address } from './addresses.ts';
import type { Found } from './objects.ts';
import { indexOf, mayShare, type FoundWorkload } from './workloads.ts';

/** With no namespace to go by, `redis.io` must not be taken for the Service `redis`. */
const PUBLIC_SUFFIX = /^(?:com|org|net|dev|app|cloud|info|local|internal|[a-z]{2})$/;

/** Labels that a controller adds to each pod, and that no template shows. */
const POD_ONLY = /^(?:statefulset\.kubernetes\.io\/pod-name|(?:rollouts-)?pod-template-hash)$/;

function podsHaveLabel({ name, podLabels }: FoundWorkload, key: string, value: string): boolean {
  if (!POD_ONLY.test(key)) return podLabels[key] === value;
  return key.endsWith('hash') || value.replace(/-\d+$/, '') === name;
}

/** The cluster's DNS, as far as the objects show it. */
export class Dns {
  readonly services: ReturnType<typeof indexOf>;
  readonly #workloads: FoundWorkload[];
  readonly #namespaces: Set<string | undefined>;

  constructor(objects: Found[], workloads: FoundWorkload[]) {
    this.services = indexOf(objects, 'Service');
    this.#workloads = workloads;
    this.#namespaces = new Set([
      'default',
      ...objects.map(({ kind, name, namespace }) => (kind === 'Namespace' ? name : namespace)),
    ]);
  }

  /** The Service that a pod in `from` reaches at this address, if the address is sure enough to mean it. */
  resolve({ host, port, form, named }: Address, from: string | undefined): Found[] {
    const [found = []] = this.#readings(host, from)
      .map(({ service, namespace }) => this.services(service, namespace))
      .filter((services) => services.length > 0);
    if (named || form === 'url' || qualified(host)) return found;
    // Nothing else says that it is an address, so the port has to.
    return found.filter(
      ({ body }) =>
        form === 'host:port' &&
        (host.includes('.') ||
          textAt(body, 'spec.externalName') !== undefined ||
          textsAt(body, 'spec.ports.*.port').includes(String(port))),
    );
  }

  /** What answers for a Service. An ExternalName may lead on to another. */
  backends({ body, namespace }: Found, hops = 0): FoundWorkload[] {
    const alias = serviceAt(textAt(body, 'spec.externalName') ?? '');
    if (alias && hops < 3)
      return this.services(alias.name, alias.namespace).flatMap((next) =>
        this.backends(next, hops + 1),
      );
    const selector = Object.entries(mappingAt(body, 'spec.selector'));
    const selected = this.#workloads.filter(
      (workload) =>
        selector.length > 0 &&
        mayShare(workload, { namespace }) &&
        selector.every(([key, value]) => podsHaveLabel(workload, key, value)),
    );
    const exact = selected.filter((workload) => workload.namespace === namespace);
    const near = exact.length > 0 ? exact : selected;
    // A chart's jobs often carry the labels of its server, and serve nothing.
    const servers = near.filter(({ kind }) => !findKind(kind)?.pods?.finish);
    return servers.length > 0 ? servers : near;
  }

  /** `svc`, `svc.ns`, `pod.svc`, `pod.svc.ns`, and any of them in full. */
  #readings(host: string, from: string | undefined): ServiceAddress[] {
    const full = qualified(host);
    if (full) return [full];
    const labels = host.split('.');
    const [first = '', second = '', third] = labels;
    if (labels.length === 1) return [{ service: first, namespace: from }];
    const last = labels.at(-1) ?? '';
    const ofPod = /-\d+$/.test(first) ? [{ service: second, namespace: third ?? from }] : [];
    if (labels.length > 3 || (!this.#namespaces.has(last) && PUBLIC_SUFFIX.test(last))) return [];
    return labels.length === 2 ? [{ service: first, namespace: second }, ...ofPod] : ofPod;
  }
}
