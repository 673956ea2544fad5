import { isMap, isSeq, Lexer, parse, parseAllDocuments, stringify, type YAMLMap } from 'yaml';
import { digest, same } from '../base/json.ts';
import type { Config } from './config.ts';
import { byPath, roleOf } from './files.ts';
import { RELEASED_STARTERS } from './released-starters.ts';

/** Classes come first, since an action names them. */
const LISTS = ['failureClasses', 'actions'] as const;
type List = (typeof LISTS)[number];

/** For what has no neighbour to stand beside. */
const NEW_FILE = 'catalogs/starter.yaml';

type Files = ReadonlyMap<string, string>;

interface Value {
  name: string;
  tiers?: string[];
  failureClasses?: string[];
}

/** An action or a failure class, where a file has it. */
interface Item {
  value: Value;
  file: string;
  /** The whole of that file. */
  text: string;
  /** Its whole lines. Left out in a list that is written in brackets. */
  lines?: { start: number; end: number; indent: string };
}

export interface Difference {
  list: List;
  name: string;
  /** The last three leave the catalog as it is. */
  outcome: 'added' | 'updated' | 'edited-here' | 'removed-here' | 'does-not-fit';
}

function linesOf(text: string, { range }: YAMLMap): Item['lines'] {
  const [from = 0, to = 0] = range ?? [];
  // An anchor or a comment may stand between the dash and the first key.
  const lead = text.slice(Math.max(0, from - 1000), from);
  const [dash, indent] = /(?<=\n)( *)-\s+(?:[&#].*\n\s*)*$/.exec(lead) ?? [];
  if (dash === undefined || indent === undefined) return undefined;
  const newline = text.indexOf('\n', text.slice(0, to).trimEnd().length);
  return { start: from - dash.length, end: newline < 0 ? text.length : newline + 1, indent };
}

/** In the order in which the loader takes them. */
function itemsIn(files: Files, list: List): Item[] {
  const catalogs = [...files]
    .filter(([path, text]) => roleOf(path) === 'catalog' && text.includes(list))
    .sort(([a], [b]) => byPath(a, b));
  return catalogs.flatMap(([file, saved]) => {
    // As for the loader, a lone CR ends a line. The parser would take it for text.
    const text = saved.replace(/\r(?!\n)/g, '\n');
    return parseAllDocuments(text, { merge: true }).flatMap((document) => {
      const items = document.get(list);
      if (!isSeq(items)) return [];
      return items.items.filter(isMap).map((node) => {
        const lines = items.flow ? undefined : linesOf(text, node);
        return { value: node.toJS(document) as Value, file, text, lines };
      });
    });
  });
}

/** An action keeps the tiers and classes that the repository has, and needs one of each. */
function fitted(value: Value, config: Config, classes: string[]): Value | undefined {
  if (!value.tiers || !value.failureClasses) return value;
  const policies = [...config.policies.values()];
  const tiers = value.tiers.filter((tier) =>
    policies.every((each) => Object.hasOwn(each.tiers, tier)),
  );
  const failureClasses = value.failureClasses.filter((name) => classes.includes(name));
  return tiers.length > 0 && failureClasses.length > 0
    ? { ...value, tiers, failureClasses }
    : undefined;
}

/** The starter's own lines, with their comments, unless the item had to be fitted. */
function textOf(value: Value, { text, lines }: Item): string {
  const own = text.slice(lines?.start, lines?.end);
  const bare = own.replace(new RegExp(`^${lines?.indent ?? ''}`, 'gm'), '');
  return same(parse(bare), [value]) ? bare : stringify([value]);
}

/** The comments (`#`) or the anchors (`&`) in an item's lines. */
function marksIn({ text, lines }: Item, sign: '#' | '&'): string[] {
  const own = lines ? text.slice(lines.start, lines.end) : '';
  return [...new Lexer().lex(own)].filter((token) => token.startsWith(sign));
}

/** Another item may rely on an anchor, and would lose it or find another of that name. */
function canBeReplaced(item: Item): boolean {
  return item.lines !== undefined && marksIn(item, '&').length === 0;
}

/** The comments that would be lost with an item, as lines to go above the one that replaces it. */
function commentsToKeep(item: Item, replacement: string): string {
  return marksIn(item, '#')
    .map((comment) => comment.trimEnd())
    .filter((comment) => !replacement.includes(comment.replace(/\.$/, '')))
    .map((comment) => `${comment}\n`)
    .join('');
}

/** Puts an item in place of another, or before or after it. Every other byte stays. */
function splice(
  text: string,
  item: string,
  beside: NonNullable<Item['lines']>,
  where: 'over' | 'before' | 'after',
): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = item.replace(/^(?=.)/gm, beside.indent).replaceAll('\n', eol);
  const [head, own, tail] = [
    text.slice(0, beside.start),
    text.slice(beside.start, beside.end),
    text.slice(beside.end),
  ];
  if (where === 'over') return head + lines + tail;
  if (where === 'after') return head + own + (own.endsWith('\n') ? '' : eol) + eol + lines + tail;
  // The comments just above the other item are about it.
  const above = head.split(/(?<=\n)/);
  const at = above.findLastIndex((line) => !line.trimStart().startsWith('#')) + 1;
  return above.toSpliced(at, 0, lines, eol).join('') + own + tail;
}

/** What to do about one of the starter's items. Nothing, if there is no news of it. */
function compare(
  list: List,
  offered: Value,
  own: Value | undefined,
): Difference['outcome'] | undefined {
  const released = Object.hasOwn(RELEASED_STARTERS[list], offered.name)
    ? RELEASED_STARTERS[list][offered.name]
    : undefined;
  if (same(own, offered) || (released?.length === 1 && released[0] === digest(offered)))
    return undefined;
  if (!own) return released ? 'removed-here' : 'added';
  return released?.includes(digest(own)) ? 'updated' : 'edited-here';
}

/**
 * Brings the starter's news into a repository's catalog: what is new is added beside its neighbour,
 * since order decides between actions, and what the team has not edited is brought up to date.
 */
export function upgradeCatalog(
  before: Files,
  config: Config,
  starter: Files,
): { files: Map<string, string>; differences: Difference[] } {
  const files = new Map(before);
  const differences: Difference[] = [];
  for (const list of LISTS) {
    const classes = itemsIn(files, 'failureClasses').map(({ value }) => value.name);
    const offers = itemsIn(starter, list);
    let present = itemsIn(files, list);
    for (const [index, offer] of offers.entries()) {
      const { name } = offer.value;
      const ownOf = (other: Item): Item[] =>
        present.filter(({ value }) => value.name === other.value.name);
      const [own] = ownOf(offer);
      const value = fitted(offer.value, config, classes);
      const outcome =
        same(own?.value, value) && own ? undefined : compare(list, offer.value, own?.value);
      if (outcome === undefined) continue;
      const writes = outcome === 'added' || outcome === 'updated';
      if (!writes || !value || (own && !canBeReplaced(own))) {
        differences.push({ list, name, outcome: writes ? 'does-not-fit' : outcome });
        continue;
      }

      differences.push({ list, name, outcome });
      const offered = textOf(value, offer);
      const text = (own ? commentsToKeep(own, offered) : '') + offered;
      const earlier = offers
        .slice(0, index)
        .flatMap(ownOf)
        .findLast(({ lines }) => lines);
      const later = offers
        .slice(index + 1)
        .flatMap(ownOf)
        .find(({ lines }) => lines);
      const { file = NEW_FILE, lines, text: old = files.get(file) } = own ?? earlier ?? later ?? {};
      const where = own ? 'over' : earlier ? 'after' : 'before';
      const document = `${old === undefined ? '' : `${old}\n---\n`}${list}:\n${text.replace(/^(?=.)/gm, '  ')}`;
      files.set(file, lines ? splice(old ?? '', text, lines, where) : document);
      present = itemsIn(files, list);
    }
  }
  return { files, differences };
}
