import { RE2JS } from 're2js';
import type { ObjectRef } from './objects.ts';

export interface RouteBackend {
  kind?: string;
  name: string;
  namespace?: string;
  weight?: number;
}

/** Where requests for a host and path go. */
export interface Route {
  /** Left out, it takes any host. */
  host?: string;
  /** A `*` in the host stands for any number of labels, where an Ingress's stands for one. */
  deep?: boolean;
  path: string;
  exact: boolean;
  to: ObjectRef<'Service'>;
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
): ObjectRef<'Service'>[] {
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
