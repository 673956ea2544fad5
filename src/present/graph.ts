import { groupBy } from '../core/base/lists.ts';
import { count } from '../core/base/text.ts';
import type { Tie } from '../core/config/edges.ts';
import {
  edgesAlong,
  isDoubtful,
  keyOf,
  type Reached,
  type SourcedEdge,
} from '../core/config/graph.ts';
import { mermaid, type Drawing } from './mermaid.ts';
import { blocks, columns, indented, type Style } from './style.ts';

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
  return rows.length > 0 && `${style.heading(title)}\n${indented(columns(rows))}`;
}

function sourceOf({ source, confidence, via }: SourcedEdge): string {
  return `${source} ${confidence}${via === undefined ? '' : `, ${via}`}`;
}

function tieRows(ties: Tie[]): string[][] {
  const users = groupBy(ties, ({ kind, name }) => `${kind} ${name}`);
  return [...users].map(([thing, own]) => [thing, own.map(({ service }) => service).join(', ')]);
}

export function describeGraph(view: GraphView, style: Style): string {
  const { service, dependents = [], dependencies = [], services, edges, ties } = view;
  const tied = section('Ties that are not calls', tieRows(ties), style);
  if (service === undefined) {
    const joined = new Set(edges.flatMap(({ from, to }) => [from, to]));
    const calls = edges.map((edge) => [edge.from, '→', edge.to, sourceOf(edge)]);
    const alone = services.filter((name) => !joined.has(name)).map((name) => [name]);
    return blocks([
      `${count(services.length, 'service')} and ${count(edges.length, 'call')}.`,
      section('Calls', calls, style),
      section('With no known calls', alone, style),
      tied,
    ]);
  }
  const byKey = new Map(edges.map((edge) => [keyOf(edge), edge]));
  const row = ({ service: name, path }: Reached): string[] => {
    const [direct, ...rest] = edgesAlong(path).flatMap((edge) => byKey.get(keyOf(edge)) ?? []);
    const how = direct && rest.length === 0 ? `directly (${sourceOf(direct)})` : path.join(' → ');
    return [name, how];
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
  const drawing: Drawing = {
    nodes: services.map((name) => ({ name, marked: name === service })),
    links: edges.map((edge) => ({ ...edge, kind: isDoubtful(edge) ? 'loose' : undefined })),
  };
  return mermaid(drawing, 'LR');
}
