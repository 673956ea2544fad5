import { FAILURE_PHRASE, isError } from './error-words.ts';
import {
  DESCRIBING_NAME,
  fitsItsName,
  namesASecret,
  PASSWORD,
  SECRET_NAME,
  UPSTREAM,
  UPSTREAM_NAME,
  type SecretNames,
} from './secret-names.ts';

// An unquoted value has no end of its own, so it runs until something else surely begins. The work
// is linear: what is masked is read once, and every other look is bounded by `NEAR`.

export const REDACTED = '[redacted]';
const NEAR = 320;

/** Quotes are escaped in JSON that sits inside JSON. */
export const QUOTE = String.raw`\\{0,7}["']`;
/** Wide enough for values that are lined up in a column. */
export const GAP = String.raw`[ \t]{0,64}`;
export const ASSIGN = String.raw`(?:${QUOTE})?(?:${GAP}(?::=|=>|=(?!= |~"))|${GAP}:)${GAP}`;
/** What a language prints before a string: Rust's `Some("`, Python's `b'`. */
export const WRAPPER = String.raw`(?:(?:Some|Ok|String|Secret[a-z]{0,6})\(){0,3}[bu]?`;

/** "Unexpected token: '<'" is a parser's. */
const SYMBOL = String.raw`(?<=token: )['"]?[^\w\s]{1,3}(?:\s|$)`;
/** After `name:`, the tag of an image or the port of a host whose name ends like a secret's. */
const TAG = `(?:${[
  String.raw`(?<=(?<![\w./-])[\w-]{1,63}\.[\w.:-]{1,64}/[\w./-]{1,128}-\w{1,32}:)\w[\w.-]{0,127}`,
  String.raw`(?<=[/-]\w{1,32}:)(?:v?\d{1,4}\.\d{1,4}\.\d[\w.-]{0,64}|v\d{1,3}|latest)`,
  String.raw`(?<=\w/[\w.-]{0,64}(?:token|secret|cookies?|credentials?):)\w[\w.-]{0,14}`,
  String.raw`(?<=://[\w.-]{1,64}:|-(?:token|secret):)\d{1,5}`,
].join('|')})(?![^\\s"'\\\\,@/):])`;

/** Values that are no secret, whatever their name. */
export const HARMLESS = [
  SYMBOL,
  TAG,
  `(?<=${UPSTREAM_NAME}${ASSIGN})(?:${QUOTE})?${UPSTREAM}`,
  // The working directory, and the results of a test run.
  String.raw`(?<=\bPWD=)/|(?<=--- PASS: )|(?<=\bpass${ASSIGN})\d{1,3}(?![^\s,}])`,
  // A recording rule, `job:token:rate5m`, and an ARN.
  String.raw`(?<=\w:\w{1,64}:)(?:rate|irate|sum|count|ratio|increase|avg|max|min|p\d)|(?<=\d:secret:)`,
].join('|');

const FIELD = String.raw`[a-z_][\w./-]{0,40}`;
/** Nothing, the next field, or what has an end of its own and is masked by other patterns. */
const NO_VALUE = String.raw`\s|$|(?<=\w= )${FIELD}=[^=\s]|[,;)}\]](?:\s|$)|${WRAPPER}${QUOTE}|[{\[](?:[\s"\]}]|\\")|\{${FIELD}: |(?<=:):`;
const LEAD = new RegExp(
  `(?:(${DESCRIBING_NAME})|${SECRET_NAME}|authorization)${ASSIGN}(?!(?<==)[>]|(?<=:)=|${NO_VALUE}|${HARMLESS})`,
  'gi',
);
const IS_PASSWORD = new RegExp(`(?:${PASSWORD}|pass)${ASSIGN}$`, 'i');

/** Where a value may end. A quote or a bracket, in the first group, must close what was open. */
const END = new RegExp(
  [
    String.raw`[\r\n]`,
    String.raw`[&;,]${FIELD}=|[,;]? {1,8}${FIELD}=|, ?(?:${QUOTE})?${FIELD}(?:${QUOTE} ?:|: )`,
    String.raw`(\\{0,7}["']|[)}\]])(?=[)}\]"']{0,8}(?:[,;:.]?(?:\s|$)|[,;]\S{1,48}[:=]|,[{\["]))`,
    String.raw` --[a-z]| HTTP/\d`,
    // These two are ends only where the value is itself written so: `map[a:1 b:2]`, `?a=1 500`.
    String.raw`( ${FIELD}:\S)|( [1-5]\d\d\b)`,
    `((?:[:,;]| -)? ${FAILURE_PHRASE})`,
  ].join('|'),
  'gi',
);
const OPENERS: Record<string, string> = { ')': '(', ']': '[', '}': '{', '"': '"', "'": "'" };

/** YAML's `|`, with the indented lines under it. */
const BLOCK = /[|>][+-]?(?:\r?\n[ \t][^\r\n]*)+/y;
/** A token that a machine made has no spaces, so the words after it are evidence. */
const GENERATED = /^(?:\[redacted\]|(?=\S*[\dA-Z])(?=\S*[a-z\d])[\w+/=.~%-]{16,})(?=[,;:]?\s)/;
const SETTING = /^(?:true|false|null|nil|<nil>|none|yes|no)[.,;]?$/i;
/** An `Authorization` header whose scheme was known. */
const SCHEME = /^(?:\[?[\w-]{2,32} {1,8})?\[redacted\]/;

/** With `sparing`, it also ends before a phrase that says what went wrong. */
function endOfValue(text: string, start: number, before: string, sparing: boolean): number {
  const tight = before.endsWith(':');
  const inQuery = /[?&][\w.-]+=$/.test(before.slice(-64));
  END.lastIndex = start + 1;
  for (let found = END.exec(text); found; found = END.exec(text)) {
    const [, closer, field, status, failure] = found;
    const isMask = text.endsWith(REDACTED, found.index + 1);
    const closes = closer && !isMask && before.includes(OPENERS[closer.at(-1) ?? ''] ?? '');
    const goesOn =
      (closer && !closes) || (field && !tight) || (status && !inQuery) || (failure && !sparing);
    if (!goesOn) return found.index;
    END.lastIndex = found.index + 1;
  }
  return text.length;
}

/** How much of what starts at `start` is a secret. */
function secretLength(text: string, lead: RegExpExecArray, names: SecretNames): number {
  const start = lead.index + lead[0].length;
  const earlier = text.slice(Math.max(0, start - NEAR), start);
  const before = earlier.slice(earlier.lastIndexOf('\n') + 1);
  const near = text.slice(start, start + NEAR);
  const value = near.slice(0, endOfValue(near, 0, before, false)).trimEnd();
  const chosen = IS_PASSWORD.test(before.slice(-160));
  const [word = ''] = value.split(/[,;:.]?(?:\s|$)/, 1);

  if (lead[1] !== undefined) {
    if (word === REDACTED || fitsItsName(lead[1], word) || isError(before, value, chosen)) return 0;
  } else if (SETTING.test(value) || (/: +$/.test(before) && isError(before, value, chosen)))
    return 0;
  // What follows the name of a Secret is about it.
  if (namesASecret(lead[0], word, names)) return 0;
  if (/^authorization/i.test(lead[0]) && SCHEME.test(near)) return 0;

  BLOCK.lastIndex = start;
  if (BLOCK.test(text)) return BLOCK.lastIndex - start;
  const generated = chosen ? null : GENERATED.exec(value);
  return (
    generated?.[0].length ??
    text.slice(start, endOfValue(text, start, before, true)).trimEnd().length
  );
}

/** Masks the whole of each unquoted value that follows a secret's name. */
export function maskValues(text: string, names: SecretNames): string {
  let [result, kept] = ['', 0];
  LEAD.lastIndex = 0;
  for (let lead = LEAD.exec(text); lead; lead = LEAD.exec(text)) {
    const length = secretLength(text, lead, names);
    if (length === 0) continue;
    result += text.slice(kept, LEAD.lastIndex) + REDACTED;
    kept = LEAD.lastIndex += length;
  }
  return result + text.slice(kept);
}
