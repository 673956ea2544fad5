import type { Evidence } from '../api/v1/diagnosis.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { speaksOfDependency, type LogPattern } from '../evidence/log-patterns.ts';
import { currentWarnings, describeEvent } from '../evidence/tools/events.ts';
import { describeProblem } from '../evidence/tools/workload.ts';
import { METRIC_KINDS } from '../metrics/bounds.ts';
import { anomaliesOf, callerAnomaliesOf, PASSED_ON } from './anomaly.ts';
import { suspectChanges } from './changes/suspects.ts';
import { logEvidence } from './harm.ts';
import { freshErrors, resultOf } from './investigation.ts';

/** Whether its pods have a problem that no dependency could have given them. */
export function hasLocalProblem(view: ServiceView): boolean {
  return (resultOf(view, 'workload')?.data.problems ?? []).some(
    ({ problem }) => problem !== 'crash-looping' && problem !== 'running-but-unready',
  );
}

/** A refused connection is the service's own fault when a change of its own accounts for it. */
export function splitErrors(view: ServiceView): { own: LogPattern[]; passedOn: LogPattern[] } {
  const tied = suspectChanges(view).flatMap(({ accountsFor }) => accountsFor);
  const all = freshErrors(view);
  const passedOn = all.filter((pattern) => speaksOfDependency(pattern) && !tied.includes(pattern));
  return { own: all.filter((pattern) => !passedOn.includes(pattern)), passedOn };
}

/** Whether the service is failing in a way that nothing it calls could account for. */
export function hasOwnFault(view: ServiceView): boolean {
  if (hasLocalProblem(view) || resultOf(view, 'workload')?.data.replicas.wanted === 0) return true;
  const { own, passedOn } = splitErrors(view);
  const crashed = own.some((pattern) => pattern.crashed);
  return (
    passedOn.length === 0 &&
    suspectChanges(view).some(({ plain, unseen }) => !unseen && (plain || crashed))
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
  const { own, passedOn } = splitErrors(caller);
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
