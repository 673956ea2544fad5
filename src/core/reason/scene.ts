import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import {
  findObservation,
  type Observation,
  type ToolData,
  type ToolName,
} from '../api/v1/observation.ts';
import { HOUR, type Time } from '../base/time.ts';
import { sameRef } from '../kinds/objects.ts';

export interface Investigation {
  environment: string;
  /** The signals that are firing. There are none when a person asks about a quiet service. */
  signals: Signal[];
  /** The service that alerted, then what it depends on. */
  suspects: ServiceRef[];
  observations: Observation[];
}

/** What is known, seen from one service. */
export interface Scene {
  service: ServiceRef;
  observations: Observation[];
  alertedAt?: Time;
}

export interface Seen<T extends ToolName> {
  handle: string;
  at: Time;
  data: ToolData<T>;
}

/** Long enough for an alert with `for: 15m` that a slow rollout set off. */
export const RECENT_CHANGE = HOUR;

/** The start of the latest run of alerts. One that has been firing for days is another story, and so is a mere `info`. */
export function onsetOf(signals: Pick<Signal, 'startedAt' | 'severity'>[]): Time | undefined {
  const serious = signals.filter(({ severity }) => severity !== 'info');
  const starts = (serious.length > 0 ? serious : signals)
    .map(({ startedAt }) => startedAt)
    .sort((a, b) => a - b);
  return starts.find((start) => start >= (starts.at(-1) ?? 0) - RECENT_CHANGE);
}

export function sceneOf(
  { signals, observations }: Pick<Investigation, 'signals' | 'observations'>,
  service: ServiceRef,
): Scene {
  return {
    service,
    observations: observations.filter((found) => sameRef(found.arguments, service.workload)),
    alertedAt: onsetOf(signals),
  };
}

export function look<T extends ToolName>(
  { observations, service }: Scene,
  tool: T,
  query?: string,
): Seen<T> | undefined {
  const found = findObservation(observations, tool, { ...service.workload, query });
  return found?.result.status === 'ok'
    ? { handle: found.handle, at: found.at, data: found.result.data }
    : undefined;
}

export function isHealthy({
  replicas: { wanted, ready },
  problems,
}: ToolData<'workload'>): boolean {
  return wanted > 0 && ready >= wanted && problems.length === 0;
}

/** Whether its pods have a problem that no dependency could have given them. */
export function hasLocalProblem(scene: Scene): boolean {
  return (look(scene, 'workload')?.data.problems ?? []).some(
    ({ problem }) => problem !== 'crash-looping' && problem !== 'running-but-unready',
  );
}
