import type { Evidence } from '../api/v1/diagnosis.ts';
import type { LogPattern, ToolData } from '../api/v1/observation.ts';
import { METRIC_KINDS } from '../api/v1/workload.ts';
import { count } from '../metrics/measure.ts';
import { anomaliesOf, strainOf } from './anomaly.ts';
import { culpritsOf, mentionsOf } from './changes.ts';
import { complaintsOf, speaksOfDependency } from './logs.ts';
import { MENTIONED } from './mention.ts';
import { hasLocalProblem, isHealthy, look, type Scene } from './scene.ts';

/** Pods that are fine now leave these behind from a slow start. */
const PASSING_EVENTS = ['Unhealthy', 'BackOff', 'Failed', 'FailedScheduling', 'FailedMount'];

export function warningsOf(scene: Scene): ToolData<'events'> {
  const state = look(scene, 'workload')?.data;
  const events = look(scene, 'events')?.data ?? [];
  return state && isHealthy(state)
    ? events.filter(({ reason }) => !PASSING_EVENTS.includes(reason))
    : events;
}

export function describeProblem({
  pods,
  problem,
  example,
}: ToolData<'workload'>['problems'][number]): string {
  return `${count(pods, 'pod')} ${problem}, such as ${example}`;
}

export function logEvidence(scene: Scene, pattern: LogPattern | undefined): Evidence[] {
  const handle = look(scene, 'logs')?.handle;
  if (!pattern || handle === undefined) return [];
  const when = pattern.crashed ? 'before a crash' : count(pattern.count, 'time');
  return [
    {
      handle,
      shows: `${scene.service.name} logged ${when}${pattern.frame ? `, at ${pattern.frame}` : ''}: ${pattern.sample}`,
    },
  ];
}

/** A refused connection is the service's own fault when it names a setting that was just changed. */
export function sortComplaints(scene: Scene): { own: LogPattern[]; passedOn: LogPattern[] } {
  const culprits = culpritsOf(scene);
  const all = complaintsOf(scene);
  const passedOn = all.filter(
    (pattern) =>
      speaksOfDependency(pattern) &&
      !culprits.some(
        (change) =>
          (change.kind !== 'commit' || change.configures) &&
          mentionsOf(change, pattern, scene) >= MENTIONED,
      ),
  );
  return { own: all.filter((pattern) => !passedOn.includes(pattern)), passedOn };
}

/** Whether the service is failing in a way that nothing it calls could account for. */
export function hasOwnFault(scene: Scene): boolean {
  if (hasLocalProblem(scene) || look(scene, 'workload')?.data.replicas.wanted === 0) return true;
  const { own, passedOn } = sortComplaints(scene);
  const culprits = culpritsOf(scene);
  return (
    passedOn.length === 0 &&
    culprits.some((change) =>
      own.some((pattern) => pattern.crashed ?? mentionsOf(change, pattern, scene) >= MENTIONED),
    )
  );
}

/** Whatever live sources show to be wrong with the service, whichever class it belongs to. */
export function symptomsOf(scene: Scene): Evidence[] {
  const state = look(scene, 'workload');
  const events = look(scene, 'events');
  const from = (seen: { handle: string } | undefined, texts: string[]): Evidence[] =>
    seen ? texts.slice(0, 1).map((shows) => ({ handle: seen.handle, shows })) : [];
  return [
    ...anomaliesOf(scene, METRIC_KINDS).map(({ handle, shows }) => ({ handle, shows })),
    ...logEvidence(scene, complaintsOf(scene)[0]),
    ...from(state, state?.data.problems.map(describeProblem) ?? []),
    ...from(
      events,
      warningsOf(scene).map(({ reason, message }) => `${reason}: ${message}`),
    ),
  ];
}

/** The plainest sign in a caller that something it calls is failing. */
export function passedOnTo(caller: Scene): Evidence[] {
  if (hasOwnFault(caller)) return [];
  const { name } = caller.service;
  const { own, passedOn } = sortComplaints(caller);
  const state = look(caller, 'workload');
  return [
    ...logEvidence(caller, passedOn[0]),
    ...strainOf(caller, ['errors', 'latency']).map(({ handle, shows }) => ({
      handle,
      shows: `in its caller ${name}, ${shows}`,
    })),
    ...logEvidence(
      caller,
      own.find(({ age }) => age === 'new'),
    ),
    ...(state?.data.problems ?? []).map((problem) => ({
      handle: state?.handle ?? '',
      shows: `its caller ${name} has ${describeProblem(problem)}`,
    })),
  ].slice(0, 1);
}
