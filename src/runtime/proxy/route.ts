import { Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { SECOND } from '../../core/base/time.ts';
import { clusterNames } from './cluster-names.ts';
import { proxyIn, type Variables } from './rules.ts';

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
