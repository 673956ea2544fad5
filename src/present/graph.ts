import type { Tie } from '../core/config/edges.ts';
import {
  edgesAlong,
  isDoubtful,
  keyOf,
  type Reached,
  type SourcedEdge,
} from '../core/config/graph.ts';
import { count } from '../core/metrics/measure.ts';
import { columns } from './columns.ts';
import { mermaid } from './mermaid.ts';
import { blocks, type Style } from './style.ts';

/** The whole graph, or the part of it around one service. */
export interface GraphView {
  service?: string;
  dependents?: Reached[];
  dependencies?: Reached[];
  services: string[];
  edges: SourcedEdge[];
  ties: Tie[];
}

function section(title: string, rows: string[][], style: Style): string | false {
  return rows.length > 0 && `${style.heading(title)}\n${columns(rows).replace(/^/gm, '  ')}`;
}

function sourceOf({ source, confidence, via }: SourcedEdge): string {
  return `${source} ${confidence}${via === undefined ? '' : `, ${via}`}`;
}

function tieRows(ties: Tie[]): string[][] {
  const users = new Map<string, string[]>();
  for (const { kind, name, service } of ties)
    users.set(`${kind} ${name}`, [...(users.get(`${kind} ${name}`) ?? []), service]);
  return [...users].map(([thing, services]) => [thing, services.join(', ')]);
}

export function describeGraph(view: GraphView, style: Style): string {
  const { service, dependents = [], dependencies = [], services, edges, ties } = view;
  const tied = section('Ties that are not calls', tieRows(ties), style);
  if (service === undefined) {
    const joined = new Set(edges.flatMap(({ from, to }) => [from, to]));
    const alone = services.filter((name) => !joined.has(name));
    return blocks([
      `${count(services.length, 'service')} and ${count(edges.length, 'call')}.`,
      section(
        'Calls',
        edges.map((edge) => [edge.from, '→', edge.to, sourceOf(edge)]),
        style,
      ),
      section(
        'With no known calls',
        alone.map((name) => [name]),
        style,
      ),
      tied,
    ]);
  }
  const byKey = new Map(edges.map((edge) => [keyOf(edge), edge]));
  const row = ({ service: name, path }: Reached): string[] => {
    const [direct, ...rest] = edgesAlong(path).flatMap((edge) => byKey.get(keyOf(edge)) ?? []);
    return [
      name,
      direct && rest.length === 0 ? `directly (${sourceOf(direct)})` : path.join(' → '),
    ];
  };
  return blocks([
    section(`What depends on ${service}`, dependents.map(row), style) ||
      `Nothing is known to depend on ${style.strong(service)}.`,
    section(`What ${service} depends on`, dependencies.map(row), style) ||
      `${style.strong(service)} is not known to depend on anything.`,
    tied,
  ]);
}

export function drawGraph({ service, services, edges }: GraphView): string {
  return mermaid(
    {
      nodes: services.map((name) => ({ name, marked: name === service })),
      links: edges.map((edge) => ({ ...edge, kind: isDoubtful(edge) ? 'loose' : undefined })),
    },
    'LR',
  );
}
