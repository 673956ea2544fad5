import { REDACTED } from './secret-values.ts';
import { ownNames, spelled, type Setting } from './settings.ts';

// Nothing tells `PARTNER: tulips` from a password. So a setting's value goes into a record only if its
// form or its name says that it is something else, and any other is treated as a secret.

const HOST = String.raw`[a-z\d][a-z\d.-]*`;

/** Nobody writes a password in one of these forms. */
const HARMLESS_FORMS = [
  /^(?:true|false|on|off|yes|no|enabled|disabled|none|null|auto|default|[*:=-])$/i,
  // A short number or an amount, and then a version or an IP address.
  /^-?\d{1,5}(?:\.\d{1,3})?(?:%|[kmgt]i?b?|[mnu]?s|min|h|d)?$/i,
  /^v?\d{1,4}(?:\.\d{1,4}){1,3}(?:-(?:alpha|beta|rc)\.?\d*|\/\d\d?)?$/,
  // A user with no password beside it may be a token. A masked password has become `0`.
  new RegExp(String.raw`^[a-z][\w+:]*://(?:\w*:0@)?${HOST}(?::\d+)?(?:/[\w./-]*)?$`, 'i'),
  new RegExp(String.raw`^${HOST}(?::\d{2,5}|\.(?:svc|local|internal|com|net|org|io))$`),
  // A path, and then a flag.
  /^\.{0,2}\/[\w./$-]*$/,
  /^(?:--[a-z][a-z\d-]*|-[a-z]|-X[\w:+-]+)$/i,
];

/** A name that ends in one of these chooses among options, measures something, or says where it is. */
const LAST_WORDS = new Set(
  `algorithm backend branch bucket byte channel charset class codec color compression concurrency
  count country cron currency database delay dialect dir directory domain driver duration enabled
  encoding engine entries environment feature file flag format host hostname image interval item lang
  language layout length level limit locale method mode model ms name namespace path period policy
  pool port prefix profile protocol provider queue rate ratio region release retries schedule schema
  scheme second size stage strategy style table tag template theme thread threshold tier timeout
  timezone topic ttl type tz unit variant version worker zone`.split(/\s+/),
);
const FIRST_WORDS = ['enable', 'feature', 'max', 'min', 'use'];

function isHarmlessName(name: string): boolean {
  const words = spelled(name).toLowerCase().split('_').filter(Boolean);
  const [first = '', last = ''] = [words[0], words.at(-1)];
  return (
    FIRST_WORDS.includes(first) || LAST_WORDS.has(last) || LAST_WORDS.has(last.replace(/s$/, ''))
  );
}

function isHarmlessValue(value: string, name: string): boolean {
  return (
    HARMLESS_FORMS.some((form) => form.test(value)) ||
    (isHarmlessName(name) && /^[\p{L}\d_.:/*+-]+$/u.test(value))
  );
}

/** Each word counts under its own name, as in `a=1` and `--a 1`, or else under `name`. */
function areHarmless(words: string[], name: string): boolean {
  return words.every((word, at) => {
    const [, own, value = word] = /^([\w.-]+)=(.+)$/.exec(word) ?? [];
    const flag = words[at - 1]?.startsWith('--') ? words[at - 1] : undefined;
    return isHarmlessValue(value, own ?? flag ?? name);
  });
}

/**
 * Whether a record may show a text in which every known secret is already masked. `isLine` is for a
 * line of a file, which begins with its own name.
 */
export function isHarmless({ text, path, follows }: Setting, isLine = false): boolean {
  const names = ownNames(path);
  if (!names) return true;
  if (text.trim().includes('\n')) return false;
  const words = text.replaceAll(REDACTED, '0').match(/[^\s,;&?"'{}[\]]+/g) ?? [];
  if (isLine) {
    const [first = '', ...rest] = words.filter((word) => !/^[:=-]$/.test(word));
    const isNamed = rest.length > 0 && /^[\w.-]+:?$/.test(first);
    return isNamed ? areHarmless(rest, first.replace(/:$/, '')) : areHarmless(words, '');
  }
  // The first of a command's words names a program or a subcommand.
  if (path[0] === 'spec' && follows?.length === 0 && /^[a-z-]+$/.test(text)) return true;
  const flag = follows?.find((each) => /^--[\w.-]+$/.test(each));
  // Neither the number of an item nor a variable's `value` is a name.
  const name = flag ?? names.findLast((each) => !/^(?:\d+|value)$/.test(each)) ?? '';
  // A mapping on one line has names of its own, which `name` does not speak for.
  return areHarmless(words, /\{|:\s/.test(text) ? '' : name);
}

/**
 * The same for a value that the change did not touch, which nobody needs to see. An annotation is the
 * exception, since the command that creates a deleted object again must hold it.
 */
export function isHarmlessUntouched(setting: Setting): boolean {
  const { text, path } = setting;
  return path.includes('annotations') ? isHarmless(setting) : text === '' || !ownNames(path);
}
