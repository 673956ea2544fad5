import { unique } from '../base/lists.ts';
import type { Path, Segment } from '../base/path.ts';
import { maskOwn } from './own-patterns.ts';
import { redact } from './redact.ts';
import { holdsSecret, isSecretName } from './secret-names.ts';
import { REDACTED } from './secret-values.ts';

// Secrets in what people write into objects. This masks more than a log's redaction does: a setting
// has no error message to spare, and what is masked can still be restored by its hash.

/** A text, and where it is in an object. */
export interface Setting {
  text: string;
  path: Path;
  /** The items before it, where it is in a list such as a command's arguments. */
  follows?: string[];
}

/** Under these, the names and the values are the author's own, and not Kubernetes'. */
const FREE = ['annotations', 'args', 'command', 'options', 'volumeAttributes'];
const DATA = ['data', 'binaryData', 'stringData'];

export function labelOf(segment: Segment): string {
  return typeof segment === 'string' ? segment : (segment.name ?? Object.values(segment).join('/'));
}

function isNamedItem(segment: Segment | undefined): boolean {
  return typeof segment === 'object' && 'name' in segment;
}

/** The author's names on the way to a value. Nothing, where Kubernetes says what the value means. */
export function ownNames(path: Path): string[] | undefined {
  const labels = path.map(labelOf);
  if (DATA.includes(labels[0] ?? '')) return labels.slice(1);
  const start = path.findIndex((segment) => typeof segment === 'string' && FREE.includes(segment));
  if (start >= 0) return labels.slice(start + 1);
  const value = path.findIndex((key, at) => key === 'value' && isNamedItem(path[at - 1]));
  return value < 0 ? undefined : labels.slice(value - 1);
}

const SWITCH = /^(?:true|false|on|off|yes|no)$/i;
const OTHER_NAMES = /(?:^|_)(?:salt|pepper|creds?|hmac|jwt|netrc|pgpass|id_rsa)$/i;

/** `db.password`, `db-password` and `dbPassword` are all judged as `db_password`. */
export function spelled(name: string): string {
  return name.replace(/[./-]|(?<=[a-z])(?=[A-Z])/g, '_');
}

function namesSecrets(name: string, value: string): boolean {
  const word = spelled(name);
  // `tokens` holds some, and `max_tokens` counts them.
  const singular = /^\W*\d+\W*$/.test(value) ? word : word.replace(/s$/i, '');
  return [name, word, singular].some((each) => isSecretName(each) || OTHER_NAMES.test(each));
}

export function isSecretByPlace({ text, path }: Setting): boolean {
  if (text === '') return false;
  if (path[0] === 'binaryData' && path.length > 1) return true;
  const names = ownNames(path);
  if (!names) return holdsSecret(path.findLast((key) => typeof key === 'string') ?? '', text, []);
  return (
    !SWITCH.test(text) &&
    names.some((name) => namesSecrets(name, text) || holdsSecret(spelled(name), text, []))
  );
}

/** Not a part of an address. */
const WORD = /(?<![\w./@-])[\w.-]{2,128}/g;

/** A name can be the value of a field, with the secret in another: `name="password" value="x"`. */
const AS_VALUE = /\b(?:name|key)\W{1,4}[\w.-]{1,128}$/i;

function endOfSecretName(line: string): number | undefined {
  for (const { 0: word, index } of line.matchAll(WORD)) {
    const end = index + word.length;
    if (namesSecrets(word, line.slice(end, end + 64))) return end;
  }
  return undefined;
}

/**
 * Whatever the syntax, a secret follows its name: on the rest of the line, on the lines indented
 * under it, in the section that it heads, or on the next line if its own gives no value.
 */
