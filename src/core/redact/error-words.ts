// "token: connection refused" names a secret and gives none. A password may be any words, so what
// follows such a name is kept only where every word of it is one that errors are made of.

const FAILING = `bad blank cannot canceled cancelled closed denied empty eof err error exceeded exceeds
  exception expected expired failed failure forbidden illegal incorrect insufficient invalid
  malformed mismatch missing must no not refused rejected required reset revoked timed timeout too
  unable unauthenticated unauthorized unavailable undefined unexpected unknown unreachable unset
  unsupported wrong`;

/** What a chain of errors puts first: the call that failed, or the library that it failed in. */
const LEADING = `asn bcrypt crypto dial exec pem http json jwt lookup message oauth open pq read rpc securecookie
  server sql stat tcp tls udp unix`;

const PLAIN = `a access account address after by already an and are argument at auth authentication
  authorization bad base be bearer been before between bytes can certificate chain character
  characters claims client code connect connection contain contains context cookie could credential
  credentials data database deadline decode decrypt desc device did directory do does end entry
  exist exists fetch field file files find for format found from gateway get given grant has hash
  have header host i in input internal is issuer key least left length load long many match max min
  name named network nil null number o of on only operation or out parse password peer permission
  permitted present provided provider providers realm refresh request requests resolve resource
  flag option instead response result returned route rows scheme scope secret secrets large segments service session set short
  signature size space specified status string such supplied system the to token tokens type used
  user valid validate validation value verification verify was while with write x yet`;

const setOf = (...lists: string[]): Set<string> => new Set(lists.join(' ').split(/\s+/));
const TELLING = setOf(FAILING, LEADING);
const KNOWN = setOf(FAILING, LEADING, PLAIN);

/** An address, a path, a duration, and the names with digits that libraries go by. */
const PLACES =
  /(?<![^ ])(?:(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?|(?<=(?:open|read|stat) )\/[\w./-]+|oauth2|x509|asn1|base64|[\d.]{1,9}(?:ms|[smh])(?:[\d.]{1,12}[ms]){0,2})(?![^ ])/g;
const STATUS = /^[45]\d\d$/;

/** Phrases that say what went wrong, and that the reasoner looks for. */
export const FAILURE_PHRASE = `(?:${[
  'context (?:deadline|canceled)|deadline exceeded|(?:permission|access) denied|operation not',
  'no (?:such|rows|space|route)|read-only file|out of memory|too many (?:open|conn|clients|requests)',
  'connection (?:refused|reset|timed|closed)|dial (?:tcp|udp|unix)|i/o timeout|timed out|rpc error',
  'service unavailable|bad gateway|gateway time|E(?:CONN|TIMEDOUT|NOTFOUND)|(?:x509|oauth2|tls|sql|pq): ',
  String.raw`(?:failed|unable) to |could not |(?:Get|Post) \\?"http`,
].join('|')})`;

const BEGINS_WITH_FAILURE = new RegExp(`^${FAILURE_PHRASE}`, 'i');
/** "failed to fetch the token: ", where what comes next is why. */
const AFTER_FAILURE =
  /\b(?:(?:failed|unable) to|cannot|can't|could ?n[o']t|error)(?: [\w/-]+){1,5}: $/i;

export function isErrorWord(word: string): boolean {
  return KNOWN.has(word.toLowerCase());
}

/** A sentence that starts as errors do, speaks of a failure, and has nothing like a token in it. */
function readsAsFailure(text: string): boolean {
  const words = text.toLowerCase().match(/[a-z\d]+/g) ?? [];
  return (
    KNOWN.has(words[0] ?? '') &&
    words.some((word) => TELLING.has(word)) &&
    !words.some((word) => word.length > 20 || (word.length > 6 && /\d/.test(word)))
  );
}

/**
 * Whether `text`, which follows `before` on its line, says why something failed. `chosen` is for a
 * secret that a person makes up, which may well be a sentence.
 */
export function isError(before: string, text: string, chosen: boolean): boolean {
  const explains = BEGINS_WITH_FAILURE.test(text) || (!chosen && readsAsFailure(text));
  if (explains && AFTER_FAILURE.test(before.slice(-120))) return true;
  const [first = ''] = text.split(/:(?: |$)/, 1);
  const plain = first.replace(PLACES, (place) => (/^[a-z]/.test(place) ? 'tcp' : 'at'));
  // Letters run into digits or symbols only in a password.
  if (/[^a-z\d ,.()'/-]|[a-z]\d|\d[a-z]|[a-z][.-][a-z\d]/i.test(plain)) return false;
  const words = plain
    .replace(/([a-z])([A-Z])/g, first === text ? '$1$2' : '$1 $2')
    .toLowerCase()
    .match(/[a-z]+|\d+/g);
  return (
    words !== null &&
    words.every((word) => KNOWN.has(word) || /^\d{1,3}$/.test(word)) &&
    words.some((word) => TELLING.has(word) || STATUS.test(word))
  );
}
