import type { ServiceRef } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { Prediction } from '../api/v1/prediction.ts';
import type { Step } from '../api/v1/step.ts';
import { unique } from '../base/lists.ts';
import type { Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { dependenciesOf, edgesOf } from '../config/graph.ts';
import { serviceOf } from '../config/services.ts';
import { effectsOf } from '../edit/edit.ts';
import type { Call } from '../evidence/list.ts';
import { findData, findObservation, resultsOf } from '../evidence/results.ts';
import { distinctRefs } from '../kinds/objects.ts';
import { readyShare } from '../kinds/workload-state.ts';
import { disturbedBy, losesCapacity } from './disturbed.ts';
import { forecastOf } from './forecast.ts';
import { lastSetback } from './lessons.ts';
import { podsDuring } from './pods.ts';

interface Change {
  action: Pick<Action, 'name' | 'success' | 'forecast'>;
  service: ServiceRef;
  steps: Step[];
}

/** What a prediction reads beyond what the diagnosis did. It can be asked only once an action is chosen. */
export function predictionCalls(
  action: string,
  { workload }: ServiceRef,
  steps: Step[],
): [Call & { tool: 'impact' }, Call & { tool: 'track' }] {
  const shared = steps
    .flatMap(effectsOf)
    .map(({ target: { kind, namespace, name } }) => ({ kind, namespace, name }))
    .filter(({ kind }) => kind === 'ConfigMap' || kind === 'Node');
  const touches = distinctRefs(shared);
  return [
    { tool: 'impact', args: { ...workload, ...(touches.length > 0 && { touches }) } },
    { tool: 'track', args: { ...workload, action } },
  ];
}

/** Every input is in the diagnosis or the catalog, so that a check can compute it again. */
export function predict(
  { action, service, steps }: Change,
  config: Config,
  observations: Observation[],
): Prediction {
  const { workload } = service;
  const edges = edgesOf(config);
  const [impactCall, trackCall] = predictionCalls(action.name, service, steps);
  const impact = findData(observations, 'impact', impactCall.args);
  const track = findObservation(observations, 'track', trackCall.args)?.result;
  const past = track?.status === 'ok' ? track.data : [];
  const runs = past.filter(({ result }) => result !== 'rejected');
  const replicas = findData(observations, 'workload', workload)?.replicas;
  const edits = steps.flatMap(effectsOf);
  const pods = podsDuring(workload.kind, replicas ?? { wanted: 0, ready: 0 }, edits, impact);

  const { query } = action.success;
  const baseline =
    (query === undefined
      ? replicas && readyShare(replicas)
      : findData(observations, 'query', { ...workload, query })?.values.at(-1)) ?? null;
  const below = new Set(dependenciesOf(edges, service.name).map((reached) => reached.service));
  const unhealthyDependency = resultsOf(observations, 'alerts').some(({ arguments: about }) =>
    below.has(serviceOf(config, about).name),
  );

  const disturbed = disturbedBy(
    { service: service.name, steps, pods, sharers: impact?.sharers ?? [] },
    edges,
  );
  const failing = [
    service.name,
    ...disturbed.filter(({ as }) => as === 'caller').map((each) => each.service),
  ];
  const exposed = config.ties
    .filter((tie) => tie.kind === 'Ingress' && losesCapacity(pods) && failing.includes(tie.service))
    .map(({ name }) => name);
  const ended = (result: string): number => runs.filter((run) => run.result === result).length;

  return {
    clears: unique(findData(observations, 'alerts', workload)?.map(({ name }) => name) ?? []),
    baseline,
    forecast: action.forecast
      ? forecastOf({ authored: action.forecast, baseline, pods, unhealthyDependency, runs })
      : null,
    pods,
    budget: impact?.budget,
    quota: impact?.quota,
    disturbed,
    exposed: unique(exposed),
    record:
      track && track.status !== 'failed'
        ? { runs: runs.length, worked: ended('worked'), returned: ended('returned') }
        : null,
    setbackAt: lastSetback(past),
    unread: impact?.unread ?? ['its rollout strategy, budget and quota'],
  };
}
