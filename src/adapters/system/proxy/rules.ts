import { BlockList, isIP } from 'node:net';
import { UserError } from '../../../core/base/errors.ts';

export type Variables = Record<string, string | undefined>;

/** What no proxy elsewhere could reach: this machine, its link, and the names of a cluster's Services. */
const NEAR = 'localhost 127.0.0.0/8 ::1 0.0.0.0 169.254.0.0/16 fe80::/10 svc cluster.local';

/** Where clusters put their Services and pods. */
const PRIVATE = '10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7';

function valueOf(variables: Variables, name: string): string | undefined {
  return variables[name.toLowerCase()]?.trim() || variables[name]?.trim() || undefined;
}

export function namesProxy(variables: Variables): boolean {
  return ['HTTPS_PROXY', 'HTTP_PROXY'].some((name) => valueOf(variables, name));
}

/** `where` is the setting that holds it. */
export function parseProxy(text: string, where: string): URL {
  const address = text.includes('://') ? text : `http://${text}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // The address is not repeated, since it may hold a password.
  if (!url?.hostname || !/^(https?|socks5h?):$/.test(url.protocol))
    throw new UserError(`Set ${where} to an http://, https:// or socks5:// address.`);
  return url;
}

export function isSocks({ protocol }: URL): boolean {
  return protocol.startsWith('socks');
}

const bare = (host: string): string => host.replace(/^\[|\]$|\.$/g, '');

function inRange(host: string, range: string): boolean {
  const [address = '', length] = range.split('/');
  const [family, most] = isIP(address) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  const bits = Number(length ?? most);
  if (!isIP(address) || !/^\d+$/.test(length ?? '0') || bits > most) return false;
  const list = new BlockList();
  list.addSubnet(address, bits, family);
  return list.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

/** An entry is `*`, a domain with all below it, an address or a range, and may end with a port. */
function isListed(url: URL, list: string): boolean {
  const host = bare(url.hostname);
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return (list.toLowerCase().match(/[^\s,]+/g) ?? []).some((entry) => {
    const [, named = entry, only = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
    if (only !== port) return false;
    if (named === '*') return true;
    const domain = bare(named).replace(/^\*?\./, '');
    return isIP(host) ? inRange(host, domain) : `.${host}`.endsWith(`.${domain}`);
  });
}

/** The proxy that the variables give for an address. Nothing means a direct connection. */
export function proxyIn(variables: Variables, url: URL): URL | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = valueOf(variables, name);
  if (proxy === undefined) return undefined;
  const apiServer = variables.KUBERNETES_SERVICE_HOST;
  const direct = [NEAR, apiServer && `${apiServer} ${PRIVATE}`, valueOf(variables, 'NO_PROXY')];
  const hasNoDomain = !/[.:]/.test(url.hostname);
  return hasNoDomain || isListed(url, direct.join(' ')) ? undefined : parseProxy(proxy, name);
}
