import {
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Scalar,
  stringify,
  type Node,
  type Pair,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { Json } from '../base/json.ts';
import { matches, nest, type Path, type Segment } from '../base/path.ts';

// Changes YAML or JSON by cutting and inserting text, so that every other byte stays as it is.
// Anything unusual may come out wrong here; yaml-text.ts parses the result and refuses it if so.

type Collection = YAMLMap | YAMLSeq;
type Item = Pair | Node;

interface Found {
  /** The last node on the path that exists, and how many segments lead to it. */
  node: Node | null;
  depth: number;
  /** The entry that holds that node, and the collection that holds the entry. */
  item?: Item;
  parent?: Collection;
}

function itemIn(node: unknown, segment: Segment): Item | undefined {
  if (isMap(node)) return node.items.find(({ key }) => isScalar(key) && key.source === segment);
  if (!isSeq<Node>(node) || typeof segment === 'string') return undefined;
  return node.items.find((item) => isMap(item) && matches(item.toJSON(), segment));
}

export function find(root: Node | null, path: Path): Found {
  let found: Found = { node: root, depth: 0 };
  for (const segment of path) {
    const item = itemIn(found.node, segment);
    if (!item) break;
    found = {
      node: isPair(item) ? (item.value as Node | null) : item,
      depth: found.depth + 1,
      item,
      parent: found.node as Collection,
    };
  }
  return found;
}

function startOf(item: unknown): number {
  return ((isPair(item) ? item.key : item) as Node).range?.[0] ?? 0;
}

/** Where an entry's own text ends, before any comment or blank line that follows it. */
function endOf(text: string, item: unknown): number {
  if (isPair(item))
    return Math.max(endOf(text, item.key), isNode(item.value) ? endOf(text, item.value) : 0);
  if (isCollection(item) && !item.flow) return endOf(text, item.items.at(-1));
  const [start = 0, end = 0] = (item as Node).range ?? [];
  return start === end ? 0 : start + text.slice(start, end).trimEnd().length;
}

function lineStart(text: string, offset: number): number {
  return text.lastIndexOf('\n', offset - 1) + 1;
}

function lineEnd(text: string, offset: number): number {
  return offset + text.slice(offset).search(/\r?\n|$/);
}

function newline(text: string): string {
  return text.includes('\r\n') ? '\r\n' : '\n';
}

/** Kubernetes reads YAML 1.1, in which a bare `on` or `no` is a boolean. */
function block(value: Json): string {
  return stringify(value, { version: '1.1', lineWidth: 0 }).trimEnd();
}

function spell(value: Json, old: Scalar, inFlow: boolean): string {
  if (typeof value !== 'string' || value.includes('\n') || old.type === Scalar.QUOTE_DOUBLE)
    return JSON.stringify(value);
  if (old.type === Scalar.QUOTE_SINGLE) return `'${value.replaceAll("'", "''")}'`;
  return inFlow && (typeof old.value !== 'string' || /[^\w./-]/.test(value))
    ? JSON.stringify(value)
    : block(value);
}

export function sourceOf(text: string, node: Node): string {
  return text.slice(startOf(node), Math.max(startOf(node), endOf(text, node)));
}

/** Keeps a `|` block, and where no line is added or removed, rewrites only those that differ. */
function respellBlock(source: string, old: string, value: string): string | undefined {
  const [header = '', ...lines] = source.split('\n');
  const [olds, news] = [old.split('\n'), value.split('\n')];
  if (olds.length !== news.length) {
    const indent = /^ +(?=\S)/m.exec(lines.join('\n'))?.[0];
    if (indent === undefined || /\n*$/.exec(old)?.[0] !== /\n*$/.exec(value)?.[0]) return undefined;
    const kept = value.trimEnd().split('\n');
    const indented = kept.map((line) => line && indent + line);
    return [header.trimEnd(), ...indented].join(newline(source));
  }
  const rewritten = lines.map((line, index) =>
    olds[index] === news[index] ? line : line.replace(olds[index] ?? '', () => news[index] ?? ''),
  );
  return [header, ...rewritten].join('\n');
}

export function replaceScalar(
  text: string,
  { node, parent }: Found,
  value: Json,
  spelling?: string,
): string {
  if (!isScalar(node)) return text;
  const [start, source] = [startOf(node), sourceOf(text, node)];
  const kept =
    node.type === Scalar.BLOCK_LITERAL && typeof value === 'string'
      ? respellBlock(source, String(node.value), value)
      : undefined;
  const written = spelling ?? kept ?? spell(value, node, parent?.flow ?? false);
  // A key with no value needs a space to take one, and gives it back when it loses it.
  const head =
    written === ''
      ? text.slice(0, start).replace(/ $/, '')
      : text.slice(0, start).replace(/:$/, source === '' ? ': ' : ':');
  return head + written + text.slice(start + source.length);
}

/** Adds what is missing of `path` as the last entry of the deepest collection that exists. */
export function insert(text: string, found: Found, path: Path, value: Json): string {
  const { node, depth, item } = found;
  const addition = nest(path.slice(depth), value);
  const last: unknown = isCollection(node) ? node.items.at(-1) : undefined;
  if (isCollection(node) && node.flow) {
    const at = last ? endOf(text, last) : startOf(node) + 1;
    const entry = JSON.stringify(addition, null, 1).replace(/\n */g, ' ').slice(2, -2);
    return text.slice(0, at) + (last ? ', ' : '') + entry + text.slice(at);
  }
  const anchor = isCollection(node) ? node : item;
  if (!anchor) return text;
  const line = lineStart(text, startOf(anchor));
  const column = startOf(anchor) - line - (line === 0 && text.startsWith('\ufeff') ? 1 : 0);
  const indent = ' '.repeat(anchor === node ? column : column + 2);
  const at = lineEnd(text, endOf(text, anchor));
  const lines = block(addition).replace(/^|\n/g, () => newline(text) + indent);
  return text.slice(0, at) + lines + text.slice(at);
}

export function remove(text: string, { item, parent }: Found): string {
  if (!item || !parent) return text;
  const items: unknown[] = parent.items;
  if (parent.flow) {
    const [previous, next] = [items[items.indexOf(item) - 1], items[items.indexOf(item) + 1]];
    const from = previous ? endOf(text, previous) : startOf(item);
    return text.slice(0, from) + text.slice(!previous && next ? startOf(next) : endOf(text, item));
  }
  const from = Math.max(0, lineStart(text, startOf(item)) - newline(text).length);
  return text.slice(0, from) + text.slice(lineEnd(text, endOf(text, item)));
}
