import { WILDCARD, type Word } from './words.ts';

const ERROR_WORD =
  /\b(?:err|fatal|panic|crit|critical|severe|emerg|traceback|fail(?:ed|ure|ing|s)?|denied|refused|timeout|timed out|unable|cannot|killed|oom\w*)\b|(?:error|exception)\b/i;
const LEVEL = /^(?:trace|debug|info|notice|warn|warning)$/i;
const CALM_LEVEL = /^\W{0,2}(?:trace|debug|info|notice)\b/i;
const BAD_STATE = /^(?:unhealthy|unavailable|unreachable|degraded|down|\w*exhausted)$/i;
const METHOD = /^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/;

/** After one of these comes a name, unless it is a verb: "server started", "user is". */
const NAMED =
  /^(?:user|username|account|customer|tenant|group|role|host|hostname|node|domain|pod|container|namespace|service|queue|topic|table|database|bucket|name|named)$/i;
const VERB = /^(?:\w{3,}(?:ed|ing)|is|was|has|not|does|did|will|up|down|ready|lost|found)$/i;
/** `cart-api`, `order_items` or `app.yaml`, which prose doesn't have. */
const IDENTIFIER = /[a-z][-_./$][a-zA-Z]|[A-Z][-./][a-zA-Z]/;

/** The share of a line's other words that must agree before a word is taken for a value. */
const AGREEMENT = 0.6;

export function mentionsError(text: string): boolean {
  return ERROR_WORD.test(text);
}

export function isCalm(message: string): boolean {
  return CALM_LEVEL.test(message);
}

/** Such a word never hides behind a wildcard, or a new failure would pass for a known success. */
export function tellsWhatHappened(word: string): boolean {
  return ERROR_WORD.test(word) || BAD_STATE.test(word) || LEVEL.test(word) || METHOD.test(word);
}

function inValuePosition(words: Word[], index: number): boolean {
  const { before = '', text = '' } = words[index] ?? {};
  const { before: after = '', text: next = '' } = words[index + 1] ?? {};
  const previous = words[index - 1]?.text ?? '';
  if (/(?:= ?["']?|["']: ?["'])$/.test(before)) return true;
  // The first word and a colon are more often a tag than a key.
  if (before === ':' && index > 1) return true;
  if (/["'`([<]$/.test(before) && /^["'`)\]>]/.test(after)) return true;
  if (VERB.test(text)) return false;
  return NAMED.test(previous) || (/^(?:for|by)$/.test(previous) && /^(?:from|on|at)$/.test(next));
}

function mayBeValue(template: Word[], line: Word[], index: number): boolean {
  const known = template[index]?.text ?? '';
  const text = line[index]?.text ?? '';
  // As in Drain, the first word is taken to name the event.
  const plausible =
    known === WILDCARD ||
    text === WILDCARD ||
    (index > 0 && inValuePosition(line, index) && inValuePosition(template, index)) ||
    (index > 1 && IDENTIFIER.test(known) && IDENTIFIER.test(text));
  if (!plausible || tellsWhatHappened(known) || tellsWhatHappened(text)) return false;
  const isKey = /^(?:=|["']:)/.test(line[index + 1]?.before ?? '');
  return !isKey || template[index]?.learned === true;
}

/**
 * How many constant words a line shares with a template of its length, if the same statement may
 * have printed both. Unlike in Drain, agreeing on most words is not enough: each word that
 * differs must look like a value, or stand where one does.
 */
export function likeness(template: Word[], line: Word[]): number | undefined {
  let shared = 0;
  let differing = 0;
  for (let index = 0; index < line.length - 1; index++) {
    const known = template[index];
    if (known?.text !== line[index]?.text) differing += known?.learned ? 0 : 1;
    else if (known?.text !== WILDCARD) shared++;
  }
  if (shared === 0 || shared < AGREEMENT * (shared + differing)) return undefined;
  const fits = line.every(
    ({ text }, index) => text === template[index]?.text || mayBeValue(template, line, index),
  );
  return fits ? shared : undefined;
}

/** The place of the only word in which the two differ. */
export function soleDifference(template: Word[], line: Word[]): number | undefined {
  let found: number | undefined;
  for (let index = 0; index < line.length; index++) {
    if (template[index]?.text === line[index]?.text) continue;
    if (found !== undefined) return undefined;
    found = index;
  }
  return found;
}
