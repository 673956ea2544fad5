import { mappingAt, textAt } from '../base/select.ts';
import { isMeant, readingsOf, type Address } from '../kinds/addresses.ts';
import { serviceAt } from '../kinds/definitions/service.ts';
import { findKind } from '../kinds/kinds.ts';
import { podsHaveLabel } from '../kinds/object-index.ts';
import type { Found } from './objects.ts';
import { indexOf, mayShare, type FoundWorkload } from './workloads.ts';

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
  resolve(address: Address, from: string | undefined): Found[] {
    const [found = []] = readingsOf(address.host, from, (name) => this.#namespaces.has(name))
      .map(({ service, namespace }) => this.services(service, namespace))
      .filter((services) => services.length > 0);
    return found.filter(({ body }) => isMeant(address, body));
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
}
