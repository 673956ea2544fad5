import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import { HOUR, MINUTE } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { edgesOf } from '../config/graph.ts';
import type { Seen, ServiceView } from '../evidence/definition.ts';
import type { ToolData, ToolName } from '../evidence/list.ts';
import { speaksOfDependency, type LogPattern } from '../evidence/log-patterns.ts';
import { resultsOf } from '../evidence/results.ts';
import { onsetOf } from '../incident/problem.ts';

// This folder turns observations into a diagnosis, in this order.
// 1. What is wrong with each service: harm, calls, anomaly, references and symptoms.
// 2. Where it starts: complaints finds the hosts that errors name, and trace follows them.
// 3. Why: changes/ blames or clears each change, and conditions finds the causes that are none.
// 4. Which failure class that is: signs looks for what the catalog asks, and rank weighs it.
// 5. Whether that is sure enough, and what to do: gate, then choose and sizing.
// tried says what is remembered of each cause, and attempts when to look again.

export interface Investigation {
  config: Config;
  environment: string;
  /** The signals that are firing. There are none when a person asks about a quiet service. */
  signals: Signal[];
  /** The service that alerted, then what it depends on. */
  suspects: ServiceRef[];
  observations: Observation[];
  guilty?: ServiceView['guilty'];
  endedAlerts?: ServiceView['endedAlerts'];
}

/** Long enough for an alert with `for: 15m` that a slow rollout set off. */
export const RECENT_CHANGE = HOUR;

export function viewOf(investigation: Investigation, service: ServiceRef): ServiceView {
  const { config, signals, suspects, observations, guilty, endedAlerts } = investigation;
  const { kind, namespace, name } = service.workload;
  const own = observations.filter(
    ({ arguments: args }) =>
      args.name === name && args.namespace === namespace && args.kind === kind,
  );
  const along = (near: 'from' | 'to', far: 'from' | 'to'): (() => ServiceView[]) => {
    let views: ServiceView[] | undefined;
    const find = (): ServiceView[] => {
      const edges = edgesOf(config).filter((edge) => edge[near] === service.name);
      return suspects
        .filter((other) => other.name !== service.name)
        .filter((other) => edges.some((edge) => edge[far] === other.name))
        .map((other) => viewOf(investigation, other));
    };
    return () => (views ??= find());
  };
  const [calledBy, calls] = [along('to', 'from'), along('from', 'to')];
  const alertedAt = onsetOf(signals);
  return { service, observations: own, alertedAt, calledBy, calls, guilty, endedAlerts };
}

/** What a tool found about the service, if it found anything. */
export function resultOf<Name extends ToolName>(
  { observations }: ServiceView,
  tool: Name,
): Seen<ToolData<Name>> | undefined {
  return resultsOf(observations, tool)[0];
}

/** What fell silent this long before the alert, or before a person asked, is over. */
const OVER = 15 * MINUTE;

/** What the log has said lately and had not said before, the most telling first. */
export function freshPatterns(view: ServiceView): LogPattern[] {
  return (resultOf(view, 'logs')?.data.patterns ?? []).filter(({ age }) => age !== 'old');
}

/**
 * Fresh errors. One line alone is everyday noise, unless a crash followed it. So are calls that had
 * been failing for as long as the log goes back, if the log has since fallen silent.
 */
export function freshErrors(view: ServiceView): LogPattern[] {
  const logs = resultOf(view, 'logs');
  const since = (view.alertedAt ?? logs?.at ?? 0) - OVER;
  const silentSince = logs?.data.pace?.silentSince ?? -Infinity;
  const isNoise = (pattern: LogPattern): boolean =>
    pattern.count <= 1 ||
    pattern.lastAt < since ||
    (pattern.age === 'unknown' && pattern.lastAt <= silentSince && speaksOfDependency(pattern));
  return freshPatterns(view).filter((each) => each.trouble && (each.crashed ?? !isNoise(each)));
}