function maskAfterNames(text: string): string {
  let [indent, isNext, inSection] = [Infinity, false, false];
  const lines = text.split('\n').map((line) => {
    const own = line.search(/\S/);
    if (own < 0) return line;
    const isHeading = /^\[[\w. "-]+\]\s*$/.test(line);
    const isBeneath = own > indent || (!isHeading && (isNext || inSection));
    if (own <= indent) indent = Infinity;
    const end = endOfSecretName(line);
    if (isHeading) inSection = end !== undefined;
    const rest = line.slice(end ?? line.length);
    const head = line.slice(0, end ?? 0);
    const isApart = AS_VALUE.test(head.slice(-160)) && !/value/i.test(rest);
    isNext =
      (end !== undefined && (isApart || !/\w/.test(rest))) ||
      ((isBeneath || end !== undefined) && line.trimEnd().endsWith('\\'));
    if (end !== undefined) indent = Math.min(indent, own);
    if (isBeneath || (isApart && /value/i.test(head))) return line.slice(0, own) + REDACTED;
    if (end === undefined || /^[\s"':=[\]{|>\\-]*$/.test(rest)) return line;
    return `${head}${/^["']?\s*[:=>]?\s*/.exec(rest)?.[0] ?? ''}${REDACTED}`;
  });
  return lines.join('\n');
}

const LONG_WORD = /[\w+/=-]{16,}/g;
const HEXADECIMAL = /(?=[a-f]{0,64}\d)[\da-f]{16}|[\da-f]{8}(?:-[\da-f]{4}){3}/i;

/** Names are made of words, and a generated text changes case or turns to digits every few characters. */
function isChoppy(text: string, meanLength: number): boolean {
  const pieces = text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  return text.length >= 16 && pieces.join('').length < pieces.length * meanLength;
}

function looksGenerated(word: string): boolean {
  if (HEXADECIMAL.test(word)) return true;
  if (/[a-z][A-Z]/.test(word) && isChoppy(word, 2.6)) return true;
  return word.split(/[\W_]/).some((run) => isChoppy(run, /\d\D+\d/.test(run) ? 4.5 : 2.9));
}

/** A key under a name that says nothing is still known by its looks. */
function maskGenerated(text: string): string {
  return text.replace(LONG_WORD, (word) => (looksGenerated(word) ? REDACTED : word));
}

/** Redaction can take away what tied a line to a secret's name, so the raw text is judged too. */
function maskFree(raw: string, redacted: string): string {
  const open = new Set(maskAfterNames(raw).split('\n'));
  const lines = maskAfterNames(redacted).split('\n');
  const kept = lines.map((line) => (open.has(line) || line.includes(REDACTED) ? line : REDACTED));
  return maskGenerated(kept.join('\n'));
}

/** The program is not always in sight, so the short flags that often give a password count for any. */
function isSecretArgument({ text, follows }: Setting): boolean {
  if (!follows) return false;
  const flag = follows.at(-1) ?? '';
  if (/^-p(?![a-z-]+(?:=|$)|[\d:]*$)/.test(text)) return true;
  if (/^-[paw]$/.test(flag)) return !/^(?:[-/]|[\d.:]+$)/.test(text);
  if (flag === '-u' || flag === '--user') return /\D:/.test(text);
  return /^[\w.-]+$/.test(flag) && !text.startsWith('--') && namesSecrets(flag, text);
}

/** Each text, with `[redacted]` for whatever in it could be a secret. `patterns` are the user's own. */
export async function maskSettings(settings: Setting[], patterns: string[]): Promise<string[]> {
  const isSecret = (each: Setting): boolean => isSecretByPlace(each) || isSecretArgument(each);
  // A password stays one when its key is renamed.
  const secrets = new Set(settings.filter(isSecret).map(({ text }) => text));
  const texts = settings.map((setting) =>
    secrets.has(setting.text) && (setting.text.length > 5 || isSecret(setting))
      ? REDACTED
      : setting.text,
  );
  // One long text can be asked about for each of its lines.
  const distinct = unique(texts);
  const redacted = maskOwn(await redact(distinct), patterns);
  const masked = new Map(
    distinct.map((text, index) => {
      const plain = redacted[index] ?? REDACTED;
      return [text, { plain, free: maskFree(text, plain) }];
    }),
  );
  return settings.map(
    ({ path }, index) =>
      masked.get(texts[index] ?? '')?.[ownNames(path) ? 'free' : 'plain'] ?? REDACTED,
  );
}
