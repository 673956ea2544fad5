import type { ServiceRef } from '../../../core/api/v1/incident.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { someOf } from '../../../core/base/text.ts';
import { formatTime, MINUTE, SECOND, type Duration, type Time } from '../../../core/base/time.ts';
import { joinQueries, PART_LABEL } from '../../../core/detect/query-template.ts';
import type { Series, Telemetry } from '../../../ports/telemetry.ts';
import { keyOf, type Listed } from './services.ts';

const SERVICES_PER_REQUEST = 20;
export const STEP: Duration = MINUTE;
/** Gives the scrapes of a minute time to arrive. */
const LAG: Duration = 15 * SECOND;

/** A span that begins and ends on a multiple of its step is one that no server moves. */
export function onStep(time: Time, step: Duration): Time {
  return Math.floor(time / step) * step;
}

/** The latest minute that can be read. */
export function presentAt(now: Time): Time {
  return onStep(now - LAG, STEP);
}

export function nextLook(now: Time): Time {
  return presentAt(now) + STEP + LAG;
}

export interface Measured {
  /** By `keyOf`. A service with no series has no samples, and one that could not be read is left out. */
  series: Map<string, Pick<Series, 'samples' | 'partial'>>;
  problems: string[];
}

/** Runs one template for many services, in few requests. */
export async function measure(
  telemetry: Telemetry,
  { services, queryFor }: Pick<Listed, 'services' | 'queryFor'>,
  window: Duration,
  span: { from: Time; to: Time; step: Duration },
): Promise<Measured> {
  const measured: Measured = { series: new Map(), problems: [] };
  const ambiguous: string[] = [];
  for (let first = 0; first < services.length; first += SERVICES_PER_REQUEST) {
    const batch = services.slice(first, first + SERVICES_PER_REQUEST);
    const query = joinQueries(batch.map((service) => queryFor(service, window)));
    const answer = await telemetry.range(query, span).catch((error: unknown) => {
      measured.problems.push(messageOf(error));
    });
    if (!answer) continue;
    if (answer.some(({ partial }) => partial))
      measured.problems.push('Prometheus warns that its answer may be partial.');
    batch.forEach((service, index) => {
      const own = answer.filter(({ labels }) => labels[PART_LABEL] === String(index));
      if (own.length > 1) ambiguous.push(service.name);
      else measured.series.set(keyOf(service), own[0] ?? { samples: [] });
    });
  }
  if (ambiguous.length > 0)
    measured.problems.push(
      `The query gives several series for ${someOf(ambiguous, 5)}. Make it one, with sum() or max().`,
    );
  return measured;
}

/** For `pullcord status`. Not every workload takes requests, so it is an error only for one that was named. */
export function coverage(
  readTo: Time,
  services: ServiceRef[],
  absent: ServiceRef[],
  named: boolean,
): { cursor: string; problems: string[] } {
  const names = someOf(
    absent.map(({ name }) => name),
    5,
  );
  const lacking = absent.length > 0 ? `, no series for ${names}` : '';
  const cursor = `${formatTime(readTo)}, ${services.length - absent.length} of ${services.length} services${lacking}`;
  if (services.length === 0) return { cursor, problems: ['There is no service to measure.'] };
  const wrong = absent.length > 0 && (named || absent.length === services.length);
  return { cursor, problems: wrong ? [`The query gives no series for ${names}.`] : [] };
}

export function errorOf(problems: string[]): string | undefined {
  return problems.length > 0 ? [...new Set(problems)].slice(0, 3).join(' ') : undefined;
}

/** Enough for a record that people read. */
export function rounded(value: number): number {
  return Number(value.toPrecision(4));
}
