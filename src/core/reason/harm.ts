import type { Evidence } from '../api/v1/diagnosis.ts';
import type { PodProblem } from '../api/v1/workload.ts';
import { sum, uniqueBy } from '../base/lists.ts';
import { count } from '../base/text.ts';
import { SECOND, type Time } from '../base/time.ts';
import type { ServiceView } from '../evidence/definition.ts';
import {
  speaksOfDependency,
  speaksOfOverload,
  speaksOfTimeout,
  speaksOfWork,
  whatRanOut,
  type LogPattern,
} from '../evidence/log-patterns.ts';
import { currentWarnings, describeEvent } from '../evidence/tools/events.ts';
import { describeProblem, isHealthy } from '../evidence/tools/workload.ts';
import type { MetricKind } from '../metrics/bounds.ts';
import { anomaliesOf, slowdownInLog } from './anomaly.ts';
import { freshErrors, resultOf } from './investigation.ts';
import { quotes } from './mention.ts';

/** Something that a source shows to be wrong, which a change may account for. */
export interface Harm extends Evidence {
  /** What the source says, in which a change may be named. */
  text: string;
  /** When it began, if that is known. */
  since?: Time;
  /** When it was last seen, if it may be over. */
  until?: Time;
  pattern?: LogPattern;
}

/** The first that each source shows, which is as much as a reader needs. */
export function onePerSource(harms: Harm[]): Evidence[] {
  return uniqueBy(harms, ({ handle }) => handle).map(({ handle, shows }) => ({ handle, shows }));
}

export function beganAt({ loggedSince, firstAt }: LogPattern): Time {
  return loggedSince ?? firstAt;
}

export function logEvidence(view: ServiceView, pattern: LogPattern | undefined): Evidence[] {
  const handle = resultOf(view, 'logs')?.handle;
  if (!pattern || handle === undefined) return [];
  const when = pattern.crashed ? 'before a crash' : count(pattern.count, 'time');
  const where = pattern.frame ? `, at ${pattern.frame}` : '';
  return [{ handle, shows: `${view.service.name} logged ${when}${where}: ${pattern.sample}` }];
}

/** Whether these are the main errors: last words if there are any, and otherwise most of the lines. */
export function outweigh(some: LogPattern[], others: LogPattern[]): boolean {
  const crashed = [...some, ...others].some((pattern) => pattern.crashed);
  const lines = (patterns: LogPattern[]): number =>
    sum(patterns.map((pattern) => (crashed && !pattern.crashed ? 0 : pattern.count)));
  return some.length > 0 && lines(some) >= lines(others);
}

/** A crashed run's last words first, and then the commonest. */
export function errors(view: ServiceView, fits?: (pattern: LogPattern) => boolean): Harm[] {
  return freshErrors(view)
    .filter((pattern) => fits?.(pattern) ?? true)
    .sort((a, b) => Number(b.crashed ?? 0) - Number(a.crashed ?? 0) || b.count - a.count)
    .flatMap((pattern) =>
      logEvidence(view, pattern).map((evidence) => {
        const { sample: text, lastAt: until } = pattern;
        return { ...evidence, text, since: beganAt(pattern), until, pattern };
      }),
    );
}

/** The errors of the services that call it. */
export function callerErrors(view: ServiceView, fits: (pattern: LogPattern) => boolean): Harm[] {
  return view.calledBy().flatMap((caller) => errors(caller, fits));
}

/** What a service says when the job that feeds it has not run. */
export const STALE =
  /\bstale\b(?! (?:file|NFS|connection))|out.of.date|outdated|too old|not (?:been )?(?:refresh|updat|sync)/i;

export function ownErrors(view: ServiceView, saying = /(?:)/): Harm[] {
  return errors(view, (pattern) => !speaksOfDependency(pattern) && saying.test(pattern.sample));
}

