import type { Duration, Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Series, Telemetry } from '../../ports/telemetry.ts';

/** A service's value at an instant, or `undefined` where there is no sample. */
export type Metric = (service: string, time: Time) => number | undefined;

/** Answers `metric{service="name"}`. Anything else fails, so a mistyped query is never "no data". */
export class SimulatedTelemetry implements Telemetry {
  down = false;
  readonly #clock: Clock;
  readonly #metrics: Map<string, Metric>;

  constructor(clock: Clock, metrics: Record<string, Metric>) {
    this.#clock = clock;
    this.#metrics = new Map(Object.entries(metrics));
  }

  range(query: string, span: { from: Time; to: Time; step: Duration }): Promise<Series[]> {
    if (this.down) return Promise.reject(new Error('The simulated telemetry is down.'));
    const [, name = '', service = ''] = /^(\w+)\{service="([^"\\]*)"\}$/.exec(query) ?? [];
    const metric = this.#metrics.get(name);
    if (!metric) {
      const known = [...this.#metrics.keys()]
        .map((each) => `${each}{service="NAME"}`)
        .join(' and ');
      return Promise.reject(new Error(`The simulated shop answers only ${known}, not: ${query}`));
    }
    if (span.step <= 0 || span.to < span.from) {
      return Promise.reject(new Error('A range needs a positive step, and must run forwards.'));
    }

    const samples: Series['samples'] = [];
    for (let at = span.from; at <= Math.min(span.to, this.#clock.now()); at += span.step) {
      const value = metric(service, at);
      if (value !== undefined && Number.isFinite(value)) samples.push({ at, value });
    }
    const labels = { __name__: name, service };
    return Promise.resolve(samples.length > 0 ? [{ labels, samples }] : []);
  }
}
