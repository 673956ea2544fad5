import { isErrorWord } from './error-words.ts';
import { maskPersonalData } from './personal-data.ts';
import {
  DESCRIBING_NAME,
  fitsItsName,
  namesASecret,
  SECRET_NAME,
  type SecretNames,
} from './secret-names.ts';
import { ASSIGN, GAP, HARMLESS, maskValues, QUOTE, REDACTED, WRAPPER } from './secret-values.ts';

// Every pattern must stay linear on hostile text. So a repeat is either bounded, or cannot run over
// the start of another match, or is sure to match once it has begun.

/** One word, where a space surely ends the value: in a URL, or among a command's arguments. */
const WORD = String.raw`(?!\[redacted\]|${QUOTE})(?:\\ |(?![&;,][\w.-]{1,40}=|[,;)}]{1,8}(?:\s|$)|\\")[^\s"])+`;

/** `a=1; b="2"`, as in a cookie or a signed request. */
const PAIR = String.raw`[\w.%$|-]{1,128}=(?:\\{0,7}"(?![,}\s])[^"\n]{0,1024}"|[^\s;"'\\]*)`;
const PAIRS = `${PAIR}(?:(?:[;,] ?|(?<=,) )${PAIR})*`;

/** Patterns for a value in each kind of quotes, after `lead`. The closing quote may be cut off. */
function quoted(lead: string): RegExp[] {
  return [
    String.raw`(${lead}")(?:[^"\\\n]|\\.)+`,
    String.raw`(${lead}\\{1,7}")(?:(?!\\{1,7}")[^\n])+`,
    String.raw`(${lead}')(?:[^'\n]|'')+`,
  ].map((source) => new RegExp(source, 'gi'));
}

function word(lead: string): RegExp {
  return new RegExp(`(${lead})${WORD}`, 'gi');
}

