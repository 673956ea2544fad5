import type { Config } from '../../../core/config/config.ts';
import { declarationOf } from '../../../core/config/services.ts';
import type { Candidate } from '../../../core/detect/subject.ts';
import { unlessRefused } from '../../../core/kinds/cluster-reader.ts';
import { gatewayRoutes } from '../../../core/kinds/definitions/http-route.ts';
import {
  isTraefikService,
  traefikBackends,
} from '../../../core/kinds/definitions/ingress-route.ts';
import { ingressRoutes } from '../../../core/kinds/definitions/ingress.ts';
import { serviceAt, serviceRef } from '../../../core/kinds/definitions/service.ts';
import { actedOnBy, findKind, WORKLOAD_KINDS } from '../../../core/kinds/kinds.ts';
import { distinctRefs, type ObjectRef } from '../../../core/kinds/objects.ts';
import { canonicalName, isDeployedBy } from '../../../core/kinds/ownership.ts';
import { routedTo } from '../../../core/kinds/routes.ts';
import { firstThatExists, ownersOf, selectedBy, usersOfVolumeClaim } from './owners.ts';
import type { Reads } from './reads.ts';

/** A route leads to a Service, and an ExternalName on to another Service, and so perhaps in a circle. */
const MAX_HOPS = 4;

/** Follows one alert's candidates to the workloads, or other owners, that they lead to. */
export class Finder {
  /** What could not be read on the way. */
  readonly refusals: Error[] = [];
  readonly #reads: Reads;
  readonly #config: Config;

  constructor(reads: Reads, config: Config) {
    this.#reads = reads;
    this.#config = config;
  }

  async follow(candidate: Candidate): Promise<ObjectRef[]> {
    const { kind, name, namespace, roams = false } = candidate;
    if (kind === 'url') return this.#fromAddress(candidate);
    if (kind === 'traefik') return this.#fromTraefik(name);
    if (namespace === undefined) return this.#try(this.#within(undefined, candidate));
    const isWatched = this.#reads.watches(namespace);
    const isAnothers = Object.values(this.#config.settings.environments).some(({ namespaces }) =>
      namespaces?.includes(namespace),
    );
    if (!isWatched && (!roams || isAnothers)) return [];
    // Pullcord has no permissions where it does not watch, and their lack is no news.
    const read = this.#within(namespace, candidate);
    const found = await (isWatched ? this.#try(read) : unlessRefused(read, []));
    return found.length > 0 || !roams ? found : this.#try(this.#within(undefined, candidate));
  }

  #try<T>(read: Promise<T[]>): Promise<T[]> {
    return unlessRefused(read, [], this.refusals);
  }

