import { isIP } from 'node:net';

/** Rejects with the resolver's `code`, as node:dns does. */
export type Resolve = (name: string) => Promise<unknown>;

/**
 * Tells the cluster's own names from others. `prometheus.monitoring` has the shape of `github.com`,
 * so the cluster's DNS is asked, for a name in its own zone that it passes on to no other server.
 */
export function clusterNames(
  resolvConf: string,
  resolve: Resolve,
): (host: string) => Promise<boolean> {
  const zone = /^search\s(?:.*\s)?(svc\.\S+?)\.?(?:\s|$)/m.exec(resolvConf)?.[1];
  // Kept, since a headless Service has no record while its pods are down.
  const services = new Set<string>();
  return async (host) => {
    if (zone === undefined || isIP(host)) return false;
    if (services.has(host) || host.replace(/\.$/, '').endsWith(`.${zone}`)) return true;
    const exists = await resolve(`${host}.${zone}.`).then(
      () => true,
      // The name is there, with an address of the other family.
      (error: unknown) => (error as NodeJS.ErrnoException).code === 'ENODATA',
    );
    if (exists) services.add(host);
    return exists;
  };
}
