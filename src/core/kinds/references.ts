import { hash } from 'node:crypto';
import { RE2JS } from 're2js';
import type {
  HttpRoute,
  Ingress,
  IngressRoute,
  KubeService,
  LabelSelector,
  Metadata,
  ObjectRef,
  PodTemplate,
  Workload,
} from './objects.ts';

// What one object says of others. Each function takes objects that have been read, and reads nothing.

type Labels = Record<string, string>;
type ServiceName = ObjectRef<'Service'>;

function serviceName(namespace: string, name: string): ServiceName {
  return { kind: 'Service', namespace, name };
}

/** No selector selects nothing, and an empty one everything. */
export function selects(selector: LabelSelector | undefined, labels: Labels = {}): boolean {
  if (!selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const has = key in labels && (values?.includes(labels[key] ?? '') ?? true);
      return has === (operator === 'In' || operator === 'Exists');
    })
  );
}

/** For a Service, an empty selector is none. */
export function selectorOf({ spec }: KubeService): LabelSelector | undefined {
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

/** The Service that a name in the cluster's DNS stands for, if it is written in full. */
export function serviceAt(host: string): ServiceName | undefined {
  const { service, namespace } = qualified(host.replace(/\.$/, '')) ?? {};
  return service && namespace ? serviceName(namespace, service) : undefined;
}

export function mountsVolumeClaim(spec: PodTemplate['spec'] | undefined, claim: string): boolean {
  return (
    spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === claim) ?? false
  );
}

export function controllerOf({
  ownerReferences,
  namespace,
}: Metadata): { kind: string; namespace: string; name: string } | undefined {
  const owner = ownerReferences?.find(({ controller }) => controller);
  return (
    owner && {
      kind: owner.kind,
      namespace: owner.kind === 'Node' ? '' : namespace,
      name: owner.name,
    }
  );
}

/** What Istio reports as the canonical service of a workload's pods. */
export function canonicalName(workload: string, podLabels: Labels = {}): string {
  return (
    podLabels['service.istio.io/canonical-name'] ??
    podLabels['app.kubernetes.io/name'] ??
    podLabels.app ??
    workload
  );
}

/** Where requests for a host and path go. */
export interface Route {
  /** Left out, it takes any host. */
  host?: string;
  /** A `*` in the host stands for any number of labels, where an Ingress's stands for one. */
  deep?: boolean;
  path: string;
  exact: boolean;
  to: ServiceName;
}

export function ingressRoutes({ metadata: { namespace }, spec = {} }: Ingress): Route[] {
  const routes = (spec.rules ?? []).flatMap(({ host, http }) =>
    (http?.paths ?? []).flatMap(({ path = '/', pathType, backend: { service } }) =>
      service
        ? { host, path, exact: pathType === 'Exact', to: serviceName(namespace, service.name) }
        : [],
    ),
  );
  const fallback = spec.defaultBackend?.service;
  if (!fallback) return routes;
  // The empty path is shorter than any rule's, so it takes only what they leave.
  const hosts = spec.rules?.map(({ host }) => host) ?? [undefined];
  const to = serviceName(namespace, fallback.name);
  return [...routes, ...hosts.map((host) => ({ host, path: '', exact: false, to }))];
}

export function gatewayRoutes({ metadata, spec = {} }: HttpRoute): Route[] {
  return (spec.rules ?? []).flatMap(({ matches = [{}], backendRefs = [] }) =>
    backendRefs
      .filter(({ kind = 'Service', weight }) => kind === 'Service' && weight !== 0)
      .flatMap(({ name, namespace = metadata.namespace }) =>
        (spec.hostnames ?? [undefined]).flatMap((host) =>
          matches.map(({ path: { value = '/', type } = {} }) => ({
            ...{ host, deep: true, path: value, exact: type === 'Exact' },
            to: serviceName(namespace, name),
          })),
        ),
      ),
  );
}