export function problems(view: ServiceView, ...kinds: PodProblem[]): Harm[] {
  const state = resultOf(view, 'workload');
  return (state?.data.problems ?? [])
    .filter(({ problem }) => kinds.length === 0 || kinds.some((kind) => kind === problem))
    .map((found) => ({
      handle: state?.handle ?? '',
      shows: describeProblem(found),
      text: found.says ?? '',
      since: found.since,
    }));
}

/** Whether all the pods that it wants are there, up to date and ready. */
export function isSettled(view: ServiceView): boolean {
  const state = resultOf(view, 'workload')?.data;
  return state !== undefined && isHealthy(state) && state.replicas.rolledOut;
}

/** Warnings outlast their cause, so they count only while pods are missing or unready. */
export function warnings(view: ServiceView, saying = /(?:)/): Harm[] {
  const events = resultOf(view, 'events');
  if (!events || isSettled(view)) return [];
  return currentWarnings(events.data, view)
    .map((event) => ({ shows: describeEvent(event), text: event.message, until: event.at }))
    .filter(({ shows }) => saying.test(shows))
    .map((harm) => ({ handle: events.handle, ...harm }));
}

/** Whether its pods fail their probes by saying so, and so have not hung. */
export function answersProbes(view: ServiceView): boolean {
  const latest = resultOf(view, 'events')?.data.find(({ reason }) => reason === 'Unhealthy');
  return /statuscode|NOT_SERVING/.test(latest?.message ?? '');
}

export function rises(view: ServiceView, kinds: readonly MetricKind[]): Harm[] {
  return anomaliesOf(view, kinds).map(({ handle, shows, since, until }) => {
    return { handle, shows, text: '', since, until };
  });
}

export function uncreated(view: ServiceView, saying = /(?:)/): Harm[] {
  return warnings(view, /^FailedCreate:/).filter(({ text }) => saying.test(text));
}

export function unscheduled(view: ServiceView, saying = /(?:)/): Harm[] {
  const found = [...problems(view, 'unschedulable'), ...warnings(view, /^FailedScheduling:/)];
  return found.some(({ text }) => saying.test(text)) ? found : [];
}

/** No pod is ready, and no other workload runs in its place. */
export function isDown(view: ServiceView): boolean {
  const state = resultOf(view, 'workload')?.data;
  return state?.replicas.ready === 0 && !state.standIn;
}

export function isUnwell(view: ServiceView): boolean {
  return problems(view).length > 0 || isDown(view);
}

/** A log that has been free of an error for this long has got over it. */
const OVER = 20 * SECOND;

export function isOngoing({ lastAt }: LogPattern, view: ServiceView): boolean {
  return lastAt >= (resultOf(view, 'logs')?.at ?? 0) - OVER;
}

/** A line that comes this often is of the service's daily work, and not of its start. */
const ROUTINE = 5;

export function routineOf(view: ServiceView): LogPattern[] {
  const patterns = resultOf(view, 'logs')?.data.patterns ?? [];
  return patterns.filter(
    ({ trouble, sample, count }) => !trouble && count >= ROUTINE && speaksOfWork(sample),
  );
}

/** Whether the log shows it doing its daily work now. */
export function isServing(view: ServiceView): boolean {
  return routineOf(view).some((pattern) => isOngoing(pattern, view));
}

/** More work than it can take. Waiting on a dependency looks the same, so that rules it out. */
export function strained(view: ServiceView): Harm[] {
  const full = errors(view, (each) => speaksOfOverload(each) || whatRanOut(each) === 'other');
  if (full.length > 0 || errors(view).length > 0) return full;
  const waits = (pattern: LogPattern): boolean =>
    speaksOfTimeout(pattern) && quotes(pattern.sample, view.service.name);
  const slower = slowdownInLog(view);
  return [
    ...rises(view, ['latency', 'saturation']),
    ...(slower ? [{ handle: slower.handle, shows: slower.shows, text: '' }] : []),
    ...callerErrors(view, waits),
  ];
}
