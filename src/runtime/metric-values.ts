import { SECOND, type Duration, type Time } from '../core/base/time.ts';
import type { Telemetry } from '../ports/telemetry.ts';

/** A query's last `points` values, ending now. `null` is a gap, and never a zero. */
export async function readValues(
  telemetry: Telemetry,
  promql: string,
  now: Time,
  { points, step }: { points: number; step: Duration } = { points: 1, step: SECOND },
): Promise<(number | null)[]> {
  // A whole second, so that no server moves the reading of one point.
  const to = Math.floor(now / SECOND) * SECOND;
  const from = to - (points - 1) * step;
  const answer = await telemetry.range(promql, { from, to, step });
  const series = answer.filter(({ samples }) => samples.length > 0);
  if (series.length > 1)
    throw new Error(
      `the query gave ${series.length} series; aggregate it to one, with sum() or max()`,
    );
  const samples = series[0]?.samples ?? [];
  const values = new Array<number | null>(points).fill(null);
  for (const { at, value } of samples)
    values[Math.ceil((at - from) / step)] = Number(value.toPrecision(6));
  // Where the server moved the span back, its last sample is up to a step old.
  if (to % step !== 0 && samples.at(-1)?.at !== to)
    values[points - 1] = (await readValues(telemetry, promql, to))[0] ?? null;
  return values;
}
