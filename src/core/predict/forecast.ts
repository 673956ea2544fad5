import type { Forecast, Pods, Run } from '../api/v1/prediction.ts';
import { present, sum } from '../base/lists.ts';
import { SECOND } from '../base/time.ts';
import type { Action } from '../config/catalog.ts';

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
  const valueAt = (fraction: number): number | undefined =>
    valued ? Number((baseline * (1 + Math.max(-1, fraction))).toPrecision(4)) : undefined;

  return {
    within: Math.max(SECOND, Math.round(within / SECOND) * SECOND),
    value: valueAt(bounded(blend((change ?? 0) * share, changes), change ?? 0, BOUNDS.change)),
    authored: { within: authored.within, value: valueAt(change ?? 0) },
    adjustedFor: present<Forecast['adjustedFor'][number]>(
      slower > 1 && 'rollout',
      valued && pods.blocked > 0 && 'quota',
      valued && unhealthyDependency && 'dependencies',
      (times.length > 0 || (valued && changes.length > 0)) && 'track-record',
    ),
  };
}
