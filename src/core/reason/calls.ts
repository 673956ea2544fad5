import { SECOND } from '../base/time.ts';
import type { ServiceView } from '../evidence/definition.ts';
import {
  speaksOfCredential,
  speaksOfDependency,
  speaksOfHangUp,
  speaksOfNoConnection,
  speaksOfTimeout,
  type LogPattern,
} from '../evidence/log-patterns.ts';
import { sameRef, type ObjectRef } from '../kinds/objects.ts';
import { callerErrors, errors, isSettled, isUnwell, routineOf, type Harm } from './harm.ts';
import { resultOf } from './investigation.ts';
import { quotes } from './mention.ts';

// The harm that shows in calls: a service's own, and those of its callers.

export function isUnanswered(pattern: LogPattern): boolean {
  return speaksOfNoConnection(pattern) || speaksOfTimeout(pattern);
}

/** Whether the error is about a dependency that has trouble of its own. */
export function isPassedOn(pattern: LogPattern, view: ServiceView): boolean {
  const named = view.calls().filter(({ service }) => quotes(pattern.sample, service.name));
  const logsWhy = (callee: ServiceView): boolean =>
    !speaksOfNoConnection(pattern) && errors(callee, (each) => !speaksOfHangUp(each)).length > 0;
  return named.length === 0
    ? view.calls().some(isUnwell)
    : named.some((callee) => isUnwell(callee) || logsWhy(callee));
}

/** Its own calls that got no answer, with nothing wrong at the other end to say why. */
export function unanswered(view: ServiceView): Harm[] {
  return errors(view, (pattern) => isUnanswered(pattern) && !isPassedOn(pattern, view));
}

/** The same, and those that were answered as if they had gone to the wrong place. */
export function failedCalls(view: ServiceView): Harm[] {
  const isAstray = (pattern: LogPattern): boolean =>
    isUnanswered(pattern) || /\b40[45]\b(?! ?ms)|EPROTO|SSL|TLS|x509/.test(pattern.sample);
  return errors(view, (pattern) => isAstray(pattern) && !isPassedOn(pattern, view));
}

/** A call that was made before the pods were ready can take this long to time out. */
export const IN_FLIGHT = 30 * SECOND;

/** Its callers' calls fail or time out, though its pods have been ready a while and it logs no error. */
export function failsSilently(view: ServiceView): Harm[] {
  if (!isSettled(view) || !resultOf(view, 'logs') || errors(view).length > 0) return [];
  const readyAt = Math.max(
    resultOf(view, 'workload')?.data.lastStart ?? 0,
    ...(resultOf(view, 'events')?.data ?? []).map(({ at }) => at),
    routineOf(view)[0]?.firstAt ?? 0,
  );
  const isAbout = (pattern: LogPattern): boolean =>
    speaksOfDependency(pattern) &&
    quotes(pattern.sample, view.service.name) &&
    pattern.lastAt > readyAt + IN_FLIGHT &&
    !speaksOfCredential(pattern) &&
    !speaksOfNoConnection(pattern);
  return callerErrors(view, isAbout);
}

/** The last request can have come this long before whatever stopped them. */
const LULL = 15 * SECOND;

/** Its daily work has stopped, and it logs no error in its place. */
function silence(view: ServiceView): Harm[] {
  const logs = resultOf(view, 'logs');
  const { now, silentSince } = logs?.data.pace ?? {};
  if (!logs || errors(view).length > 0 || (silentSince === undefined && now?.perSecond !== 0))
    return [];
  const shows = `${view.service.name} was logging steady work, and has stopped`;
  const since = silentSince === undefined ? undefined : silentSince + LULL;
  return [{ handle: logs.handle, shows, text: '', since }];
}

export const ROUTES = ['Ingress', 'HTTPRoute', 'IngressRoute'];

/** Whether the error names a host such as `cart.example.com`, which only a route leads to. */
function namesPublicHost({ sample }: LogPattern, name: string): boolean {
  const hosts = sample.match(/[\w-]+(?:\.[\w-]+){2,}/g) ?? [];
  return hosts.some((host) => host.startsWith(`${name}.`) && !quotes(host, 'svc'));
}

/** Requests do not get `through` to it, though its pods are ready or it is gone. */
export function unreached(view: ServiceView, through: ObjectRef): Harm[] {
  const { name, workload } = view.service;
  const state = resultOf(view, 'workload')?.data;
  if (state ? state.replicas.ready === 0 : !sameRef(through, workload)) return [];
  const cameThrough = (pattern: LogPattern): boolean =>
    ROUTES.includes(through.kind)
      ? namesPublicHost(pattern, name)
      : quotes(pattern.sample, through.kind === 'Service' ? through.name : name);
  const stopped = silence(view);
  // Whatever answers in its place may answer with an error.
  const failed = callerErrors(
    view,
    (each) => cameThrough(each) && (isUnanswered(each) || stopped.length > 0),
  );
  // If its callers fail by another way, its silence says nothing of this one.
  const elsewhere = callerErrors(view, (each) => isUnanswered(each) && quotes(each.sample, name));
  return failed.length === 0 && elsewhere.length > 0 ? [] : [...failed, ...stopped];
}

/** Either end of a call may be the one to log that its credential was refused. */
export function denied(view: ServiceView): Harm[] {
  const isAbout = (pattern: LogPattern): boolean =>
    speaksOfCredential(pattern) && quotes(pattern.sample, view.service.name);
  return [
    ...errors(view, speaksOfCredential),
    ...view.calls().flatMap((callee) => errors(callee, speaksOfCredential)),
    ...callerErrors(view, isAbout),
  ];
}

/** The cluster's API refuses it. A 403 from anywhere else has nothing to do with roles. */
export function forbidden(view: ServiceView): Harm[] {
  const ofCluster = /is forbidden|serviceaccount|\bRBAC\b|kube|k8s|ApiException|\b(?:list|watch)/i;
  return errors(
    view,
    ({ sample }) => /forbidden|\b403\b|\bRBAC\b/i.test(sample) && ofCluster.test(sample),
  );
}
