import { edgesOf } from '../config/graph.ts';
import type { ServiceView } from '../evidence/definition.ts';
import {
  anomaliesOf,
  callerAnomaliesOf,
  PASSED_ON,
  readingsOf,
  riseDuring,
  trafficDuring,
} from './anomaly.ts';
import { resultOf, viewOf, type Investigation } from './investigation.ts';
import { hasOwnFault } from './symptoms.ts';

type Kind = (typeof PASSED_ON)[number];

/** What a failing dependency is taken to account for, when no metric can say. */
const PRESUMED = 0.75;

/** A dependency that accounts for this much of a service's symptoms is where to look instead. */
const EXPLAINS = 0.5;

export interface Blame {
  /** How much of the alerting service's failure leads here, from 0 to 1. */
  share: number;
  /** The failing dependencies that account for its own symptoms. */
  explainedBy: string[];
  /** The callers through which the failure leads here. */
  callers: ServiceView[];
}

/** With the blame of each suspect that the failure leads to, by name. */
export type Traced = Investigation & { blames: Map<string, Blame> };

function isDown(view: ServiceView): boolean {
  return resultOf(view, 'workload')?.data.replicas.ready === 0;
}

function hasProblems(view: ServiceView): boolean {
  return (resultOf(view, 'workload')?.data.problems.length ?? 0) > 0;
}

export function isFailing(view: ServiceView): boolean {
  return (
    isDown(view) ||
    hasProblems(view) ||
    resultOf(view, 'alerts') !== undefined ||
    anomaliesOf(view, PASSED_ON).length > 0
  );
}

/** The kind of symptom to follow: the one that the alert is named for, or else errors first. */
function kindsToFollow({ signals }: Investigation): Kind[] {
  const slow = signals.some(({ name }) => /latenc|slow|duration/i.test(name));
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

/** How much of the caller's symptoms this dependency could account for. It can be more than all. */
function shareOf(caller: ServiceView, dependency: ServiceView, kinds: Kind[]): number {
  if (hasOwnFault(caller)) return 0;
  if (isDown(dependency)) return 1;
  // Some failing pods among ready ones do not bring a caller's pods down.
  if (hasProblems(caller) && hasProblems(dependency)) return 0;
  const [first, second] = kinds.flatMap((kind) => measuredShare(caller, dependency, kind) ?? []);
  // Delay turns into errors through timeouts, so the other kind counts too, but for less.
  if (first !== undefined) return Math.max(first, Math.min(1, second ?? 0) * EXPLAINS * PRESUMED);
  if (isFailing(dependency)) return PRESUMED;
  // A failure may pass unseen through a service that nothing measures.
  return readingsOf(dependency, PASSED_ON).length === 0 ? 1 : 0;
}

/** Follows the failure from the service that alerted, along its calls, to where it starts. */
export function traceBlame(investigation: Investigation): Traced {
  const views = new Map(
    investigation.suspects.map((service) => [service.name, viewOf(investigation, service)]),
  );
  const kinds = kindsToFollow(investigation);
  const links = edgesOf(investigation.config).flatMap(({ from, to }) => {
    const [caller, dependency] = [views.get(from), views.get(to)];
    if (!caller || !dependency || from === to) return [];
    return [{ from, to, caller, dependency, share: shareOf(caller, dependency, kinds) }];
  });

  const shares = new Map(investigation.suspects.slice(0, 1).map(({ name }) => [name, 1]));
  // Shares only shrink along a path, so this settles even where calls form a cycle.
  for (let changed = true; changed;) {
    changed = false;
    for (const { from, to, share } of links) {
      const reached = (shares.get(from) ?? 0) * Math.min(1, share);
      if (reached <= (shares.get(to) ?? 0)) continue;
      shares.set(to, reached);
      changed = true;
    }
  }

  function failingBelow(name: string, visited = new Set([name])): string[] {
    return links.flatMap(({ from, to, dependency, share }) => {
      if (from !== name || share < EXPLAINS || visited.has(to)) return [];
      visited.add(to);
      return isFailing(dependency) ? [to] : failingBelow(to, visited);
    });
  }

  const blames = new Map<string, Blame>();
  for (const [name, share] of shares) {
    const callers = links
      .filter((link) => link.to === name && link.share > 0 && shares.has(link.from))
      .map(({ caller }) => caller);
    blames.set(name, { share, explainedBy: failingBelow(name), callers });
  }
  return { ...investigation, blames };
}
