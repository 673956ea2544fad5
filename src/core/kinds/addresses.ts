import { textAt, textsAt } from '../base/select.ts';
import { qualified, type ServiceAddress } from './definitions/service.ts';
import type { Setting } from './settings.ts';

/** Something in a setting's value that could be the address of a server. */
export interface Address {
  host: string;
  port?: number;
  /** A `bare` host could be any word, and `host:port` could be an image and its tag. */
  form: 'url' | 'host:port' | 'bare';
  /** Whether the name that it was given says that it is an address. */
  named: boolean;
}

/** `spring.redisHost` and `SPRING_REDIS_HOST` both become `spring redis host`. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[^a-z]+/gi, ' ')
    .trim()
    .toLowerCase();
}

const ADDRESS_WORD =
  /(?:(?:host|server)(?: ?name)?|addr|address(?:es)?|endpoint|url|uri|dsn|broker|upstream|target|fqdn|service|svc|connect|connection(?: ?string)?|seed|contact point|^h)s?(?: (?:list|port|ip))?$/;

/** These hold names that the workload answers to, accepts or reports under, and not ones that it calls. */
const NOT_A_CALL = [
  /\b(?:no ?proxy|non ?proxy|cors|allowed|allowlist|whitelist|trusted|advertised?|listen|bind)\b/,
  /\b(?:v|virtual )host$|\bbuild target$|\b(?:public|external) url$/,
  /\bredirect ur[il]s?$|\b(?:image|origins?|audiences?)$/,
  /(?:password|passwd|pwd|\bpass|secret|token|key)$/,
  /^(?:dd|otel|apm)(?: trace)? service$/,
];

/** What follows these is a bucket, a path or an identity. */
const NOT_A_SERVER = /^(?:s3a?|gs|az|file|unix|sqlite|oci|docker|spiffe|secret|vault|env)$/;

