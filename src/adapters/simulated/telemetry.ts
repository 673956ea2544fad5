import type { Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Series, Telemetry } from '../../ports/telemetry.ts';

/** A service's value at an instant, or `undefined` where there is no sample. */
type Metric = (service: string, time: Time) => number | undefined;

/** Answers `metric{service="name"}`. Anything else fails, so a mistyped query is never "no data". */
export function simulatedTelemetry(clock: Clock, metrics: Record<string, Metric>): Telemetry {
  const known = Object.keys(metrics).map((each) => `${each}{service="NAME"}`);
  const range: Telemetry['range'] = (query, span) => {
    const [, name = '', service = ''] = /^(\w+)\{service="([^"\\]*)"\}$/.exec(query) ?? [];
    const metric = Object.hasOwn(metrics, name) ? metrics[name] : undefined;
    if (!metric) {
      const only = known.join(' and ');
      return Promise.reject(new Error(`The simulated shop answers only ${only}, not: ${query}`));
    }
    if (span.step <= 0 || span.to < span.from) {
      return Promise.reject(new Error('A range needs a positive step, and must run forwards.'));
    }

    const samples: Series['samples'] = [];
    for (let at = span.from; at <= Math.min(span.to, clock.now()); at += span.step) {
      const value = metric(service, at);
      if (value !== undefined && Number.isFinite(value)) samples.push({ at, value });
    }
    const labels = { __name__: name, service };
    return Promise.resolve(samples.length > 0 ? [{ labels, samples }] : []);
  };
  return { range };
}
