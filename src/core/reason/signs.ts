import picomatch from 'picomatch';
import type { Evidence } from '../api/v1/diagnosis.ts';
import type { LogPattern, ToolName } from '../api/v1/observation.ts';
import type { Sign, WorkloadSign } from '../config/catalog.ts';
import { count, formatValue, meets } from '../metrics/measure.ts';
import { anomaliesOf, readingsOf } from './anomaly.ts';
import { mentionsOf, type Culprit } from './changes.ts';
import { freshPatterns, speaksOfExhaustion } from './logs.ts';
import { hasLocalProblem, isHealthy, look, type Scene } from './scene.ts';
import {
  describeProblem,
  logEvidence,
  passedOnTo,
  sortComplaints,
  warningsOf,
} from './symptoms.ts';

export interface Setting extends Scene {
  callers: Scene[];
  /** The changes that could be the cause, the likeliest first. */
  culprits: Culprit[];
  /** The change that the hypothesis blames. What was logged before it says nothing for it. */
  blamed?: Culprit;
}

export function namesChange(sign: Sign): boolean {
  return sign.change !== undefined || sign.workload === 'recent-rollout';
}

export function culpritFor(sign: Sign, { culprits }: Setting): Culprit | undefined {
  const [likeliest] = culprits;
  if (sign.change === 'any') return likeliest;
  if (sign.change === 'commit') return culprits.find(({ kind }) => kind === 'commit');
  if (sign.workload === 'recent-rollout') return culprits.find(({ kind }) => kind === 'rollout');
  if (sign.change !== 'config') return undefined;
  // A commit speaks for itself only where the cluster shows no change that it could have made.
  return (
    culprits.find(({ kind }) => kind === 'config-map') ??
    (likeliest?.configures ? likeliest : undefined)
  );
}

function seenIn(
  seen: { handle: string } | undefined,
  shows: string | false | undefined,
): Evidence[] {
  return seen && shows ? [{ handle: seen.handle, shows }] : [];
}

function workloadSign(sign: WorkloadSign, scene: Scene): Evidence[] {
  const seen = look(scene, 'workload');
  if (!seen) return [];
  const { wanted, ready } = seen.data.replicas;
  if (sign === 'scaled-to-zero')
    return seenIn(seen, wanted === 0 && `${scene.service.name} is scaled to zero`);
  if (sign === 'healthy')
    return seenIn(seen, isHealthy(seen.data) && `${ready} of ${count(wanted, 'pod')} ready`);
  const found = seen.data.problems.find(({ problem }) => problem === sign);
  return seenIn(seen, found && describeProblem(found));
}

export function alertSign(patterns: string[], scene: Scene): Evidence[] {
  const matches = picomatch(patterns, { nocase: true, bash: true, dot: true });
  const seen = look(scene, 'alerts');
  const names = new Set(seen?.data.map(({ name }) => name).filter((name) => matches(name)));
  return seenIn(seen, names.size > 0 && `${[...names].join(', ')} firing`);
}

function eventSign(reasons: string[], scene: Scene): Evidence[] {
  const event = warningsOf(scene).find(({ reason }) => reasons.includes(reason));
  return seenIn(look(scene, 'events'), event && `${event.reason}: ${event.message}`);
}

function querySign({ query = '', above, below }: Sign, scene: Scene): Evidence[] {
  const bound = {
    comparison: below === undefined ? 'above' : 'below',
    threshold: below ?? above ?? 0,
  } as const;
  const seen = look(scene, 'query', query);
  const value = seen?.data.values.at(-1) ?? null;
  if (!seen || value === null || !meets(bound, value)) return [];
  const { unit } = seen.data;
  return seenIn(
    seen,
    `${query} is ${formatValue(value, unit)}, ${bound.comparison} ${formatValue(bound.threshold, unit)}`,
  );
}

