// The names under which a secret is written. These are sources for patterns that ignore case.

/** Not inside a longer word, such as `bypass`. */
const START = '(?:(?<![a-z])|(?<=%3F))';

/** Words that make a name describe a secret rather than hold it, and the values that bear that out. */
const DESCRIPTIONS = Object.entries({
  'file|path|dir': /^[~.$]?[\w${}.-]*\/|^[a-z]:\\|^[\w-]+\.[a-z]{2,10}$/i,
  'url|uri|endpoint|addr|address|arn': /^(?:[a-z]+:\/\/|arn:|\/|[a-z\d-]+(?:\.[a-z\d]|:\d))/,
  'host|issuer|audience|name|namespace|ref|service|header|type|kind|mode|method|provider|source|algorithm|policy|status':
    /^(?:[a-z]+:\/\/.*|(?:[a-z]{1,24}\d{0,3}|\d{1,3}\.\d{1,3})(?:[-./_:][a-z\d]{1,24})*|(?:[A-Z][a-z]*[-_]?){1,6}|[A-Z_]+(?:\d{3})?|\d{1,3})$/,
  'id|port|version|enabled|required|ttl|timeout|interval|lifetime|age|expiry|expires|expiration|expired|at|ms|seconds|minutes|days|len|length|size|min|max|limit|rate|bucket|rounds|count|total|latency|usage':
    /^(?:[v+-]?\d[\d.,:/_TZ+-]{0,34}(?:[a-zµ%]{1,7}|(?:[hms][\d.]*){1,4})?|PT?[\dDTHMS]+|true|false|yes|no|on|off|none|null|never|latest)$/i,
  'error|failure': /^/,
}).map(([words, fits]) => ({ words, ends: new RegExp(`(?:${words})s?$`, 'i'), fits }));

const DESCRIBES = `(?:${DESCRIPTIONS.map(({ words }) => words).join('|')})s?`;

/** What may follow a name: `DB_PASSWORD_PROD`, `SECRET_KEY_BASE`, `passwordConfirm`, `token2`. */
const QUALIFIER =
  String.raw`(?:(?:_(?!${DESCRIBES}(?![a-z]))[a-z\d]{1,16}){1,3}|` +
  String.raw`[.-]?(?:prod(?:uction)?|staging|dev|old|new|confirm(?:ation)?|hash|base)|\d)?`;

/** Keys that look something up, and open nothing. */
const LOOKUP =
  'cache|partition|primary|foreign|unique|duplicate|sort|range|row|shard|routing|idempotency|' +
  'object|s3|message|group|label|topology|lock|config|public|pub';

/** A person chooses these, so any word may be one. */
export const PASSWORD = `(?:${[
  `pass(?:words?|wd|phrase|code)${QUALIFIER}`,
  `(?:_|${START}(?:db|user|admin|root|smtp|store|key|require|mysql|pg|redis|mongo|mail|ldap))(?:pass|pwd)${QUALIFIER}`,
  `${START}(?:pwd?|cv[vc]2?|pin|t?otp)`,
  'card[_-]?(?:cv[vc]|security[_-]?code)',
].join('|')})`;

const CREDENTIAL = `(?:${[
  'token',
  '(?:api|access|secret|private|account|signing|encryption|license|master|app|auth|subscription)[_. -]?keys?',
  `_key(?<!(?:${LOOKUP})_key)(?!_)`,
  'secret(?:s|_id)?',
  'credentials?(?<!application_credentials)',
  'cookies?',
  'sess(?:ion)?_?id',
  `(?:${START}|basic|rediscli)_auth`,
].join('|')})${QUALIFIER}`;

export const SECRET_NAME = `(?:${PASSWORD}|${CREDENTIAL}|${START}pass)`;

/** `PASSWORD_FILE` or `token_ttl`. A `SECRET_ID` is Vault's password, and a `secretName` no secret. */
export const DESCRIBING_NAME = `(?:password|passwd|token|secret(?!_id)|(?:api|secret)_?key)(?:_(?:${DESCRIBES}_)?${DESCRIBES}|[.-]?(?:file|path|ttl))`;

/** In nginx, `proxy_pass` and its like give an address. */
export const UPSTREAM_NAME = '(?:proxy|fastcgi|uwsgi|scgi|grpc)_pass';
export const UPSTREAM = String.raw`(?:(?:http|grpc)s?://|unix:|[\w.-]{1,253}:\d{2,5}\b)`;

const SECRET_KEY = new RegExp(`(?:${SECRET_NAME}|authorization)$`, 'i');
const UPSTREAM_SETTING = new RegExp(`^${UPSTREAM_NAME}=${UPSTREAM}`, 'i');

const DESCRIBING_KEY = new RegExp(`${DESCRIBING_NAME}$`, 'i');

/** The Kubernetes Secrets that a workload refers to. Their names are evidence, and open nothing. */
export type SecretNames = readonly string[];

export function isSecretName(name: string): boolean {
  return SECRET_KEY.test(name);
}

/** Whether the value after `secret=` or `tlsSecret:` is one of those names. */
export function namesASecret(lead: string, value: string, names: SecretNames): boolean {
  return names.includes(value) && /secret\W*$/i.test(lead.slice(-48));
}

/** Whether the value of a name such as `TOKEN_TTL` is what that name says it is. */
export function fitsItsName(name: string, value: string): boolean {
  return DESCRIPTIONS.some(({ ends, fits }) => ends.test(name) && fits.test(value.slice(0, 256)));
}

/** Whether the value of a field or a variable is a secret, going by its name. */
export function holdsSecret(name: string, value: string, names: SecretNames): boolean {
  if (value === '' || namesASecret(name, value, names)) return false;
  if (isSecretName(name)) return !UPSTREAM_SETTING.test(`${name}=${value}`);
  if (DESCRIBING_KEY.test(name)) return !fitsItsName(name, value);
  // Docker's is `user:password` in base64. Any other `auth` is more likely a service.
  return name === 'auth' && /^[!-9;-~]+:[ -~]+$/.test(Buffer.from(value, 'base64').toString());
}