  /** With no namespace, in all that are watched. */
  async #within(namespace: string | undefined, { kind, name }: Candidate): Promise<ObjectRef[]> {
    if (kind === 'service' || kind === 'workload') return this.#named(kind, name, namespace);
    if (kind === 'application' || kind === 'canonical')
      return (await this.#reads.workloads(namespace))
        .filter(({ ref, metadata, spec }) =>
          kind === 'application'
            ? isDeployedBy(name, ref, metadata)
            : canonicalName(ref.name, spec.template.metadata?.labels) === name,
        )
        .map(({ ref }) => ref);
    if (namespace !== undefined) return this.#fromObject({ kind, namespace, name });
    const definition = findKind(kind);
    if (definition?.workload && declarationOf(this.#config, name))
      return this.#named('workload', name, undefined);
    // Pods and their like are too many to look for by name alone.
    if (!definition?.references && !definition?.workload) return [];
    return this.#fromAll(await this.#namesakes(kind, name));
  }

  async #namesakes(kind: string, name: string): Promise<ObjectRef[]> {
    return (await this.#reads.list(kind))
      .filter(({ metadata }) => metadata.name === name)
      .map(({ metadata: { namespace } }) => ({ kind, namespace, name }));
  }

  /** The catalog's service or the workload of that name, or what a Service of that name selects. */
  async #named(
    first: 'service' | 'workload',
    name: string,
    given: string | undefined,
  ): Promise<ObjectRef[]> {
    const declared = declarationOf(this.#config, name)?.workload;
    const namespace = given ?? declared?.namespace;
    const workloads = async (): Promise<ObjectRef[]> => {
      const kinds = declared?.kind ? [declared.kind] : WORKLOAD_KINDS;
      const own = declared?.name ?? name;
      if (namespace === undefined)
        return (await Promise.all(kinds.map((kind) => this.#namesakes(kind, own)))).flat();
      const refs = kinds.map((kind) => ({ kind, namespace, name: own }));
      // The catalog's word is enough to tell that it belongs to some other environment.
      if (given === undefined && !this.#reads.watches(namespace)) return refs.slice(0, 1);
      return distinctRefs([await firstThatExists(this.#reads, refs)]);
    };
    const selected = (): Promise<ObjectRef[]> => {
      const read = this.#within(namespace, { kind: 'Service', name });
      const isWatched = namespace === undefined || this.#reads.watches(namespace);
      return isWatched ? this.#try(read) : read;
    };
    const [likely, other] =
      declared || first === 'workload' ? [workloads, selected] : [selected, workloads];
    const found = await likely();
    return found.length > 0 ? found : other();
  }

  async #fromAll(refs: ObjectRef[], hops = 0): Promise<ObjectRef[]> {
    const found = [];
    for (const ref of distinctRefs(refs))
      found.push(
        ...(this.#reads.watches(ref.namespace) ? await this.#fromObject(ref, hops) : [ref]),
      );
    return distinctRefs(found);
  }

  /** An object that points at others leads to those, and any other to its owner. */
  async #fromObject(ref: ObjectRef, hops = 0): Promise<ObjectRef[]> {
    const reads = this.#reads;
    if (ref.kind === 'PersistentVolumeClaim') return usersOfVolumeClaim(reads, ref);
    const definition = findKind(ref.kind);
    if (!definition?.references || definition.workload) return ownersOf(reads, ref);
    const object = hops > MAX_HOPS ? undefined : await reads.get(ref);
    const found = [];
    for (const to of object ? actedOnBy(ref.kind, object) : []) {
      if ('selector' in to) found.push(...(await selectedBy(reads, to.namespace, to.selector)));
      // An alias for what is not watched does not make the alert another environment's.
      else if (to.kind !== ref.kind || reads.watches(to.namespace))
        found.push(...(await this.#fromAll([to], hops + 1)));
    }
    return distinctRefs(found);
  }

  /** By the cluster's DNS or a Service's IP address, and otherwise by what routes the host. */
  async #fromAddress({ name, namespace, roams }: Candidate): Promise<ObjectRef[]> {
    const [hostname = ''] = name.split('/');
    const address = { hostname, pathname: name.slice(hostname.length) };
    const near = <T extends ObjectRef>(refs: T[]): T[] =>
      refs.filter((ref) => roams === true || ref.namespace === namespace);
    const inFull = serviceAt(hostname);
    if (inFull) return this.#try(this.#fromAll(near([inFull])));

    const where = roams ? undefined : namespace;
    const routes = [
      ...(await this.#try(this.#reads.list('Ingress', where))).flatMap(ingressRoutes),
      ...(await this.#try(this.#reads.list('HTTPRoute', where))).flatMap(gatewayRoutes),
    ];
    const direct = (await this.#try(this.#reads.list('Service', where)))
      .filter(
        ({ metadata, spec }) =>
          hostname === spec?.clusterIP ||
          hostname === `${metadata.name}.${metadata.namespace}` ||
          (hostname === metadata.name && metadata.namespace === (namespace ?? metadata.namespace)),
      )
      .map(({ metadata }) => serviceRef(metadata.namespace, metadata.name));
    return this.#try(this.#fromAll(direct.length > 0 ? direct : routedTo(routes, address)));
  }

  async #fromTraefik(name: string): Promise<ObjectRef[]> {
    const services = (await this.#try(this.#reads.list('Service')))
      .filter((service) => isTraefikService(name, service))
      .map(({ metadata }) => serviceRef(metadata.namespace, metadata.name));
    const routes = services.length > 0 ? [] : await this.#try(this.#reads.list('IngressRoute'));
    const routed = routes.flatMap((route) => traefikBackends(name, route));
    return this.#try(this.#fromAll([...services, ...routed]));
  }
}