/** Secrets that are known by their shape or by their place in an address. */
const SHAPES = [
  // A PEM private key runs to its footer or, if that was cut off, to the end.
  /()-----BEGIN[A-Z0-9 ]{0,24}PRIVATE KEY[^]*?(?:-----END[A-Z0-9 ]{0,40}-----|$)/g,
  // A password in a URL, where a port or an image tag is not one, and in a Go database address.
  /(:\/\/[^\s:/"[]{0,256}:)(?:[^\s/"]+|(?!\d{1,5}\/)[^\s@"]{1,256})(?=@(?!sha\d{3}:))/g,
  /(\w:)[^\s:]{1,256}(?=@tcp\()/g,
  // A token in place of a URL's user.
  /(https?:\/\/)[\w-]{16,256}(?=@)/g,
  // Oracle's `user/password@database`, which `owner/repository@revision` only resembles.
  /((?:(?<![^\s"'=(])|(?<=:thin:|:oci:))[a-z][\w$#]{0,63}\/)[^\s/@"']{1,128}(?=@(?!v\d|sha\d|(?:main|master|latest|head|[\da-f]{7,64})(?![\w-]))(?:[a-z(]|\/\/|(?:\d{1,3}\.){3}\d))/gi,
  // GitHub's long installation tokens, JWTs, AWS access key ids and Google API keys.
  /()ghs_\d{1,20}_[\w.-]{20,}/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+){0,3}/g,
  /()\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b/g,
  /()AIza[\w-]{35}/g,
  // Stripe, GitLab and Vault.
  /()(?<![a-z])(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d]{10,}/g,
  /()(?<![a-z])gl(?:pat|dt|rt|ptt|cbt|oas|agent)-[\w-]{16,}(?:\.[\w-]+){0,2}/g,
  /()(?<![a-z])hv[sbr]\.[\w-]{16,}/g,
  // A Discord or Telegram URL is its own credential.
  /(discord(?:app)?\.com\/api\/(?:v\d{1,2}\/)?webhooks\/\d{1,24}\/)[\w-]+/g,
  /(\/bot\d{5,16}(?::|%3A))[\w-]{16,}/g,
  /()\b\d{8,12}:AA[\w-]{33}(?![\w-])/g,
];

const AUTHORIZATION = String.raw`(?:[Aa]uthorization|AUTHORIZATION)(?:${ASSIGN}|${QUOTE}, ?(?=${QUOTE}))(?:\[(?!redacted))?${WRAPPER}(?:${QUOTE})?`;
const CREDENTIALS = String.raw`(?:${PAIRS}|[^\s"'\\,\]\[]+)`;

const HEADERS = [
  new RegExp(
    `(${AUTHORIZATION}(?:bearer|basic|token|apikey|negotiate|splunk|bot|oauth|ssws) {1,8})${CREDENTIALS}`,
    'gi',
  ),
  new RegExp(
    `((?=A)${AUTHORIZATION}(?!(?:Missing|Invalid|Failed|Access|Permission|No|Not|User) )[A-Z][\\w-]{1,31} {1,8})${CREDENTIALS}`,
    'g',
  ),
  // In lower case, a plain word may be prose, and is judged with the other unquoted values.
  new RegExp(
    String.raw`(${AUTHORIZATION}[A-Za-z][\w-]{1,31} {1,8})(?!(?:[A-Za-z][a-z]{0,14}|\d{3}|EOF)[.,:;]?(?:[\s"'\\]|$))${CREDENTIALS}`,
    'g',
  ),
  ...quoted(
    String.raw`authorization(?:${ASSIGN}|${QUOTE}, ?)\[?${WRAPPER}(?!${QUOTE}(?:[\w-]{2,32} {1,8})?\[redacted\])`,
  ),
  // With no header to go by, the value must not look like a word: "Basic authentication".
  /(\bBasic {1,8})(?![A-Z]?[a-z]{1,40}\b)(?=[A-Za-z\d+/]{1,64}[A-Z])[A-Za-z\d+/]{8,}={0,2}/g,
  new RegExp(`(cookies?${ASSIGN})${PAIRS}`, 'gi'),
];

const IN_QUERY = String.raw`(?:[?&]|&amp;|\\u0026)`;

/** Secrets that are known by the name in front of them. */
const NAMED = [
  // A list of values, as Go prints a header and Django a form.
  new RegExp(
    String.raw`(${SECRET_NAME}(?:(?:${QUOTE})?[:=]|${ASSIGN}(?=\[ ?${WRAPPER}${QUOTE})))\[(?!redacted\])(?:"[^"\n]{0,256}"|'[^'\n]{0,256}'|[^\]\n])+\]?`,
    'gi',
  ),
  ...quoted(`${SECRET_NAME}${ASSIGN}(?=${WRAPPER}${QUOTE})(?!${HARMLESS})${WRAPPER}`),
  // Docker's, where the address of a service called auth is not one.
  ...quoted(`["']auth${QUOTE}:${GAP}(?=${QUOTE}[\\w+/=-]{7})`),
  // An environment variable in a manifest, and a pair in a list of headers.
  ...quoted(`${SECRET_NAME}${QUOTE},${GAP}${QUOTE}value${QUOTE}:${GAP}`),
  ...quoted(String.raw`\(b?${QUOTE}[\w-]{0,40}?${SECRET_NAME}${QUOTE}, ?b?`),
  ...quoted(`--[\\w-]{0,40}(?:password|token|secret|api-key) `),
  ...quoted(String.raw`\btoken (?=${QUOTE}(?=[\w.-]{0,64}\d)[\w.-]{7})`),
  // Signed URLs. A short `key` or `code` is more likely a lookup, and a short `sig` a signal.
  word(`(?:${IN_QUERY}(?:sig|signature)|x-(?:amz|goog)-signature)=`),
  word(String.raw`(?:${IN_QUERY}(?:key|code|auth)|\bsig)=(?=[\w%+/.-]{16})`),
  // A URL inside a URL.
  new RegExp(
    String.raw`((?:${SECRET_NAME}|%(?:25)?(?:26|3F)sig|signature)(?:%(?:25)?3D|%22%3A%22))(?:(?!%(?:25)?2[26])[^\s&"'\\])+`,
    'gi',
  ),
  new RegExp(
    String.raw`(<[\w:.-]{0,40}?${SECRET_NAME}(?: [^<>]{0,256})?>)(?:<!\[CDATA\[[^]{0,512}?\]\]>|[^<]+)(?=</)`,
    'gi',
  ),
];

const SQL = [
  ...quoted(
    String.raw`\b(?:password[ (]|identified (?:with \w{1,40} )?(?:by|as) )${GAP}(?=${QUOTE}[^\s,}])`,
  ),
  /(\bIDENTIFIED BY )(?!PASSWORD\b)[^\s"'\\;]+/g,
];

const ARGUMENT = String.raw`(?:'[^'\n]{1,256}'|\\?"[^"\n]{1,256}"|(?:(?!\\")[^\s"'])+)`;
const USER_FLAG = ' (?:-[a-zA-Z]{0,4}[uU] ?|--(?:proxy-)?user[ =])';

/** Flags that give a password only to some programs, so they count only after the program's name. */
const FLAGS = Object.entries({
  curl: [
    String.raw`(${USER_FLAG}\\?(["'])[^\s:"']{0,128}:)(?:(?!\\?\2)[^\n])+`,
    String.raw`(${USER_FLAG}[^\s:"']{0,128}:)${ARGUMENT}`,
  ],
  'mysql[a-z]{0,8}|mariadb(?:-[a-z]{1,8})?': [`( -p)${ARGUMENT}`],
  'sshpass|mongo(?:sh|dump|restore)?|(?:docker|podman|registry) login': [`( -p ?)${ARGUMENT}`],
  '(?:redis|valkey)-cli': [`( (?:-a|--pass) )${ARGUMENT}`],
}).map(([programs, flags]) => ({
  command: new RegExp(String.raw`\b(?:${programs}) (?:\\\n|[^\n])*`, 'g'),
  flags: flags.map((flag) => new RegExp(flag, 'g')),
}));

/** Most text has none of the names, and one search for them all is far cheaper than each pattern. */
const ANY_NAME = new RegExp(`${SECRET_NAME}|auth|sig|key|code`, 'i');

/** A word in one of these places is a secret, unless it is one that errors and help texts use. */
const UNLESS_PROSE = [
  word(String.raw`--[\w-]{0,40}(?:password|token|secret|api-key) (?!-)`),
  /(\b[Bb]earer {1,8})(?![\w-]{1,40}=[^=\s])[\w.~+/-]{6,}=*/g,
  /(\bpassword (?:is|was):? )(?![a-z]{1,20}(?:ed|ing)\b)[^\s"][^\n"]*/gi,
];

const DESCRIBED = quoted(`(${DESCRIBING_NAME})${ASSIGN}`);

/** Each match is replaced, apart from its first group, which says what the secret was. */
function mask(
  text: string,
  patterns: RegExp[],
  spares?: (value: string, lead: string, group: string) => boolean,
): string {
  return patterns.reduce(
    (rest, pattern) =>
      rest.replace(pattern, (whole, lead: string, group: string) =>
        spares?.(whole.slice(lead.length), lead, group) ? whole : lead + REDACTED,
      ),
    text,
  );
}

function maskNamed(text: string, names: SecretNames): string {
  const named = mask(text, NAMED, (value, lead) => namesASecret(lead, value, names));
  const described = mask(named, DESCRIBED, (value, _lead, name) => fitsItsName(name, value));
  return maskValues(described, names);
}

/** Redacts what alerts and Kubernetes events carry, and secretlint's rules miss. */
export function redactPatterns(text: string, names: SecretNames = []): string {
  const shapeless = mask(mask(text, [...SHAPES, ...HEADERS]), UNLESS_PROSE, (value) =>
    isErrorWord(value.split(/[.,:=]?(?: |$)/, 1)[0] ?? ''),
  );
  const rest = FLAGS.reduce(
    (left, { command, flags }) => left.replace(command, (line) => mask(line, flags)),
    mask(ANY_NAME.test(text) ? maskNamed(shapeless, names) : shapeless, SQL),
  );
  return maskPersonalData(rest, REDACTED);
}
