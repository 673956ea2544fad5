import { unique } from '../base/lists.ts';
import { MINUTE } from '../base/time.ts';
import { edgesOf } from '../config/graph.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { linesIn } from '../evidence/log-patterns.ts';
import { sameRef } from '../kinds/objects.ts';
import {
  anomaliesOf,
  callerAnomaliesOf,
  isAlertOfDelay,
  isTimed,
  paceIn,
  PASSED_ON,
  readingsOf,
  riseDuring,
  slowdownInLog,
  trafficDuring,
} from './anomaly.ts';
import { WEIGHTS } from './changes/clues.ts';
import { suspectChanges } from './changes/suspects.ts';
import {
  blamesItsCallers,
  complaintsOf,
  isServerError,
  linesOf,
  type Complaint,
} from './complaints.ts';
import { isDown, isUnwell, problems } from './harm.ts';
import { freshErrors, resultOf, viewOf, type Investigation } from './investigation.ts';
import { harmfulReferences } from './references.ts';
import { hasOwnFault, splitErrors } from './symptoms.ts';

type Kind = (typeof PASSED_ON)[number];

/** What a failing dependency is taken to account for, when no metric can say. */
const PRESUMED = 0.75;

/** A dependency that accounts for this much of a service's symptoms is where to look instead. */
const EXPLAINS = 0.5;

/** A dependency's errors that began this long before its caller's are another story. */
const EARLIER = 5 * MINUTE;

/** How the failure leads to one service, and whether it goes on from there. */
export interface Trace {
  /** How much of the alerting service's failure leads here, from 0 to 1. */
  share: number;
  /** The failing dependencies that account for its own symptoms. */
  explainedBy: string[];
  /** The callers through which the failure leads here. */
  callers: ServiceView[];
  /** Whether anything points to it. A failure may also just pass through. */
  implicated: boolean;
  /** Its callers' errors that name it. */
  complaints: Complaint[];
  /** Its own errors that name a host outside the cluster. */
  outside: Complaint[];
  /** What it calls, and could be waiting on without anything showing it. */
  untimed: string[];
}

/** How the failure leads from a caller to what it calls. */
interface Lead {
  /** How much of the caller's symptoms the dependency could account for. It can be more than all. */
  share: number;
  /** With `either`, the fault may be the caller's as well, such as a wrong address or credential. */
  fault: 'dependency' | 'either' | 'further-on';
}

interface Link extends Lead {
  from: string;
  to: string;
  caller: ServiceView;
  dependency: ServiceView;
  /** The caller's errors that name the dependency. */
  named: Complaint[];
}

const NO_LEAD: Lead = { share: 0, fault: 'further-on' };

/** With the trace of each suspect that the failure leads to, by name. */
export type Traced = Investigation & { traces: Map<string, Trace> };

export function isFailing(view: ServiceView): boolean {
  return (
    isUnwell(view) ||
    resultOf(view, 'alerts') !== undefined ||
    anomaliesOf(view, PASSED_ON).length > 0
  );
}

/** The kind of symptom to follow: the one that the alert is named for, or else errors first. */
function kindsToFollow({ signals }: Investigation): Kind[] {
  const slow = signals.some(isAlertOfDelay);
  return slow ? ['latency', 'errors'] : ['errors', 'latency'];
}

/**
 * The dependency's extra errors or delay, over its caller's. Each is weighed by its traffic where
 * that is known, since a service that is seldom called cannot account for much.
 */
function measuredShare(
  caller: ServiceView,
  dependency: ServiceView,
  kind: Kind,
): number | undefined {
  const [anomaly] = callerAnomaliesOf(caller, [kind]);
  if (!anomaly) return undefined;
  const [above, below] = [riseDuring(caller, anomaly), riseDuring(dependency, anomaly)];
  if (!above || below === undefined) return undefined;
  if (anomaliesOf(dependency, [kind]).length === 0) return 0;
  const [many, few] = [trafficDuring(caller, anomaly), trafficDuring(dependency, anomaly)];
  return (below / above) * (many && few !== undefined ? few / many : 1);
}

