import { Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { SECOND } from '../../../core/base/time.ts';
import { proxyIn, type Variables } from './rules.ts';

/** Rejects with the resolver's `code`, as node:dns does. */
type Resolve = (name: string) => Promise<unknown>;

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

let inCluster: Promise<(host: string) => Promise<boolean>> | undefined;

async function askCluster(variables: Variables): Promise<(host: string) => Promise<boolean>> {
  const inPod = variables.KUBERNETES_SERVICE_HOST !== undefined;
  const resolvConf = inPod ? await readFile('/etc/resolv.conf', 'utf8').catch(() => '') : '';
  const resolver = new Resolver({ timeout: SECOND / 2, tries: 2 });
  return clusterNames(resolvConf, (name) => resolver.resolve4(name));
}

/** The proxy through which this process reaches an address, if any. */
export async function proxyFor(variables: Variables, url: URL): Promise<URL | undefined> {
  const proxy = proxyIn(variables, url);
  if (!proxy) return undefined;
  const isService = await (inCluster ??= askCluster(variables));
  return (await isService(url.hostname)) ? undefined : proxy;
}
