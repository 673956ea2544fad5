import { groupBy } from '../base/lists.ts';
import type { ServiceCatalog } from './config.ts';
import { EDGE_CONFIDENCE, type EdgeSource } from './edges.ts';

export interface Edge {
  /** The caller. */
  from: string;
  to: string;
}

export interface SourcedEdge extends Edge {
  source: EdgeSource;
  confidence: number;
  via?: string;
}

export interface Reached {
  service: string;
  /** A shortest path, from caller to callee. */
  path: string[];
}

/** Such a call is drawn dotted, and marked wherever something rests on it. */
export function isDoubtful({ confidence }: SourcedEdge): boolean {
  return confidence < EDGE_CONFIDENCE.config;
}

/** Names are compared as Backstage compares them, without regard to case. */
export function keyOf({ from, to }: Edge): string {
  return `${from} ${to}`.toLowerCase();
}

/** One edge for each pair: the one from the most trusted source. */
export function strongest<E extends Edge & { source: EdgeSource }>(edges: E[]): E[] {
  const best = new Map<string, E>();
  for (const edge of edges) {
    const rival = best.get(keyOf(edge));
    if (!rival || EDGE_CONFIDENCE[edge.source] > EDGE_CONFIDENCE[rival.source])
      best.set(keyOf(edge), edge);
  }
  return [...best.values()];
}

/** The calls that the repository knows of. Nothing else counts at run time. */
export function edgesOf(catalog: Pick<ServiceCatalog, 'services' | 'edges'>): SourcedEdge[] {
  // An edge may have been listed before its workload was declared under another name.
  const names = new Map([
    ...catalog.services.map(({ name, workload }) => [workload.name, name] as const),
    ...catalog.services.map(({ name }) => [name.toLowerCase(), name] as const),
  ]);
  const known = (name: string): string => names.get(name.toLowerCase()) ?? name;
  const listed = catalog.edges.map((edge) => ({
    ...edge,
    from: known(edge.from),
    to: known(edge.to),
  }));
  const ignored = new Set(listed.filter(({ ignore }) => ignore).map(keyOf));
  return strongest<Omit<SourcedEdge, 'confidence'>>([
    ...catalog.services.flatMap(({ name, dependsOn }) =>
      dependsOn.map((to) => ({ from: name, to, source: 'declared' as const })),
    ),
    ...listed.filter((edge) => edge.from !== edge.to && !ignored.has(keyOf(edge))),
  ]).map(({ from, to, source, via }) => ({
    from,
    to,
    source,
    confidence: EDGE_CONFIDENCE[source],
    ...(via !== undefined && { via }),
  }));
}

/** What `service` calls, directly or not, nearest first. */
export function dependenciesOf(edges: Edge[], service: string): Reached[] {
  const calls = groupBy(edges, ({ from }) => from);
  const reached = new Map([[service, [service]]]);
  // A Map visits entries added during iteration, which makes this breadth-first.
  for (const [caller, path] of reached) {
    for (const callee of (calls.get(caller) ?? []).map(({ to }) => to).sort())
      if (!reached.has(callee)) reached.set(callee, [...path, callee]);
  }
  return [...reached].slice(1).map(([service, path]) => ({ service, path }));
}

/** What calls `service`, directly or not, nearest first. */
export function dependentsOf(edges: Edge[], service: string): Reached[] {
  const reversed = edges.map(({ from, to }) => ({ from: to, to: from }));
  return dependenciesOf(reversed, service).map((found) => ({
    ...found,
    path: found.path.toReversed(),
  }));
}

export function neighboursOf(edges: Edge[], service: string): string[] {
  return edges.flatMap(({ from, to }) => (from === service ? [to] : to === service ? [from] : []));
}

export function edgesAlong(path: string[]): Edge[] {
  return path.slice(1).map((to, index) => ({ from: path[index] ?? to, to }));
}
