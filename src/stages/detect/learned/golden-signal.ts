import type { ServiceRef, Signal } from '../../../core/api/v1/incident.ts';
import { digest } from '../../../core/base/json.ts';
import { formatTime, toInstant } from '../../../core/base/time.ts';
import type { MetricKind } from '../../../core/metrics/bounds.ts';
import type { MetricFinding } from '../../../core/metrics/detector.ts';
import { formatValue } from '../../../core/metrics/measure.ts';
import type { GoldenSignal } from '../../../core/metrics/presets.ts';
import { rounded } from './measure.ts';
import { keyOf } from './services.ts';

export const REASONS = ['rise', 'collapse', 'running-out'] as const;

const RISES: Record<MetricKind, string> = {
  errors: 'ErrorsRise',
  latency: 'LatencyRise',
  saturation: 'SaturationRise',
  traffic: 'TrafficRise',
};

export function goldenFingerprint(
  query: GoldenSignal,
  service: ServiceRef,
  reason: MetricFinding['reason'],
): string {
  return digest(['golden', query.name, keyOf(service), reason]);
}

export function goldenSignal(
  query: GoldenSignal,
  service: ServiceRef,
  { reason, value, baseline, threshold, runsOutAt, confidence, startedAt }: MetricFinding,
  stale: boolean,
): Signal {
  const shown = (number: number): string => formatValue(number, query.unit);
  const name = {
    rise: RISES[query.kind],
    collapse: 'TrafficCollapse',
    'running-out': 'RunningOut',
  };
  const context =
    runsOutAt === undefined
      ? `baseline ${shown(baseline)}`
      : `on course for ${shown(threshold)} at ${formatTime(runsOutAt)}`;
  return {
    source: `golden/${query.name}`,
    fingerprint: goldenFingerprint(query, service, reason),
    name: name[reason],
    severity: query.kind === 'traffic' && reason === 'rise' ? 'info' : 'warning',
    summary: `${query.name} ${shown(value)}, ${context}`,
    labels: { namespace: service.workload.namespace, service: service.name, query: query.name },
    service,
    facts: {
      value: rounded(value),
      threshold: rounded(threshold),
      ...(runsOutAt !== undefined && { runsOutAt: toInstant(runsOutAt) }),
      ...(stale && { doubts: 'stale data' }),
    },
    baseline: rounded(baseline),
    confidence: stale ? Math.round(70 * confidence) / 100 : confidence,
    startedAt,
  };
}

/** Whether a value is back inside the threshold that a signal was raised at. */
export function isInside({ facts, baseline = 0 }: Signal, value: number): boolean {
  const threshold = Number(facts?.threshold);
  return threshold < baseline ? value > threshold : value < threshold;
}