/** Whether its log has errors that came with the caller's trouble. */
function logsErrors(dependency: ServiceView, caller: ServiceView): boolean {
  const began = Math.min(...freshErrors(caller).map(({ firstAt }) => firstAt));
  const since = Number.isFinite(began) ? began - EARLIER : -Infinity;
  return (
    !blamesItsCallers(dependency) && freshErrors(dependency).some(({ firstAt }) => firstAt >= since)
  );
}

/** What shows only on a closer look than `isFailing` takes. */
function showsTrouble(dependency: ServiceView, caller: ServiceView): boolean {
  const broken = harmfulReferences(dependency);
  const callsFail = splitErrors(caller).passedOn.length > 0;
  return (
    logsErrors(dependency, caller) || (callsFail && (broken.length > 0 || hasOwnFault(dependency)))
  );
}

/** The caller's errors name the dependency. */
function namedLead(
  caller: ServiceView,
  dependency: ServiceView,
  named: Complaint[],
): Lead['fault'] {
  if (isUnwell(dependency)) return 'dependency';
  if (linesOf(named.filter(({ how }) => how === 'denied')) * 2 > linesOf(named)) return 'either';
  if (slowdownInLog(dependency) ?? anomaliesOf(dependency, ['latency'])[0]) return 'dependency';
  if (named.some(isServerError)) return 'dependency';
  // A caller that gives up too soon makes errors on both sides, and may set off alerts there.
  if (blamesItsCallers(dependency)) return 'either';
  const seemsHung =
    paceIn(dependency).silentSince !== undefined && named.every(({ how }) => how === 'timed-out');
  const isTroubled = seemsHung || isFailing(dependency) || showsTrouble(dependency, caller);
  return isTroubled ? 'dependency' : 'either';
}

/** Whether a release's pods have crashed from their start, with no word of anything that they call. */
function crashesAsReleased(view: ServiceView): boolean {
  return (
    problems(view, 'crash-looping').length > 0 &&
    splitErrors(view).passedOn.length === 0 &&
    suspectChanges(view).some(
      ({ sort, failsPods, strength }) =>
        sort === 'rollout' && failsPods && strength > WEIGHTS.followed,
    )
  );
}

/** Nothing in the caller's log says which of its dependencies it is. */
function unnamedLead(caller: ServiceView, dependency: ServiceView, kinds: Kind[]): Lead {
  const fault = isFailing(dependency) ? 'dependency' : 'further-on';
  if (isDown(dependency)) return { share: 1, fault };
  // Some failing pods among ready ones do not bring a caller's pods down.
  if (problems(caller).length > 0 && problems(dependency).length > 0) return NO_LEAD;
  if (crashesAsReleased(caller)) return NO_LEAD;
  const [first, second] = kinds.flatMap((kind) => measuredShare(caller, dependency, kind) ?? []);
  // Delay turns into errors through timeouts, so the other kind counts too, but for less.
  if (first !== undefined)
    return { share: Math.max(first, Math.min(1, second ?? 0) * EXPLAINS * PRESUMED), fault };
  const [above, below] = [slowdownInLog(caller), slowdownInLog(dependency)];
  if (below && (above ?? kinds[0] === 'latency'))
    return { share: above ? below.by / above.by : PRESUMED, fault: 'dependency' };
  if (isFailing(dependency)) return { share: PRESUMED, fault };
  if (showsTrouble(dependency, caller))
    return { share: PRESUMED, fault: splitErrors(caller).own.length > 0 ? 'either' : 'dependency' };
  // A failure may pass unseen through a service that nothing measures.
  return readingsOf(dependency, PASSED_ON).length === 0 ? { share: 1, fault } : NO_LEAD;
}

function naming({ service }: ServiceView, complaints: Complaint[]): Complaint[] {
  return complaints.filter(({ to }) =>
    to.some(({ workload }) => sameRef(workload, service.workload)),
  );
}

function standsInFor(caller: ServiceView, { service }: ServiceView): boolean {
  const standIn = resultOf(caller, 'workload')?.data.standIn;
  return standIn !== undefined && sameRef(standIn, service.workload);
}

