import type { Range } from './baseline.ts';

export const METRIC_KINDS = ['errors', 'latency', 'saturation', 'traffic'] as const;
export type MetricKind = (typeof METRIC_KINDS)[number];
export const DEFAULT_KIND: MetricKind = 'saturation';

export interface MetricOptions {
  kind: MetricKind;
  /** The least change that matters, in the metric's unit. By default 0.01 for errors, else 0. */
  minChange?: number;
  /** Where a saturation runs out. By default 1 or 100, whichever is the first that it fits under. */
  limit?: number;
}

export type Direction = 'rise' | 'collapse';

/** Statistically far out: past the usual range by this share of its distance from the expected. */
const MARGIN = 0.3;
/** Practically far out: above the expected value by this share of it. */
const RISE: Record<MetricKind, number> = { errors: 1, latency: 0.3, saturation: 0.2, traffic: 0.5 };
const COLLAPSE = 0.5;

/** The value past which a sample is both statistically and practically far out. */
export function threshold(
  { kind, minChange = kind === 'errors' ? 0.01 : 0 }: MetricOptions,
  direction: Direction,
  expected: number,
  { low, high }: Range,
): number {
  if (direction === 'rise') {
    const statistical = (1 + MARGIN) * (high - expected);
    return expected + Math.max(statistical, RISE[kind] * Math.abs(expected), minChange);
  }
  if (low <= 0) return -Infinity;
  // By ratio, since traffic cannot fall below zero however noisy it is.
  const statistical = low * (low / expected) ** MARGIN;
  return Math.min(statistical, COLLAPSE * expected, expected - minChange);
}

/** 0 at the expected value or on its other side, and 1 at the threshold. */
export function excess(value: number, expected: number, bound: number): number {
  if (bound === expected) return value > expected ? Infinity : 0;
  return Math.max(0, (value - expected) / (bound - expected));
}

/** Whether a level that has lasted may become the baseline with nobody saying so. */
export function isHarmless(
  kind: MetricKind,
  level: number,
  expected: number,
  limit: number | undefined,
): boolean {
  if (kind === 'saturation') return limit === undefined || level < 0.9 * limit;
  if (kind === 'traffic') return level > 0.2 * expected;
  return kind === 'latency' && level <= 3 * expected;
}
