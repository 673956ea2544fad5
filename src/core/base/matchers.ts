import { RE2JS } from 're2js';
import { messageOf, UserError } from './errors.ts';

export interface Matcher {
  label: string;
  operator: '=' | '!=' | '=~' | '!~';
  value: string;
}

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const MATCHER = String.raw`\s*(${QUOTED}|[^\s{}!=~,\\"']+)\s*(=~|!~|!=|=)\s*(${QUOTED}|[^,"]*)\s*(?:,|$)`;

/** As in Alertmanager, only these three are escapes, so that `\d` needs no second backslash. */
function unquoted(text: string): string {
  return text.startsWith('"')
    ? text.slice(1, -1).replace(/\\(["\\n])/g, (_, char: string) => (char === 'n' ? '\n' : char))
    : text.trim();
}

/** RE2, as Alertmanager uses: the same syntax, and no label can make it slow. */
function compiled(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw new UserError(`correct the regular expression (${messageOf(error)})`);
  }
}

/** What a document or a chat puts in place of a straight quote, and what looks like one. */
const OTHER_QUOTES = /[\p{Pi}\p{Pf}„‚″′＂＇「」『』`´']/u;

/** Slips that leave a matcher well formed, though no alert would ever have what it asks for. */
function slipIn(label: string, operator: string, value: string): string | undefined {
  const [text, isQuoted] = [unquoted(value), value.startsWith('"')];
  const edges = [label.at(0), label.at(-1), value.at(0), value.trim().at(-1)].join('');
  const isInQuotes = [text.at(0), text.at(-1)].every((edge = '') => OTHER_QUOTES.test(edge));
  if (OTHER_QUOTES.test(edges) || isInQuotes)
    return 'use straight double quotes ("), and no other kind';
  if (/\p{Cf}|(?! )\p{Zs}/u.test(label + text))
    return 'type it again, since it holds an invisible character';
  if (!isQuoted && /[\s;&|]\w+\s*(=|!~)/.test(text))
    return 'separate matchers with commas, or put quotes around the value';
  if (!isQuoted && /^[{]|[;}]$/.test(text) && !operator.endsWith('~'))
    return 'remove the stray brace or semicolon, or put quotes around the value';
  // Other labels can hold commas, and a pattern's brackets are a class of characters.
  const isList =
    /^[\w-]+( +\| *[\w-]+| *\| +[\w-]+)+$/.test(text) ||
    (label === 'severity' && /^\w+(, *\w+)+$/.test(text)) ||
    (!isQuoted && /^\w+( or \w+)+$/i.test(text)) ||
    (!isQuoted && !operator.endsWith('~') && /^\[.*\]$/.test(text));
  if (isList) return `for either of two values write ${label}=~"a|b", with no spaces`;
  if (operator.endsWith('~'))
    return /^\/.*\|.*\/i?$/.test(text) && !text.includes('|/')
      ? 'write the pattern with no slashes around it'
      : undefined;
  return /^\(?[\w-]+(\|[\w-]+)+\)?$|\.[*+]|\*$/.test(text)
    ? `write ${operator === '=' ? '=~' : '!~'} and a regular expression, since ${operator} compares the value letter for letter`
    : undefined;
}

/** Reads Alertmanager's syntax: `severity=~"critical|warning"`, or several as `{a="b", c!=d}`. */
export function parseMatchers(text: string): Matcher[] {
  const body = (/^\s*\{(.*)\}\s*$/s.exec(text)?.[1] ?? text).trim();
  const next = new RegExp(MATCHER, 'sy');
  const matchers: Matcher[] = [];
  do {
    const [, label, operator = '', value = ''] = next.exec(body) ?? [];
    if (label === undefined || /^[=~]/.test(value))
      throw new UserError('write a matcher such as severity=~"critical|warning"');
    const slip = slipIn(label, operator, value);
    if (slip !== undefined) throw new UserError(slip);
    if (operator.endsWith('~')) compiled(unquoted(value));
    matchers.push({
      label: unquoted(label),
      operator: operator as Matcher['operator'],
      value: unquoted(value),
    });
  } while (next.lastIndex < body.length);
  return matchers;
}

/** Every matcher must hold. A missing label is an empty one, and a pattern must match all of it. */
export function matcherOf(matchers: Matcher[]): (labels: Record<string, string>) => boolean {
  const tests = matchers.map(({ label, operator, value }) => {
    const pattern = operator.endsWith('~') ? compiled(value) : undefined;
    return (labels: Record<string, string>): boolean => {
      const actual = Object.hasOwn(labels, label) ? (labels[label] ?? '') : '';
      return (pattern ? pattern.matches(actual) : actual === value) !== operator.startsWith('!');
    };
  });
  return (labels) => tests.every((test) => test(labels));
}

export function describeMatcher({ label, operator, value }: Matcher): string {
  return `${label}${operator}${JSON.stringify(value)}`;
}

/** The only values that pass a matcher, where they can be listed. */
function valuesPassing({ operator, value }: Matcher): string[] | undefined {
  if (operator === '=') return [value];
  if (operator === '!~') return value === '.*' ? [] : value === '.+' ? [''] : undefined;
  return operator === '=~' && /^[\w|-]*$/.test(value) ? value.split('|') : undefined;
}

/** Why no alert can pass all of these, if that can be shown. */
export function contradictionIn(matchers: Matcher[]): string | undefined {
  for (const matcher of matchers) {
    const { label } = matcher;
    const rivals = matchers.filter((other) => other.label === label);
    const holds = matcherOf(rivals);
    if (valuesPassing(matcher)?.every((value) => !holds({ [label]: value })))
      return `change ${rivals.map(describeMatcher).join(' and ')}, which no alert can pass. All matchers must hold, so for either of two values write ${label}=~"a|b"`;
  }
  return undefined;
}