function takesHost({ host, deep }: Route, hostname: string): boolean {
  if (deep && host?.startsWith('*.')) return hostname.endsWith(host.slice(1));
  return host === hostname || host === hostname.replace(/^[^.]+/, '*');
}

/** Cloud load balancers write a prefix as `/cart/*`, and ingress-nginx and Envoy take a regular expression. */
function takesPath({ path, exact }: Route, pathname: string): boolean {
  if (exact || path === pathname) return path === pathname;
  const prefix = path.replace(/\/\*$/, '/');
  if (!/[*+?([|^$]/.test(prefix)) return `${pathname}/`.startsWith(prefix.replace(/\/?$/, '/'));
  try {
    return RE2JS.compile(path).matcher(pathname).lookingAt();
  } catch {
    // RE2 has no lookahead. What comes before the first group must be there in any case.
    return pathname.startsWith(path.replace(/\(.*/, ''));
  }
}

/**
 * The Services that answer for an address: by the closest host, and then the longest path, or at any
 * path if it has none. A route for any host does not count, since nothing says that the address
 * leads to this cluster at all.
 */
export function routedTo(
  routes: Route[],
  { hostname, pathname }: Pick<URL, 'hostname' | 'pathname'>,
): ServiceName[] {
  const fitting = routes.filter(
    (route) => takesHost(route, hostname) && (pathname === '' || takesPath(route, pathname)),
  );
  const byPath = (a: Route, b: Route): number =>
    pathname === '' ? 0 : Number(b.exact) - Number(a.exact) || b.path.length - a.path.length;
  const behind = (a: Route, b: Route): number =>
    Number(b.host === hostname) - Number(a.host === hostname) ||
    (b.host ?? '').length - (a.host ?? '').length ||
    byPath(a, b);
  const [best] = fitting.toSorted(behind);
  return fitting.filter((route) => best && behind(route, best) === 0).map(({ to }) => to);
}

/** Traefik joins the parts of a name with hyphens, so a name can be made again but not taken apart. */
function traefikName(...parts: (string | number)[]): string {
  return parts.join('-').replace(/[^a-z0-9]+/gi, '-');
}

/** Whether Traefik calls the Service by this name, which is given without its `@provider`. */
export function isTraefikService(name: string, { metadata, spec }: KubeService): boolean {
  const own = traefikName(metadata.namespace, metadata.name);
  // For an HTTPRoute, it follows the route's own name and ends with the backend's number.
  if (name.replace(/-\d+$/, '').endsWith(`-svc-${own}`)) return true;
  if (!name.startsWith(`${own}-`)) return false;
  const wanted = name.slice(own.length + 1);
  return (
    spec?.ports?.some((port) => port.name === wanted || String(port.port) === wanted) ??
    /^\d+$/.test(wanted)
  );
}

/** The Services behind the rule of an IngressRoute that Traefik calls by this name. */
export function traefikBackends(name: string, { metadata, spec }: IngressRoute): ServiceName[] {
  const own = traefikName(metadata.namespace, metadata.name);
  if (!name.startsWith(own)) return [];
  return (spec?.routes ?? [])
    .filter(({ match }) => name === `${own}-${hash('sha256', match).slice(0, 20)}`)
    .flatMap(({ services = [] }) => services)
    .filter(({ kind = 'Service' }) => kind === 'Service')
    .map(({ name, namespace = metadata.namespace }) => serviceName(namespace, name));
}

/** `[pod.]service.namespace.svc[.cluster.local]`, whatever the cluster's own domain is. */
export function qualified(host: string): ServiceAddress | undefined {
  const labels = host.split('.');
  const at = labels.indexOf('svc', 2);
  const [service, namespace] = labels.slice(at - 2, at);
  return (at === 2 || at === 3) && service ? { service, namespace } : undefined;
}

export interface ServiceAddress {
  service: string;
  namespace?: string;
}
