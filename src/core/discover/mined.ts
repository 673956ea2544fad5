import { MINUTE } from '../base/time.ts';
import type { ListedEdge } from '../config/edges.ts';
import { dependenciesOf, type Edge } from '../config/graph.ts';
import type { Incident } from '../incident/fold.ts';
import { beganAt } from '../incident/status.ts';

const FOLLOWS_WITHIN = 5 * MINUTE;
const LEAST_TIMES = 3;

/** When more services than this fail together, the cause is something under all of them. */
const STORM = 4;

/**
 * A service that has an incident just after another, three times or more and in most of the
 * other's incidents, may be calling it. A pair that the graph already joins explains itself.
 */
export function minedEdges(incidents: Incident[], known: Edge[]): ListedEdge[] {
  const starts = incidents.flatMap((incident) => {
    const { service, environment } = incident.opening;
    return service ? [{ service: service.name, environment, at: beganAt(incident) }] : [];
  });
  const followed = new Map<string, Edge & { times: number }>();
  for (const first of starts) {
    const near = starts.filter(
      ({ environment, service, at }) =>
        environment === first.environment &&
        service !== first.service &&
        Math.abs(at - first.at) <= FOLLOWS_WITHIN,
    );
    if (new Set(near.map(({ service }) => service)).size >= STORM) continue;
    const later = near.filter(({ at }) => at > first.at).map(({ service }) => service);
    for (const from of new Set(later)) {
      const key = `${from} ${first.service}`;
      followed.set(key, { from, to: first.service, times: (followed.get(key)?.times ?? 0) + 1 });
    }
  }
  const joined = (a: string, b: string): boolean =>
    dependenciesOf(known, a).some(({ service }) => service === b);
  return [...followed.values()].flatMap(({ from, to, times }) => {
    const total = starts.filter(({ service }) => service === to).length;
    if (times < LEAST_TIMES || times * 2 <= total || joined(from, to) || joined(to, from))
      return [];
    return { from, to, source: 'incidents', via: `followed it in ${times} of ${total} incidents` };
  });
}