function patternsFor({ log, logged = [] }: Sign, setting: Setting): LogPattern[] {
  if (!log)
    return freshPatterns(setting).filter(({ sample }) =>
      logged.some((phrase) => sample.toLowerCase().includes(phrase.toLowerCase())),
    );
  const { own, passedOn } = sortComplaints(setting);
  if (log === 'exhaustion') return own.filter(speaksOfExhaustion);
  if (log === 'own-errors') return own;
  // They must be the main complaint: last words if there are any, and otherwise most of the lines.
  const crashed = [...own, ...passedOn].some((pattern) => pattern.crashed);
  const lines = (patterns: LogPattern[]): number =>
    patterns.reduce((sum, pattern) => sum + (crashed && !pattern.crashed ? 0 : pattern.count), 0);
  return lines(passedOn) >= lines(own) && !hasLocalProblem(setting) ? passedOn : [];
}

function logSign(sign: Sign, setting: Setting): Evidence[] {
  const { blamed } = setting;
  const patterns = patternsFor(sign, setting);
  const [best] = blamed
    ? patterns
        .filter(({ firstAt }) => firstAt >= blamed.at)
        .sort((a, b) => mentionsOf(blamed, b, setting) - mentionsOf(blamed, a, setting))
    : patterns;
  return logEvidence(setting, best);
}

/** The evidence for a sign. There is none if it is absent, or if nothing could show it. */
export function findSign(sign: Sign, setting: Setting): Evidence[] {
  if (namesChange(sign)) {
    const culprit = culpritFor(sign, setting);
    return culprit ? [culprit.evidence] : [];
  }
  if (sign.alert) return alertSign(sign.alert, setting);
  if (sign.event) return eventSign(sign.event, setting);
  if (sign.workload) return workloadSign(sign.workload, setting);
  if (sign.log ?? sign.logged) return logSign(sign, setting);
  if (sign.callers) return setting.callers.flatMap(passedOnTo).slice(0, 3);
  if (!sign.anomaly) return querySign(sign, setting);
  return anomaliesOf(setting, sign.anomaly)
    .filter(({ since }) => since >= (setting.blamed?.at ?? 0))
    .slice(0, 1)
    .map(({ handle, shows }) => ({ handle, shows }));
}

function toolsOf(sign: Sign): ToolName[] {
  if (sign.change) return ['rollouts', 'config', 'commits'];
  if (sign.workload) return [sign.workload === 'recent-rollout' ? 'rollouts' : 'workload'];
  return [sign.alert ? 'alerts' : 'events'];
}

/** A sign that no working source could have shown is unknown, rather than absent. */
export function isUnknown(sign: Sign, setting: Setting): boolean {
  if (sign.query !== undefined)
    return (look(setting, 'query', sign.query)?.data.values.at(-1) ?? null) === null;
  if (sign.anomaly) return readingsOf(setting, sign.anomaly).length === 0;
  if (sign.log ?? sign.logged) return !look(setting, 'logs');
  if (sign.callers)
    return !setting.callers.some(
      (caller) => look(caller, 'logs') ?? readingsOf(caller, ['errors', 'latency'])[0],
    );
  return setting.observations.some(
    ({ tool, result }) => toolsOf(sign).includes(tool) && result.status === 'failed',
  );
}

/** Says that a sign was looked for and is not there. */
export function describeAbsence(sign: Sign): string {
  if (sign.alert) return 'the alert is not of a kind that it would raise';
  if (namesChange(sign)) return 'no recent change is tied to the trouble';
  if (sign.event) return `there is no ${sign.event.join(' or ')} event`;
  if (sign.workload) return `the workload is not ${sign.workload}`;
  if (sign.anomaly) return `${sign.anomaly.join(' and ')} did not rise`;
  if (sign.callers) return 'its callers show no trouble';
  if (sign.query === undefined)
    return `the log shows no ${sign.log ?? sign.logged?.join(' or ') ?? ''}`;
  return `${sign.query} is not ${sign.below === undefined ? 'above' : 'below'} ${sign.below ?? sign.above ?? 0}`;
}
