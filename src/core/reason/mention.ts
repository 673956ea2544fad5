import type { Change } from '../evidence/definition.ts';
import type { Resource } from '../evidence/log-patterns.ts';

/** Words that any change and any error may share. */
const COMMONPLACE = new Set(
  `about add after again all and any api app application are bad been before but can cannot change
  chore class code config container could default deploy did does during env error exception fail
  failed failure fatal feat file fix for from get handler has have image index internal into invalid
  its key lib main missing more name new none not now null object only out pkg prod request required
  server service set setting should some src than that the them then this time too try type update
  use util value var warn was were when while will with without yaml yml`.split(/\s+/),
);

/** Such as `REDIS_HOST`, `cart.total` or `newCheckout`, which no two texts share by chance. */
const IDENTIFIER = /[a-z\d]+(?:[_.-][a-z\d]+)+|[a-z]+(?:[A-Z][a-z\d]+)+/gi;
/** English has hyphens too: "read-only", "sign-up", "non-empty". */
const COMPOUND =
  /^(?:(?:re|non|pre|un|well|third)-[a-z]+|[a-z]+-(?:only|out|up|in|on|off|time|based|to-[a-z]+))$/i;
const SETTING = /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b/;
/** A module, a package or a file, as an error spells it. */
const QUALIFIED = /[\w-]+(?:(?:[./\\]|::)[\w-]+)+/g;
const IMPORTED = /\b(?:from|module(?: named)?) ['"]([\w-]+)/gi;
/** These say what kind of setting it is, and not what it is for. */
const OF_ANY_SETTING = [
  'url',
  'uri',
  'host',
  'port',
  'addr',
  'timeout',
  'size',
  'max',
  'level',
  'limit',
];

/** Each list's first words speak of a resource by themselves, and its others only in pairs. */
const RESOURCES = {
  disk: [/\b(?:disk|retention|rotat|volume)/gi, /\b(?:log|file|upload|te?mp|cache|dump|clean)/gi],
  other: [
    /\b(?:memory|heap|pool|leak|unbounded|descriptor|evict|xmx)/gi,
    /\b(?:connection|thread|buffer|cach|worker|concurren|clos|batch|queue|limit|handles|reus)/gi,
  ],
} as const;

function wordsOf(text: string): Set<string> {
  return new Set(wordsIn(text));
}

function wordsIn(text: string): string[] {
  const words = text
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .match(/\p{L}{3,}/gu);
  const singular = (words ?? [])
    .filter((word) => !COMMONPLACE.has(word))
    .map((word) => word.replace(/(?<=..[^s])s$/, ''));
  return singular.filter((word) => !COMMONPLACE.has(word));
}

/** Whether two of `telling` stand side by side in both texts. */
function sharesPhrase(a: string, b: string, telling: Set<string>): boolean {
  const pairsOf = (text: string): Set<string> =>
    new Set(
      wordsIn(text).flatMap((word, index, { [index + 1]: next = '' }) =>
        telling.has(word) && telling.has(next) ? [word, next].sort().join(' ') : [],
      ),
    );
  return shared(pairsOf(a), pairsOf(b)) > 0;
}

function identifiersOf(text: string): Set<string> {
  const found = (text.match(IDENTIFIER) ?? [])
    .flatMap((name) => [name, ...name.split('.')])
    .filter((name) => /[_.-]|[a-z][A-Z]/.test(name));
  const isName = (name: string): boolean => wordsOf(name).size > 0 && !COMPOUND.test(name);
  return new Set(found.filter(isName).map((name) => name.toLowerCase()));
}

/** `cart.total_due` names `cart` and `total_due`, and neither `total` nor `due`. */
function namedAsCode(text: string): Set<string> {
  return new Set(
    (text.toLowerCase().match(QUALIFIED) ?? []).flatMap((name) => name.split(/[./\\]|::/)),
  );
}

function shared(a: Set<string>, b: Set<string>): number {
  return [...a].filter((word) => b.has(word)).length;
}

interface Symptom {
  text: string;
  /** What it says has run out. */
  resource?: Resource;
  /** Set when the text is a name, and not prose. */
  isName?: boolean;
  /** Set when something began to fill just after the change. */
  fillsAfter?: boolean;
  /** What the service logs when all is well. Its words are its trade, and tie it to no change. */
  everyday?: string;
}

/** A score from here up is more than chance: a name, or a phrase. */
export const MENTIONED = 2;

function resourceScore(said: string, { resource, fillsAfter = false }: Symptom): number {
  if (!resource) return 0;
  const [plain, hints = 0] = RESOURCES[resource].map(
    (pattern) => new Set(said.toLowerCase().match(pattern)).size,
  );
  return plain ? MENTIONED : hints + Number(hints > 0 && fillsAfter);
}

/** One word ties a change of config to an error, where one of them names a setting and the other none. */
function sharesSetting(said: string, text: string): boolean {
  const [changed, missed] = [SETTING.exec(said)?.[0], SETTING.exec(text)?.[0]];
  if ((changed === undefined) === (missed === undefined)) return false;
  const [ours, theirs] = [wordsOf(changed ?? said), wordsOf(missed ?? text)];
  return [...ours].some((word) => theirs.has(word) && !OF_ANY_SETTING.includes(word));
}

/** How plainly a symptom's text speaks of a commit. Words of `ignoring`, such as the service's name, say nothing. */
export function mentionScore(
  { modules = [], words = '', configures }: Change,
  symptom: Symptom,
  ignoring: string,
): number {
  const { text, isName = false, everyday = '' } = symptom;
  const all = [...modules, words].join(' ');
  const [said, identifiers, code] = [wordsOf(text), identifiersOf(text), namedAsCode(text)];
  for (const word of wordsOf(ignoring)) said.delete(word);
  for (const names of [identifiers, code]) names.delete(ignoring.toLowerCase());

  const imported = [...text.matchAll(IMPORTED)].map(([, name]) => name);
  const isSaid = (name: string): boolean =>
    wordsOf(name).size > 0 && shared(wordsOf(name), said) === wordsOf(name).size;
  // In prose, "database" or "payment" is only a word, whatever some file is called.
  const isNamed = (name: string): boolean =>
    imported.includes(name) ||
    (wordsOf(name).size > 0 && code.has(name.toLowerCase())) ||
    ((isName || wordsOf(name).size > 1) && isSaid(name));
  const names = Number(modules.some(isNamed)) + shared(identifiersOf(all), identifiers);

  // Any sentence about code shares words with some error. They count in one name, or as a phrase.
  const usual = wordsOf(everyday);
  const telling = new Set([...said].filter((word) => !usual.has(word)));
  const loose = shared(wordsOf(all), telling) - Number(modules.length > 0 && !configures);
  const inCommon =
    isName || sharesPhrase(all, text, telling) ? loose : Math.min(loose, MENTIONED - 1);
  const hints = Math.max(
    inCommon,
    ...[...modules, ...identifiersOf(words)].map((name) => shared(wordsOf(name), said)),
    0,
    resourceScore(all, symptom),
    configures && sharesSetting(all, text) ? MENTIONED : 0,
  );
  // However many words agree, a name says more.
  return Math.min(MENTIONED, hints) + (MENTIONED + 1) * names;
}

/** Whether it stands in the text by itself, and not as part of a longer name or number. */
export function quotes(text: string, name: string): boolean {
  for (let at = text.indexOf(name); at >= 0 && name !== ''; at = text.indexOf(name, at + 1))
    if (!/[\w-]/.test(`${text[at - 1] ?? ''}${text[at + name.length] ?? ''}`)) return true;
  return false;
}

/** Whether the text has the key as it is written, or with `loosely` all of its words. */
export function namesKey(key: string, text: string, everyday: string, loosely: boolean): boolean {
  const words = wordsOf(key);
  if (!/^[A-Za-z][a-z]*$|^[A-Z]+$/.test(key) && /[a-z]{2}/i.test(key) && quotes(text, key))
    return true;
  const isIn = (other: string): boolean => shared(words, wordsOf(other)) === words.size;
  return loosely && words.size > 0 && isIn(text) && !isIn(everyday);
}

/** Whether the text speaks of what a setting such as `CART_URL` is the address of. */
export function namesSubject(key: string, text: string): boolean {
  const said = wordsOf(text);
  return [...wordsOf(key)].some((word) => !OF_ANY_SETTING.includes(word) && said.has(word));
}

/** Any release changes these, and many programs print them on every line. */
const VERSION = /^v?\d+\.\d+(?:\.\d+)?(?:[-+][\w.-]+)?$|^[\da-f]{7,64}$/;
const OF_ANY_VALUE = /^(?:true|false|unset|redacted|https?|enabled|disabled|debug|info)$/i;

/** A value, and the names and numbers within it. */
export function partsOf(value: string): string[] {
  const parts = value.split(/[^\w.:-]+/).flatMap((part) => [part, ...part.split(':')]);
  return [value, ...parts].map((part) => part.replace(/^[.:]+|[.:]+$/g, ''));
}

/** Whether the text quotes something that `value` has and `other` lacks. */
export function namesValue(value: string, other: string, text: string, everyday: string): boolean {
  const kept = partsOf(other);
  const isWord = (part: string): boolean => /^\p{L}+$/u.test(part);
  // Any sentence shares a word with some error.
  const isTelling = (part: string): boolean =>
    !isWord(part) ||
    (wordsOf(part).size > 0 && !quotes(everyday, part) && !/\p{L} +\p{L}+ +\p{L}/u.test(value));
  return partsOf(value)
    .filter((part) => part.length > 3 && !kept.includes(part))
    .filter((part) => !VERSION.test(part) && !OF_ANY_VALUE.test(part.replace(/[[\]]/g, '')))
    .some((part) => isTelling(part) && quotes(text, part));
}
