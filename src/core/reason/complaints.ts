import type { ServiceRef } from '../api/v1/incident.ts';
import { unique } from '../base/lists.ts';
import type { Config } from '../config/config.ts';
import { edgesOf } from '../config/graph.ts';
import { locate, serviceOf } from '../config/services.ts';
import type { ServiceView } from '../evidence/definition.ts';
import {
  linesIn,
  speaksOfCredential,
  speaksOfDependency,
  speaksOfHangUp,
  speaksOfNoConnection,
  speaksOfTimeout,
  type LogPattern,
} from '../evidence/log-patterns.ts';
import { freshErrors, resultOf } from './investigation.ts';

/** An error of a caller's that names what it was calling. */
export interface Complaint {
  caller: ServiceView;
  pattern: LogPattern;
  /** `failed` is any answer that is an error, and `timed-out` may have been connected or not. */
  how: 'unreachable' | 'timed-out' | 'denied' | 'failed';
  host: string;
  /** The services behind the host. */
  to: ServiceRef[];
  outside?: true;
}

type Callee = Pick<Complaint, 'host' | 'to' | 'outside'>;

const SERVER_ERROR = /(?<![\w.:])(?:5\d\d|429)\b(?! ?ms)|unavailable|gateway|too many requests/i;

/** Where an error puts a host, so that a file's name and line are not taken for one. */
const HOST =
  /(?:(?<!file:)\/\/|\b(?:to|from|tcp|lookup|ENOTFOUND|EAI_AGAIN) |\bhost='?)([a-z][a-z0-9.-]*[a-z0-9])(:\d{1,5}\b)?(?![\w@])/g;
const PUBLIC = /\.(?:com|net|org|io)$/;
const IN_CLUSTER = /^([a-z0-9-]+)(?:\.([a-z0-9-]+)\.svc(?:\..*)?)?$/;

function howOf(pattern: LogPattern): Complaint['how'] {
  if (speaksOfCredential(pattern)) return 'denied';
  if (speaksOfNoConnection(pattern)) return 'unreachable';
  return speaksOfTimeout(pattern) ? 'timed-out' : 'failed';
}

/** Whether the host answered that the fault is its own. */
export function isServerError({ how, pattern }: Complaint): boolean {
  return how === 'failed' && SERVER_ERROR.test(pattern.sample);
}

/** As a word of its own, and not as a part of a path or of a longer name. */
function names(text: string, host: string, { withPort = false } = {}): boolean {
  const literal = host.replace(/\W/g, '\\$&');
  const end = withPort ? '(?:\\.[\\w.-]+)?:\\d' : '(?![\\w-])';
  return new RegExp(`(?<![\\w.-]|(?<!/)/)${literal}${end}`, 'i').test(text);
}

/** What its settings and the catalog say that it calls, by each name that an error may use. */
function calleesOf(caller: ServiceView, config: Config): Callee[] {
  const { name, workload } = caller.service;
  const configured = (resultOf(caller, 'references')?.data.calls ?? []).flatMap(
    ({ host, address = host, workloads, outside }) => {
      const to = workloads.map((each) => serviceOf(config, each));
      return unique([host, address]).map((each) => ({ host: each, to, outside }));
    },
  );
  const listed = edgesOf(config)
    .filter(({ from }) => from === name)
    .flatMap(({ to }) => locate(config, to, workload.namespace) ?? [])
    .flatMap((to) => unique([to.name, to.workload.name]).map((host) => ({ host, to: [to] })));
  return [...configured.filter(({ to, outside }) => outside ?? to.length > 0), ...listed];
}

/** Hosts that only its code knows. */
function unlistedIn(text: string, namespace: string, config: Config): Callee[] {
  return [...text.matchAll(HOST)].flatMap(([found, host = '', port]): Callee[] => {
    if (PUBLIC.test(host)) return [{ host, to: [], outside: true }];
    const [, name, where] = IN_CLUSTER.exec(host) ?? [];
    const isAddress = found.startsWith('//') || (port ?? where) !== undefined;
    const to =
      name && name !== 'localhost' && isAddress && locate(config, name, where ?? namespace);
    return to ? [{ host, to: [to] }] : [];
  });
}

/** Each fresh error of the service that names a host, with where that host leads. */
export function complaintsOf(caller: ServiceView, config: Config): Complaint[] {
  const errors = freshErrors(caller);
  const callees = errors.length > 0 ? calleesOf(caller, config) : [];
  return errors.flatMap((pattern) => {
    const [{ sample }, how] = [pattern, howOf(pattern)];
    const isOfACall = how !== 'failed' || speaksOfDependency(pattern);
    // A service's name is often an everyday word too.
    const known = callees.filter(({ host }) =>
      names(sample, host, { withPort: !isOfACall && !host.includes('.') }),
    );
    const named =
      known.length > 0 || !isOfACall
        ? known
        : unlistedIn(sample, caller.service.workload.namespace, config);
    // The settings are surer than the catalog of where a host leads.
    return named
      .filter((one) => one === named.find(({ host }) => host === one.host))
      .filter(({ to }) => !to.some(({ name }) => name === caller.service.name))
      .map((callee) => ({ caller, pattern, how, ...callee }));
  });
}

/** One error may name a service twice, by name and by address. */
export function linesOf(complaints: Complaint[]): number {
  return linesIn(unique(complaints.map(({ pattern }) => pattern)));
}

/** Whether its errors are mainly of callers who bring a bad credential, or who do not wait. */
export function blamesItsCallers(view: ServiceView): boolean {
  const errors = freshErrors(view);
  const ofCallers = errors.filter((each) => speaksOfCredential(each) || speaksOfHangUp(each));
  return linesIn(ofCallers) * 2 > linesIn(errors);
}
