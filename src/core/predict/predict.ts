import type { ServiceRef } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { Forecast, Impact, Pods, Prediction, Run, Strategy } from '../api/v1/prediction.ts';
import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterEdit, Step } from '../api/v1/step.ts';
import type { Replicas } from '../api/v1/workload.ts';
import { present, sum, unique } from '../base/lists.ts';
import { valueAt } from '../base/path.ts';
import { SECOND } from '../base/time.ts';
import type { Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { dependenciesOf, edgesOf } from '../config/graph.ts';
import { serviceOf } from '../config/services.ts';
import { effectsOf, replacesPods, scales } from '../edit/edit.ts';
import type { Call } from '../evidence/list.ts';
import { findData, resultsOf } from '../evidence/results.ts';
import { sameService } from '../incident/cascade.ts';
import { REPLICAS } from '../journal/swaps.ts';
import { isWorkload, traitsOf } from '../kinds/kinds.ts';
import { distinctRefs, sameRef } from '../kinds/objects.ts';
import { scaled } from '../kinds/quantity.ts';
import { readyShare } from '../kinds/workload-state.ts';
import { findVerb } from '../verbs/verbs.ts';
import { disturbedBy, losesCapacity } from './disturbed.ts';
import { lastSetback } from './lessons.ts';
import type { Firing } from './symptoms.ts';

/** However much the cluster and the record say, the forecast stays within these multiples of the authored one. */
const BOUNDS = { within: [0.5, 2], change: [0.5, 1.5] } as const;

/** The authored forecast weighs as much as this many runs. */
const PRIOR_RUNS = 3;

/** The default strategy takes up to this many batches, so an author has allowed for them. */
const USUAL_WAVES = 3;

/** A deadline at the mean of past runs would be missed half of the time. */
const ALLOWANCE = 1.25;

/** What is left of the effect while something that the service calls is unhealthy too. */
const WITH_UNHEALTHY_DEPENDENCY = 0.75;

interface Inputs {
  authored: NonNullable<Action['forecast']>;
  baseline: number | null;
  pods: Pods;
  unhealthyDependency: boolean;
  runs: Run[];
}

function blend(prior: number, seen: number[]): number {
  return (PRIOR_RUNS * prior + sum(seen)) / (PRIOR_RUNS + seen.length);
}

function bounded(value: number, authored: number, [low, high]: readonly [number, number]): number {
  return authored === 0 ? 0 : authored * Math.min(high, Math.max(low, value / authored));
}

export function forecastOf(inputs: Inputs): Forecast {
  const { authored, baseline, pods, unhealthyDependency, runs } = inputs;
  const slower = Math.max(1, pods.waves / USUAL_WAVES);
  const times = runs.flatMap(({ took }) => (took === undefined ? [] : took * ALLOWANCE));
  const within = bounded(blend(authored.within * slower, times), authored.within, BOUNDS.within);

  const needed = Math.max(pods.after - pods.before, pods.replaced, 1);
  const share =
    (1 - Math.min(1, pods.blocked / needed)) *
    (unhealthyDependency ? WITH_UNHEALTHY_DEPENDENCY : 1);
  const changes = runs.flatMap(({ change }) => change ?? []);
  const { change } = authored;
  const valued = change !== undefined && baseline !== null;
  const valueAfter = (fraction: number): number | undefined =>
    valued ? Number((baseline * (1 + Math.max(-1, fraction))).toPrecision(4)) : undefined;

  return {
    within: Math.max(SECOND, Math.round(within / SECOND) * SECOND),
    value: valueAfter(bounded(blend((change ?? 0) * share, changes), change ?? 0, BOUNDS.change)),
    authored: { within: authored.within, value: valueAfter(change ?? 0) },
    adjustedFor: present<Forecast['adjustedFor'][number]>(
      slower > 1 && 'rollout',
      valued && pods.blocked > 0 && 'quota',
      valued && unhealthyDependency && 'dependencies',
      (times.length > 0 || (valued && changes.length > 0)) && 'track-record',
    ),
  };
}

/** A strategy that could not be read is taken to be the worst. */
const UNKNOWN: Strategy = { type: 'recreate', maxUnavailable: '100%', maxSurge: '0' };

/** An autoscaler's bounds move the count only where it lies outside them. */
function countAfter(before: number, edits: ClusterEdit[]): number {
  const created = edits.find(({ path }) => path.length === 0);
  // A workload that is deleted has no pods, and a DaemonSet that is created has at least one.
  if (created) return created.after === null ? 0 : Number(valueAt(created.after, REPLICAS) ?? 1);
  return edits.filter(scales).reduce((count, { path, after }) => {
    if (path.at(-1) === 'minReplicas') return Math.max(count, Number(after));
    return path.at(-1) === 'maxReplicas' ? Math.min(count, Number(after)) : Number(after);
  }, before);
}

/** How many pods may be missing, and how many extra, rounded as each controller rounds them. */
function limitsOf(kind: WorkloadKind, strategy: Strategy, count: number): [number, number] {
  if (strategy.type === 'recreate') return [count, 0];
  const round = traitsOf(kind).rollout.roundsUp ? Math.ceil : Math.floor;
  const missing = scaled(strategy.maxUnavailable, count, round);
  const extra = scaled(strategy.maxSurge, count, Math.ceil);
  return missing === 0 && extra === 0 ? [1, 0] : [missing, extra];
}

/** What the controller will do with the workload's pods. */
export function podsDuring(
  kind: WorkloadKind,
  { wanted: before, ready }: Pick<Replicas, 'wanted' | 'ready'>,
  edits: ClusterEdit[],
  impact: Impact | undefined,
): Pods {
  const after = countAfter(before, edits);
  const room = impact?.quota?.room ?? Infinity;
  const blocked = Math.max(0, after - before - room);
  const least = Math.min(ready, after);
  const pods = { before, after, ready, replaced: 0, least, waves: 0, blocked };
  if (!edits.some(replacesPods)) return pods;

  const [missing, extra] = limitsOf(kind, impact?.strategy ?? UNKNOWN, after);
  const replaced = Math.min(before, after);
  // A pod that is not ready can go at no cost, and makes room for its replacement.
  const free = Math.max(missing, before - ready);
  const batch = free + Math.min(extra, Math.max(0, room - (after - before)));
  return {
    ...pods,
    replaced,
    least: Math.max(0, Math.min(ready, after - blocked - missing)),
    waves: batch === 0 ? 0 : Math.ceil(replaced / batch),
    blocked: batch === 0 ? Math.max(blocked, replaced) : blocked,
  };
}

interface Change {
  action: Pick<Action, 'name' | 'success' | 'forecast'>;
  service: ServiceRef;
  steps: Step[];
  /** The signals that began with its cause. */
  firings?: Firing[];
}

/** Whether it is an edit of the workload, or of the bounds of its autoscaler. */
function movesOwnPods(edit: ClusterEdit, workload: WorkloadRef): boolean {
  return isWorkload(edit.target) ? sameRef(edit.target, workload) : scales(edit);
}

/** The services whose pods a restore leaves behind. */
function leftLagging(
  { steps, service }: Change,
  config: Config,
  observations: Observation[],
): string[] {
  const isReplaced = (target: WorkloadRef): boolean =>
    steps.some((step) => 'pods' in step && sameRef(step.target, target));
  if (!steps.some((step) => findVerb(step)?.actsOnCause)) return [];
  const lagging = resultsOf(observations, 'restoration')
    .filter((seen) => sameRef(seen.arguments, service.workload))
    .flatMap(({ data }) => data.lagging)
    .filter(({ target }) => !isReplaced(target));
  return unique(lagging.map(({ target }) => serviceOf(config, target).name));
}

/** What a prediction reads beyond what the diagnosis did. It can be asked only once an action is chosen. */
export function impactCall({ workload }: ServiceRef, steps: Step[]): Call & { tool: 'impact' } {
  const shared = steps
    .filter((step) => !('pods' in step))
    .flatMap(effectsOf)
    .filter((edit) => !movesOwnPods(edit, workload))
    .map(({ target: { kind, namespace, name } }) => ({ kind, namespace, name }));
  const touches = distinctRefs(shared);
  const quotaChanges = steps.flatMap((step) =>
    'edits' in step && step.target.kind === 'ResourceQuota'
      ? { name: step.target.name, edits: step.edits }
      : [],
  );
  const args = {
    ...workload,
    ...(touches.length > 0 && { touches }),
    ...(quotaChanges.length > 0 && { quotaChanges }),
  };
  return { tool: 'impact', args };
}

/** Every input is in the diagnosis or the catalog, so that a check can compute it again. */
export function predict(change: Change, config: Config, observations: Observation[]): Prediction {
  const { action, service, steps, firings = [] } = change;
  const { workload } = service;
  const edges = edgesOf(config);
  const impact = findData(observations, 'impact', impactCall(service, steps).args);
  const track = observations.find(
    ({ tool, arguments: args }) => tool === 'track' && args.action === action.name,
  );
  const past = resultsOf(present(track), 'track')[0]?.data ?? [];
  const runs = past.filter(({ result }) => result !== 'rejected');
  const replicas = findData(observations, 'workload', workload)?.replicas;
  const edits = steps.flatMap(effectsOf).filter((edit) => movesOwnPods(edit, workload));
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
  const notRestarted = leftLagging(change, config, observations);
  const own = firings.filter((each) => sameService(each.service, service) && !each.endedAt);
  const ended = (result: string): number => runs.filter((run) => run.result === result).length;

  return {
    clears: unique(own.map(({ name }) => name)),
    baseline,
    forecast: action.forecast
      ? forecastOf({ authored: action.forecast, baseline, pods, unhealthyDependency, runs })
      : null,
    pods,
    budget: impact?.budget,
    quota: impact?.quota,
    disturbed,
    notRestarted: notRestarted.length > 0 ? notRestarted : undefined,
    exposed: unique(exposed),
    record:
      track && track.result.status !== 'failed'
        ? { runs: runs.length, worked: ended('worked'), returned: ended('returned') }
        : null,
    setbackAt: lastSetback(past),
    unread: impact?.unread ?? ['its rollout strategy, budget and quota'],
  };
}