const TOKEN = /[^\s,;=`()[\]{}<>|&\\]+[=,]?/g;
const KEY = /^(?:--?[a-z][\w.-]*|[\w.-]+=)$/i;
const ADDRESS =
  /^(?:([a-z][\w+.:-]*):\/\/|(dns|xds|kubernetes):\/\/\/)?([a-z0-9][a-z0-9.-]*)(:(?:\d{1,5}|\$))?(?:[/?#:].*)?$/;
const LONGEST_TOKEN = 2000;
const IMPLIED_PORTS = new Map<unknown, number>(Object.entries({ http: 80, https: 443 }));

/** A password may hold a slash or an at sign. What follows `host:port/` is a path, though. */
const USER_INFO = /:\/\/(?:[^\s/:@]{0,200}:(?!\d{1,5}\/)(?:(?!:\/\/)\S){0,500}|[^\s/]{0,500})@/g;

/** Brings the ways of writing a setting to one: `key= value`. */
function normalise(text: string): string {
  return text
    .replace(/^[ \t]*(?:#|\/\/).*$/gm, '')
    .replace(USER_INFO, '://')
    .replace(/\bnc(?: -\w+(?: \d+)?){0,5} ([\w.-]+) (\d+)/g, 'host=$1:$2')
    .replace(/\b(?:replicaof|slaveof) ([\w.-]+) (\d+)/g, 'host=$1:$2')
    .replace(/\b(?:Data Source|Server) ?= ?(?:tcp:)?([\w.-]+)(?:,\d+)?/gi, 'host=$1')
    .replace(/\b(?:nslookup|getent hosts) /g, 'host=')
    .replace(/["']? ?=|["'] ?:|:(?=\s)/g, '= ')
    .replace(/["']/g, '');
}

/** `REDIS_MASTER=redis` has no word for an address, but is named for the very server. */
function isNamedFor(key: string, host: string): boolean {
  return key.replace(/ (?:api|master|primary|service name)$/, '') === wordsOf(host);
}

/** `key` is the name that the value follows, if it follows one. */
function parse(token: string, key: string | undefined): Address | undefined {
  const [, scheme, resolver, host, port] = ADDRESS.exec(token.toLowerCase()) ?? [];
  if (host === undefined || NOT_A_SERVER.test(scheme ?? '')) return undefined;
  const form = (scheme ?? resolver) ? 'url' : port ? 'host:port' : 'bare';
  const named = key !== undefined && (ADDRESS_WORD.test(key) || isNamedFor(key, host));
  const number =
    port === undefined ? IMPLIED_PORTS.get(scheme) : Number(port.slice(1)) || undefined;
  return { host: host.replace(/\.$/, ''), port: number, form, named };
}

/**
 * Finds addresses in a variable's value, a command line or a config file. A key inside the text,
 * as in `--redis-host cache` or `Host=db;Port=5432`, names the value or list that follows it.
 */
export function addressesIn(setting: string, text: string): Address[] {
  const isCall = (words: string): boolean => !NOT_A_CALL.some((pattern) => pattern.test(words));
  let key = wordsOf(setting);
  if (!isCall(key)) return [];
  let [inner, follows] = [false, true];
  const found: Address[] = [];
  for (const [token] of normalise(text).matchAll(TOKEN)) {
    if (token.length > LONGEST_TOKEN) continue;
    if (KEY.test(token)) [key, inner, follows] = [wordsOf(token), true, true];
    else if (token === '-') follows = true;
    else {
      const value = token.slice(token.lastIndexOf('@') + 1).replace(/[=,]$/, '');
      const address = parse(value, follows ? key : undefined);
      if (address && (!follows || isCall(key))) found.push(address);
      follows &&= !inner || token.endsWith(',');
    }
  }
  // In nginx's config, such a name stands for the servers that its block lists.
  const groups = [...text.matchAll(/^\s*upstream\s+([\w.-]+)\s*\{/gm)].map(([, name]) => name);
  return found.filter(({ host, form }) => form !== 'url' || !groups.includes(host));
}

/** With no namespace to go by, `redis.io` must not be taken for the Service `redis`. */
const PUBLIC_SUFFIX = /^(?:com|org|net|dev|app|cloud|info|local|internal|[a-z]{2})$/;

/** `svc`, `svc.ns`, `pod.svc`, `pod.svc.ns`, and any of them in full. */
export function readingsOf(
  host: string,
  from: string | undefined,
  isNamespace: (name: string) => boolean,
): ServiceAddress[] {
  const full = qualified(host);
  if (full) return [full];
  const labels = host.split('.');
  const [first = '', second = '', third] = labels;
  if (labels.length === 1) return [{ service: first, namespace: from }];
  const last = labels.at(-1) ?? '';
  const ofPod = /-\d+$/.test(first) ? [{ service: second, namespace: third ?? from }] : [];
  if (labels.length > 3 || (PUBLIC_SUFFIX.test(last) && !isNamespace(last))) return [];
  return labels.length === 2 ? [{ service: first, namespace: second }, ...ofPod] : ofPod;
}

/** Whether an address is sure enough to mean the Service that has its name. */
export function isMeant({ host, port, form, named }: Address, service: unknown): boolean {
  if (named || form === 'url' || qualified(host)) return true;
  // Nothing else says that it is an address, so the port has to.
  return (
    form === 'host:port' &&
    (host.includes('.') ||
      textAt(service, 'spec.externalName') !== undefined ||
      textsAt(service, 'spec.ports.*.port').includes(String(port)))
  );
}

/** Whatever comes before an at sign may be part of a password. */
export function isPastUser(host: string, value: string): boolean {
  return value
    .slice(value.lastIndexOf('@') + 1)
    .toLowerCase()
    .includes(host);
}

export const NOT_A_SERVICE = /^(?:localhost|kubernetes|metadata|\d+)$/;
export const SERVICE_NAME = /^[a-z](?:[a-z0-9-]{0,61}[a-z0-9])?$/;

/**
 * The Service that an address plainly names, though none is known by that name. That name is taken
 * from a value, so the setting's name and the value's form must both agree.
 */
export function plainService(
  { host, form, named }: Address,
  { place, value }: Setting,
): ServiceAddress | undefined {
  const full = qualified(host);
  const sure = full ? named || form !== 'bare' : named && form !== 'bare';
  const { service } = full ?? { service: host };
  if (!sure || !isPastUser(host, value) || place === 'file') return undefined;
  return SERVICE_NAME.test(service) && !NOT_A_SERVICE.test(service)
    ? { ...full, service }
    : undefined;
}
