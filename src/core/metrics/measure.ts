import type { Unit } from '../api/v1/observation.ts';
import type { Criterion } from '../api/v1/proposal.ts';

export function formatValue(value: number | null | undefined, unit: Unit): string {
  if (value === null || value === undefined) return 'unmeasured';
  const rounded = (number: number): number =>
    Math.abs(number) >= 100 ? Math.round(number) : Number(number.toPrecision(3));
  if (unit === 'ratio') return `${rounded(value * 100)}%`;
  if (unit === 'seconds')
    return Math.abs(value) < 1 ? `${rounded(value * 1000)} ms` : `${rounded(value)} s`;
  return String(rounded(value));
}

export function meets(
  { comparison, threshold }: Pick<Criterion, 'comparison' | 'threshold'>,
  value: number,
): boolean {
  if (comparison === 'below') return value < threshold;
  return comparison === 'above' ? value > threshold : value >= threshold;
}

export function measureName({ query }: Criterion): string {
  return query?.name ?? 'ready pods';
}

/** The share of ready pods is 0 until a rollout has finished, even while the old pods serve. */
export function describeReading(criterion: Criterion, value: number | null | undefined): string {
  return value === 0 && !criterion.query
    ? 'no pod of a finished rollout was ready'
    : `${measureName(criterion)} ${formatValue(value, criterion.unit)}`;
}

/** Such as `error-rate went from 42% to 0.1%`. */
export function describeMovement(
  criterion: Criterion,
  from: number | null,
  to: number | null,
): string {
  const { query, unit } = criterion;
  if (!query && to === 0) return describeReading(criterion, to);
  const start = !query && from === 0 ? 'reached' : `went from ${formatValue(from, unit)} to`;
  return `${measureName(criterion)} ${start} ${formatValue(to, unit)}`;
}

/** Such as `error-rate below 1%`. */
export function describeCriterion(criterion: Criterion): string {
  const { comparison, threshold, unit } = criterion;
  return `${measureName(criterion)} ${comparison === 'at-least' ? 'at' : comparison} ${formatValue(threshold, unit)}`;
}
