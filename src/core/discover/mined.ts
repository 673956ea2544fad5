import { groupBy, unique, uniqueBy } from '../base/lists.ts';
import { MINUTE } from '../base/time.ts';
import type { ListedEdge } from '../config/edges.ts';
import { dependenciesOf, keyOf, type Edge } from '../config/graph.ts';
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
  const followed = starts.flatMap((first): Edge[] => {
    const near = starts.filter(
      ({ environment, service, at }) =>
        environment === first.environment &&
        service !== first.service &&
        Math.abs(at - first.at) <= FOLLOWS_WITHIN,
    );
    if (new Set(near.map(({ service }) => service)).size >= STORM) return [];
    const later = near.filter(({ at }) => at > first.at).map(({ service }) => service);
    return unique(later).map((from) => ({ from, to: first.service }));
  });
  const joined = (a: string, b: string): boolean =>
    dependenciesOf(known, a).some(({ service }) => service === b);
  const byPair = groupBy(followed, keyOf);
  return uniqueBy(followed, keyOf).flatMap(({ from, to }) => {
    const times = byPair.get(keyOf({ from, to }))?.length ?? 0;
    const total = starts.filter(({ service }) => service === to).length;
    if (times < LEAST_TIMES || times * 2 <= total || joined(from, to) || joined(to, from))
      return [];
    return { from, to, source: 'incidents', via: `followed it in ${times} of ${total} incidents` };
  });
}
