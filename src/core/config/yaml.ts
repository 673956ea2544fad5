import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
  type ErrorCode,
  type Node,
  type Pair,
} from 'yaml';
import { isObject } from '../base/json.ts';
import { valueUnder, type Keys } from '../base/select.ts';
import type { Problem } from './config.ts';
import { MAX_FILE_BYTES } from './files.ts';
import { quote } from './mistake.ts';

/** Limit: A config file that is nested more deeply is a mistake. */
const MAX_DEPTH = 64;

/** One YAML document as plain data, which remembers where each value was written. */
export interface YamlDocument {
  file: string;
  value: unknown;
  /** The line of the value at `path`, or of its nearest ancestor that exists. */
  lineOf(path: Keys): number;
  /** Corrects a key of the mapping at `path`. It keeps its line. */
  rename(path: Keys, from: string, to: string): void;
}

interface ParsedFile {
  /** Empty documents are left out. */
  sources: YamlDocument[];
  problems: Problem[];
  /** Whether every document could be read. */
  whole: boolean;
}

const SYNTAX_FIX = 'Check the indentation, quotes and brackets on this line and those above it.';
const QUOTE_FIX = 'If this is text, put it in quotes.';
const SYNTAX: Partial<Record<ErrorCode, { message?: string; fix: string }>> = {
  TAB_AS_INDENT: { fix: 'Indent with spaces.' },
  BAD_SCALAR_START: { fix: QUOTE_FIX },
  TAG_RESOLVE_FAILED: { fix: QUOTE_FIX },
  NON_STRING_KEY: { message: 'a key must be plain text', fix: QUOTE_FIX },
  BAD_DQ_ESCAPE: { fix: 'Use single quotes around text that has a backslash.' },
  BLOCK_AS_IMPLICIT_KEY: {
    fix: 'Line up the keys here and on the next line, and quote any text that contains ": ".',
  },
  RESOURCE_EXHAUSTION: { message: 'it is nested too deeply', fix: 'Flatten it.' },
};

export function parseFile(file: string, saved: string): ParsedFile {
  // Every line break that YAML allows; the parser itself would take a lone CR for text.
  const text = saved.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const refusal = whyUnreadable(saved, text);
  if (refusal) return { sources: [], problems: [{ file, ...refusal }], whole: false };

  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, {
    lineCounter,
    schema: 'core',
    resolveKnownTags: false,
    merge: true,
    stringKeys: true,
    prettyErrors: false,
    // The library's own check is quadratic, and doesn't name the key.
    uniqueKeys: false,
  });
  const problems: Problem[] = [];
  const lineAt = (offset: number): number =>
    lineCounter.linePos(Math.min(offset, text.length - 1)).line || 1;
  const report: Report = (offset, message, fix) =>
    problems.push({ file, line: lineAt(offset), message, fix });
  const budget = { characters: MAX_FILE_BYTES };
  const sound = documents.filter(
    (document) => isWellFormed(document, report) && expand(document, budget, report),
  );
  const sources = sound
    .map((document) => toSource(file, document, lineAt))
    .filter(({ value }) => value !== null);
  return { sources, problems, whole: sound.length === documents.length };
}

type Report = (offset: number, message: string, fix: string) => void;

/** Causes that nobody can see in an editor, and that the parser would blame on something else. */
const UNSEEN = [
  { pattern: /[\0\uFFFD]/, message: 'the file is not UTF-8 text', fix: 'Save it as UTF-8.' },
  {
    pattern: /^ *(?:- ?)?(?:\w[\w./-]*:)?\u00A0/m,
    message: 'a no-break space stands where YAML needs an ordinary one',
    fix: 'Retype the spaces on this line.',
  },
];

function whyUnreadable(saved: string, text: string): Omit<Problem, 'file'> | undefined {
  const fix = 'Split it into smaller files.';
  if (Buffer.byteLength(saved) > MAX_FILE_BYTES)
    return { line: 1, message: 'the file is larger than 1 MiB', fix };
  for (const { pattern, ...problem } of UNSEEN) {
    const offset = text.search(pattern);
    if (offset >= 0) return { line: text.slice(0, offset).split('\n').length, ...problem };
  }
  return undefined;
}

/** Reports the first error only, since the parser's later ones usually follow from it. */
function isWellFormed(document: Document, report: Report): boolean {
  const error =
    document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (!error) return true;
  // As in a cron expression that begins with a star.
  const usual = /\balias\b/i.test(error.message) ? QUOTE_FIX : SYNTAX_FIX;
  const { message = error.message.slice(0, 200), fix = usual } = SYNTAX[error.code] ?? {};
  report(error.pos[0], `invalid YAML: ${message}`, fix);
  return false;
}

