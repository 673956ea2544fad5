import { groupBy, unique, uniqueBy } from '../base/lists.ts';
import { MINUTE } from '../base/time.ts';
import type { DeclaredService, ServiceCatalog } from '../config/config.ts';
import type { ListedEdge, Tie } from '../config/edges.ts';
import { dependenciesOf, edgesOf, keyOf, type Edge } from '../config/graph.ts';
import type { Incident } from '../incident/fold.ts';
import { beganAt, countsAsIncident } from '../incident/status.ts';
import { WORKLOAD_KINDS } from '../kinds/kinds.ts';
import { callsIn, tiesIn } from './calls.ts';
import { sourcesIn, type DraftSource } from './gitops.ts';
import type { Found } from './objects.ts';
import { canAct, workloadsIn, type FoundWorkload } from './workloads.ts';

const FOLLOWS_WITHIN = 5 * MINUTE;
const LEAST_TIMES = 3;

/** When more services than this fail together, the cause is something under all of them. */
const STORM = 4;

/**
 * A service that has an incident just after another, three times or more and in most of the
 * other's incidents, may be calling it. A pair that the graph already joins explains itself.
 */
function minedEdges(incidents: Incident[], known: Edge[]): ListedEdge[] {
  const starts = incidents.filter(countsAsIncident).flatMap((incident) => {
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

/** What was found that the catalog does not say yet. */
export interface Draft {
  services: Omit<DeclaredService, 'dependsOn'>[];
  edges: ListedEdge[];
  ties: Tie[];
  manifests: (DraftSource & { service: string })[];
}

export interface Discovery {
  draft: Draft;
  workloads: number;
  /** Every call that was found, new or not. */
  edges: ListedEdge[];
  /** Drafted earlier, for a caller that was read again and no longer shows it. */
  gone: ListedEdge[];
  gaps: { service: string; gap: string }[];
  /** Components that were matched by their labels, and must name their workload to be acted on. */
  unnamed: { service: string; workload: string }[];
}

interface Inputs {
  objects: Found[];
  incidents: Incident[];
  known: ServiceCatalog;
  /** Named only where there are several. */
  environment?: string;
}

const OWNER_KEYS = ['backstage.io/owner', 'owner', 'team', 'app.kubernetes.io/team'];

function serviceFor(workload: FoundWorkload): Draft['services'][number] {
  const { service, name, namespace, labels, podLabels } = workload;
  return {
    name: service,
    // Labels only: an annotation can hold anything.
    owner: OWNER_KEYS.map((key) => labels[key] ?? podLabels[key]).find(Boolean),
    workload: { name, kind: WORKLOAD_KINDS.find((kind) => kind === workload.kind), namespace },
  };
}

export function discover({ objects, incidents, known, environment }: Inputs): Discovery {
  const workloads = workloadsIn(objects, known);
  const services = workloads
    .filter((workload) => canAct(workload) && !workload.declared)
    .map(serviceFor);
  const calls = callsIn(objects, workloads, known);
  const present = edgesOf(known);
  const edges = [...calls, ...minedEdges(incidents, [...present, ...calls])];
  const listed = new Set([...present, ...known.edges].map(keyOf));

  const sourceOf = sourcesIn(objects, workloads);
  const sourced = new Set(
    known.manifests
      .filter((source) => environment === undefined || source.environment === environment)
      .map(({ service }) => service),
  );
  const traced = workloads.filter(canAct).flatMap((workload) => {
    const found = sourced.has(workload.service) ? undefined : sourceOf(workload);
    if (found?.source) sourced.add(workload.service);
    return found ? [{ service: workload.service, ...found }] : [];
  });

  const tieKey = ({ service, kind, name }: Tie): string => `${service} ${kind} ${name}`;
  const tied = new Set(known.ties.map(tieKey));
  const read = new Set(workloads.map(({ service }) => service));
  const seen = new Set(calls.map(keyOf));
  return {
    draft: {
      services,
      edges: edges.filter((edge) => !listed.has(keyOf(edge))),
      ties: tiesIn(objects, workloads).filter((tie) => !tied.has(tieKey(tie))),
      manifests: traced.flatMap(({ service, source }) =>
        source ? [{ service, environment, ...source }] : [],
      ),
    },
    workloads: workloads.length,
    edges,
    gone: present.filter(
      (edge) =>
        !['declared', 'incidents'].includes(edge.source) &&
        read.has(edge.from) &&
        !seen.has(keyOf(edge)),
    ),
    unnamed: workloads
      .filter(({ declared }) => declared === 'by-label')
      .map(({ service, kind, name }) => ({ service, workload: `${kind}/${name}` })),
    gaps: traced.flatMap(({ service, gap }) => (gap === undefined ? [] : [{ service, gap }])),
  };
}