/** `complaints` are all of the caller's. */
function leadOf(
  caller: ServiceView,
  dependency: ServiceView,
  complaints: Complaint[],
  kinds: Kind[],
): Lead {
  if (standsInFor(caller, dependency))
    return { share: 1, fault: isFailing(dependency) ? 'dependency' : 'either' };
  if (hasOwnFault(caller)) return NO_LEAD;
  const named = naming(dependency, complaints);
  const hosts = unique(complaints.map(({ host }) => host));
  const most = Math.max(
    ...hosts.map((one) => linesOf(complaints.filter(({ host }) => host === one))),
  );
  if (named.length > 0)
    return { share: linesOf(named) / most, fault: namedLead(caller, dependency, named) };
  // Where most of its errors name another host, this one is a bystander, however unwell.
  const errors = linesIn(freshErrors(caller));
  return linesOf(complaints) * 2 > errors ? NO_LEAD : unnamedLead(caller, dependency, kinds);
}

/** The catalog's calls, and those that only an error or a stand-in shows. */
function linksOf(
  investigation: Investigation,
  views: ServiceView[],
  complaints: Complaint[],
): Link[] {
  const listed = new Set(edgesOf(investigation.config).map(({ from, to }) => `${from} ${to}`));
  const kinds = kindsToFollow(investigation);
  return views.flatMap((caller) => {
    const own = complaints.filter((each) => each.caller === caller);
    return views.flatMap((dependency) => {
      const [from, to, named] = [
        caller.service.name,
        dependency.service.name,
        naming(dependency, own),
      ];
      const isCalled =
        listed.has(`${from} ${to}`) || named.length > 0 || standsInFor(caller, dependency);
      if (!isCalled || from === to) return [];
      return [{ from, to, caller, dependency, named, ...leadOf(caller, dependency, own, kinds) }];
    });
  });
}

/** Follows the failure from the service that alerted, along its calls, to where it starts. */
export function traceFailure(investigation: Investigation): Traced {
  const views = investigation.suspects.map((service) => viewOf(investigation, service));
  const complaints = views.flatMap((view) => complaintsOf(view, investigation.config));
  const links = linksOf(investigation, views, complaints);
  // The one way up: to a caller whose credential or haste may be what its dependency logs.
  const upward = links
    .filter(({ dependency }) => !isDown(dependency) && blamesItsCallers(dependency))
    .filter(({ named }) => named.some(({ how }) => how === 'denied' || how === 'timed-out'))
    .map(({ from, to }) => ({ from: to, to: from, share: 1 }));

  const shares = new Map(investigation.suspects.slice(0, 1).map(({ name }) => [name, 1]));
  // Shares only shrink along a path, so this settles even where calls form a cycle.
  for (let changed = true; changed;) {
    changed = false;
    for (const { from, to, share } of [...links, ...upward]) {
      const reached = (shares.get(from) ?? 0) * Math.min(1, share);
      if (reached <= (shares.get(to) ?? 0)) continue;
      shares.set(to, reached);
      changed = true;
    }
  }

  function failingBelow(name: string, visited = new Set([name])): string[] {
    return links.flatMap(({ from, to, share, fault }) => {
      if (from !== name || share < EXPLAINS || fault === 'either' || visited.has(to)) return [];
      visited.add(to);
      return fault === 'dependency' ? [to] : failingBelow(to, visited);
    });
  }

  const traces = new Map<string, Trace>();
  for (const view of views) {
    const { name } = view.service;
    const share = shares.get(name);
    if (share === undefined) continue;
    const leads = links.filter(
      (link) => link.to === name && link.share > 0 && shares.has(link.from),
    );
    traces.set(name, {
      share,
      explainedBy: failingBelow(name),
      callers: leads.map(({ caller }) => caller),
      implicated:
        view === views[0] ||
        isFailing(view) ||
        leads.some(({ fault }) => fault !== 'further-on') ||
        upward.some(({ to }) => to === name),
      complaints: leads.flatMap(({ named }) => named),
      outside: complaints.filter(({ caller, outside }) => caller === view && outside),
      untimed: links.flatMap(({ from, to, dependency }) =>
        from === name && !isTimed(dependency) ? to : [],
      ),
    });
  }
  return { ...investigation, traces };
}