/** Puts each anchor's node in place of its aliases, within a budget, and checks the keys. */
function expand(document: Document, budget: { characters: number }, report: Report): boolean {
  const anchors = new Map<string, Node>();
  const seen = new Set<Node>();
  let lastAlias = 0;
  let sound = true;
  const refuse = (offset: number, message: string, fix: string): symbol => {
    report(offset, message, fix);
    sound = false;
    return visit.BREAK;
  };

  visit(document, {
    Node(_key, node, ancestors) {
      // Ancestors include the pair between a mapping and each of its values.
      if (ancestors.length > 2 * MAX_DEPTH)
        return refuse(startOf(node), 'the YAML is nested too deeply', 'Flatten it.');
      if (isAlias(node)) {
        lastAlias = startOf(node);
        const target = anchors.get(node.source);
        const alias = `alias ${quote(`*${node.source}`)}`;
        if (!target) {
          const fix = `Define the anchor earlier in the same document. ${QUOTE_FIX}`;
          return refuse(lastAlias, `${alias} has no anchor`, fix);
        }
        if (!ancestors.includes(target)) return target;
        return refuse(lastAlias, `${alias} is inside its own anchor`, 'Write the value out.');
      }
      if (seen.has(node)) {
        budget.characters -= 4 + (isScalar(node) ? (node.source?.length ?? 0) : 0);
        if (budget.characters >= 0) return undefined;
        return refuse(lastAlias, 'aliases expand to more than 1 MiB', 'Use fewer aliases.');
      }
      seen.add(node);
      if (node.anchor) anchors.set(node.anchor, node);
      if (isMap(node)) reportDuplicates(node.items, report);
      return undefined;
    },
  });
  visit(document, {
    Node: () => (sound ? undefined : visit.BREAK),
    Pair(_key, pair) {
      reportRespelling(pair, report);
      if (!isMerge(pair) || mergedBy(pair).every(isMap)) return undefined;
      return refuse(startOf(pair.key), '"<<" can merge only mappings', 'Write "<<: *anchor".');
    },
  });
  return sound;
}

/** A `value` is written to a cluster, where 1.10 is not 1.1 and 0755 is not 755. */
function reportRespelling(pair: Pair, report: Report): void {
  const { value: node } = pair;
  if (keyOf(pair) !== 'value' || !isScalar(node) || typeof node.value !== 'number') return;
  if (node.source === String(node.value)) return;
  const message = `${quote(node.source ?? '')} would be read as the number ${node.value}`;
  report(startOf(node), message, 'Put it in quotes, or write that number.');
}

function reportDuplicates(pairs: Pair[], report: Report): void {
  const keys = new Set<string>();
  for (const pair of pairs.filter((each) => !isMerge(each))) {
    const key = keyOf(pair);
    if (keys.has(key)) {
      report(startOf(pair.key), `duplicate key ${quote(key)}`, 'Keep only one of them.');
    }
    keys.add(key);
  }
}

function toSource(
  file: string,
  document: Document,
  lineAt: (offset: number) => number,
): YamlDocument {
  const value: unknown = document.toJS();
  /** How each corrected key was spelt, by its path. */
  const spellings = new Map<string, string>();

  function lineOf(path: Keys): number {
    let node: unknown = document.contents;
    let offset = startOf(node);
    for (const [index, key] of path.entries()) {
      const spelt = spellings.get(JSON.stringify(path.slice(0, index + 1))) ?? String(key);
      const pair = findPair(node, spelt);
      const item = isSeq(node) ? node.items[Number(key)] : undefined;
      if (!pair && !item) break;
      node = pair ? pair.value : item;
      offset = startOf(pair ? pair.key : item);
    }
    return lineAt(offset);
  }

  return {
    file,
    value,
    lineOf,
    rename(path, from, to) {
      const mapping = valueUnder(value, path);
      if (!isObject(mapping)) return;
      mapping[to] = mapping[from];
      Reflect.deleteProperty(mapping, from);
      spellings.set(JSON.stringify([...path, to]), from);
    },
  };
}

function findPair(node: unknown, key: string): Pair | undefined {
  if (!isMap(node)) return undefined;
  return (
    node.items.findLast((pair) => keyOf(pair) === key) ??
    node.items
      .filter(isMerge)
      .flatMap(mergedBy)
      .map((merged) => findPair(merged, key))
      .find((pair) => pair !== undefined)
  );
}

function keyOf({ key }: Pair): string {
  return isScalar(key) && typeof key.value === 'string' ? key.value : '';
}

function isMerge({ key }: Pair): boolean {
  return isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
}

function mergedBy({ value }: Pair): unknown[] {
  return isSeq(value) ? value.items : [value];
}

function startOf(node: unknown): number {
  return isNode(node) ? (node.range?.[0] ?? 0) : 0;
}
