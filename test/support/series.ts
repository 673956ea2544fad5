import { HOUR, MINUTE } from '../../src/core/base/time.ts';
import { MetricDetector } from '../../src/core/metrics/detector.ts';

export const START = Date.UTC(2026, 0, 5);

/** Seeded, so that every run sees the same series. */
export function dice(seed) {
  let state = Math.imul(seed, 0x9e3779b1) >>> 0;
  const uniform = () => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) + 0.5) / 2 ** 32;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  const poisson = (mean) => {
    let count = 0;
    for (let left = mean + Math.log(uniform()); left > 0; left += Math.log(uniform())) count++;
    return count;
  };
  return { uniform, normal, poisson };
}

/** From -1 at night to 1 in the afternoon. */
export function daylight(hour) {
  return Math.sin((2 * Math.PI * (hour - 9)) / 24);
}

/** `[time, value]` pairs. `valueAt` is given the hours since the start, and dice. */
export function series(hours, valueAt, { step = 5 * MINUTE, seed = 1 } = {}) {
  const random = dice(seed);
  return Array.from({ length: (hours * HOUR) / step }, (_, index) => [
    START + index * step,
    valueAt((index * step) / HOUR, random),
  ]);
}

/** Each change, with its hour and its finding's facts at the top level. */
export function changesIn(samples, options, detector = new MetricDetector(options)) {
  return samples
    .flatMap(([time, value]) => detector.observe(time, value))
    .map(({ finding, ...change }) => ({ ...finding, ...change, hour: (change.at - START) / HOUR }));
}
