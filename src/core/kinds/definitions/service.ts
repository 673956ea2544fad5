import type { Path } from '../../base/path.ts';
import { textAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';
import {
  annotationsLike,
  selects,
  type KubeObject,
  type LabelSelector,
  type ObjectRef,
  type Workload,
} from '../objects.ts';
import { fieldsAt, type Reference } from '../reference.ts';

/** A Kubernetes Service. Elsewhere, a service is what a workload runs. */
export interface KubeService extends KubeObject {
  spec?: {
    selector?: Record<string, string>;
    ports?: { name?: string; port: number }[];
    clusterIP?: string;
    externalName?: string;
  };
}

export const service: KindDefinition<'Service', KubeService> = {
  kind: 'Service',
  description: 'A name and an address for the pods that it selects, or an alias for another name.',
  api: { group: '', version: 'v1', plural: 'services' },
  reads: ['list'],
  editable: true,
  journal: { notes: 'fields', routine },
  restore: {},
  discovery: 'required',
  alerts: { configurable: true },
  references(object) {
    const [alias, selector] = [serviceAt(object.spec?.externalName ?? ''), selectorOf(object)];
    const role = 'acts-on';
    if (alias) return [{ to: alias, field: 'spec.externalName', role, how: 'is an alias of' }];
    const to =
      selector && ({ kind: 'Pod', namespace: object.metadata.namespace, selector } as const);
    return to ? [{ to, field: 'spec.selector', role, how: 'selects the pods of' }] : [];
  },
};

/** The API server hands out addresses, and may have given them to another by the time of a restore. */
function routine(object: unknown): Path[] {
  const isHeadless = textAt(object, 'spec.clusterIP') === 'None';
  const allocated = ['healthCheckNodePort', ...(isHeadless ? [] : ['clusterIP', 'clusterIPs'])];
  return [
    ...allocated.map((field) => ['spec', field]),
    // Argo Rollouts moves this at each release.
    ['spec', 'selector', 'rollouts-pod-template-hash'],
    ...annotationsLike(object, /\/(?:neg-status|ip-allocated-from-pool|publicEndpoints)$/),
  ];
}

export function serviceRef(namespace: string, name: string): ObjectRef<'Service'> {
  return { kind: 'Service', namespace, name };
}

/** What a route's field says of the Service that it sends requests to. */
export function routesTo(to: ObjectRef<'Service'>, field: string, port?: string): Reference {
  return { to, field, key: port, role: 'acts-on', how: 'routes to' };
}

/** The Gateway API and Traefik write a backend alike. One with no weight takes no requests. */
export function backendsAt(route: KubeObject, pattern: string): Reference[] {
  return fieldsAt(route, pattern).flatMap(({ field, value }) => {
    const [kind = 'Service', namespace = route.metadata.namespace, name = '', port, weight] = [
      'kind',
      'namespace',
      'name',
      'port',
      'weight',
    ].map((key) => textAt(value, key));
    return kind === 'Service' && weight !== '0'
      ? routesTo(serviceRef(namespace, name), field, port)
      : [];
  });
}

/** For a Service, an empty selector is none. */
function selectorOf({ spec }: KubeService): LabelSelector | undefined {
  return Object.keys(spec?.selector ?? {}).length > 0 ? { matchLabels: spec?.selector } : undefined;
}

/**
 * The workload whose requests a Service's are, of those in its namespace. Where it selects several that
 * run, as with a canary, they are its namesake's, and with no namesake they are nobody's.
 */
export function workloadBehind<W extends Workload>(service: KubeService, near: W[]): W | undefined {
  const selector = selectorOf(service);
  const selected = near.filter(({ spec }) => selects(selector, spec.template.metadata?.labels));
  const running = selected.filter(({ spec }) => spec.replicas !== 0);
  const likely = [running, selected, near].find((some) => some.length > 0) ?? [];
  return likely !== near && likely.length === 1
    ? likely[0]
    : likely.find(({ metadata }) => metadata.name === service.metadata.name);
}

export interface ServiceAddress {
  service: string;
  namespace?: string;
}

/** `[pod.]service.namespace.svc[.cluster.local]`, whatever the cluster's own domain is. */
export function qualified(host: string): ServiceAddress | undefined {
  const labels = host.split('.');
  const at = labels.indexOf('svc', 2);
  const [service, namespace] = labels.slice(at - 2, at);
  return (at === 2 || at === 3) && service ? { service, namespace } : undefined;
}

/** The Service that a name in the cluster's DNS stands for, if it is written in full. */
export function serviceAt(host: string): ObjectRef<'Service'> | undefined {
  const { service, namespace } = qualified(host.replace(/\.$/, '')) ?? {};
  return service && namespace ? serviceRef(namespace, service) : undefined;
}
