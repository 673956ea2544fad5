import type { Evidence } from '../api/v1/diagnosis.ts';
import { count } from '../base/text.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { speaksOfDependency, type LogPattern } from '../evidence/log-patterns.ts';
import { currentWarnings, describeEvent } from '../evidence/tools/events.ts';
import { describeProblem } from '../evidence/tools/workload.ts';
import { METRIC_KINDS } from '../metrics/bounds.ts';
import { anomaliesOf, callerAnomaliesOf, PASSED_ON } from './anomaly.ts';
import { mentionsOf, suspectChanges } from './changes.ts';
import { freshErrors, resultOf } from './investigation.ts';
import { MENTIONED } from './mention.ts';

/** Whether its pods have a problem that no dependency could have given them. */
export function hasLocalProblem(view: ServiceView): boolean {
  return (resultOf(view, 'workload')?.data.problems ?? []).some(
    ({ problem }) => problem !== 'crash-looping' && problem !== 'running-but-unready',
  );
}

export function logEvidence(view: ServiceView, pattern: LogPattern | undefined): Evidence[] {
  const handle = resultOf(view, 'logs')?.handle;
  if (!pattern || handle === undefined) return [];
  const when = pattern.crashed ? 'before a crash' : count(pattern.count, 'time');
  const where = pattern.frame ? `, at ${pattern.frame}` : '';
  return [{ handle, shows: `${view.service.name} logged ${when}${where}: ${pattern.sample}` }];
}

/** A refused connection is the service's own fault when it names a setting that was just changed. */
export function sortErrors(view: ServiceView): { own: LogPattern[]; passedOn: LogPattern[] } {
  const changes = suspectChanges(view);
  const all = freshErrors(view);
  const passedOn = all.filter(
    (pattern) =>
      speaksOfDependency(pattern) &&
      !changes.some(
        (change) =>
          (change.tool !== 'commits' || change.configures) &&
          mentionsOf(change, pattern, view) >= MENTIONED,
      ),
  );
  return { own: all.filter((pattern) => !passedOn.includes(pattern)), passedOn };
}

/** Whether the service is failing in a way that nothing it calls could account for. */
export function hasOwnFault(view: ServiceView): boolean {
  if (hasLocalProblem(view) || resultOf(view, 'workload')?.data.replicas.wanted === 0) return true;
  const { own, passedOn } = sortErrors(view);
  const changes = suspectChanges(view);
  return (
    passedOn.length === 0 &&
    changes.some((change) =>
      own.some((pattern) => pattern.crashed ?? mentionsOf(change, pattern, view) >= MENTIONED),
    )
  );
}

function first(seen: { handle: string } | undefined, texts: string[]): Evidence[] {
  return seen ? texts.slice(0, 1).map((shows) => ({ handle: seen.handle, shows })) : [];
}

/** Whatever live sources show to be wrong with the service, whichever class it belongs to. */
export function symptomsOf(view: ServiceView): Evidence[] {
  const [state, events] = [resultOf(view, 'workload'), resultOf(view, 'events')];
  return [
    ...anomaliesOf(view, METRIC_KINDS).map(({ handle, shows }) => ({ handle, shows })),
    ...logEvidence(view, freshErrors(view)[0]),
    ...first(state, state?.data.problems.map(describeProblem) ?? []),
    ...first(events, currentWarnings(events?.data ?? [], view).map(describeEvent)),
  ];
}

/** The plainest sign in a caller that something it calls is failing. */
export function passedOnTo(caller: ServiceView): Evidence[] {
  if (hasOwnFault(caller)) return [];
  const { name } = caller.service;
  const { own, passedOn } = sortErrors(caller);
  const newError = own.find(({ age }) => age === 'new');
  const state = resultOf(caller, 'workload');
  const problems = state?.data.problems.map(
    (each) => `its caller ${name} has ${describeProblem(each)}`,
  );
  return [
    ...logEvidence(caller, passedOn[0]),
    ...callerAnomaliesOf(caller, PASSED_ON).map(({ handle, shows }) => ({
      handle,
      shows: `in its caller ${name}, ${shows}`,
    })),
    ...logEvidence(caller, newError),
    ...first(state, problems ?? []),
  ].slice(0, 1);
}
