import type { Swap } from '../api/v1/step.ts';
import { Refusal } from '../base/errors.ts';
import { isObject, same, type Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { isHarmless, isHarmlessUntouched } from './harmless.ts';
import { maskOwn } from './own-patterns.ts';
import { MAX_TEXT, redact } from './redact.ts';
import { REDACTED } from './secret-values.ts';
import { isSecretByPlace, maskSettings, type Setting } from './settings.ts';

export interface Sealer {
  /** The journal's keyed hash. */
  hash(text: string): string;
  /** The user's own patterns to redact. */
  patterns: string[];
  /** For a terminal, and never a record: only what is recognised as a secret is masked. */
  reveals?: boolean;
}

export function sealerOf(journal: Pick<Sealer, 'hash'>, patterns: string[]): Sealer {
  return { hash: (text) => journal.hash(text), patterns };
}

function unsealable(): Refusal {
  return new Refusal('a key or a number in it looks like a secret, which no record may hold');
}

function mapTexts(
  value: Json,
  place: Omit<Setting, 'text'>,
  change: (setting: Setting) => Json,
): Json {
  const { path } = place;
  if (typeof value === 'string') return change({ ...place, text: value });
  if (typeof value === 'number') {
    const setting = { path, text: String(value) };
    if (isSecretByPlace(setting) || !isHarmless(setting)) throw unsealable();
  }
  if (Array.isArray(value))
    return value.map((item, at) => {
      const follows = value
        .slice(Math.max(0, at - 1), at)
        .filter((each) => typeof each === 'string');
      return mapTexts(item, { path, follows }, change);
    });
  if (!isObject(value)) return value;
  // A variable or a header has its name beside its value.
  const beside = typeof value.name === 'string' ? [{ name: value.name }] : [];
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      mapTexts(item, { path: [...path, ...(key === 'value' ? beside : []), key] }, change),
    ]),
  );
}

function keysIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  return isObject(value)
    ? Object.entries(value).flatMap(([key, item]) => [key, ...keysIn(item)])
    : [];
}

/**
 * Copies a value, with its keyed hash in place of each string that may be a secret or is too long for
 * a record. `path` is where the value is in its object, and `touched` are the values that a change set
 * or replaced. Throws a `Refusal` if that is not enough.
 */
export async function seal(
  value: Json,
  path: Path,
  touched: Json[],
  sealer: Sealer,
): Promise<Json> {
  const settings: Setting[] = [];
  mapTexts(value, { path }, (setting) => settings.push(setting));
  const candidates = settings.filter(
    (setting) =>
      setting.text.length <= MAX_TEXT &&
      !setting.text.includes(REDACTED) &&
      (touched.includes(setting.text) ? isHarmless(setting) : isHarmlessUntouched(setting)),
  );
  const masked = await maskSettings(candidates, sealer.patterns);
  const open = new Set(candidates.filter(({ text }, index) => masked[index] === text));
  let next = 0;
  const sealed = mapTexts(value, { path }, ({ text }) =>
    open.has(settings[next++] as Setting) ? text : { $sealed: sealer.hash(text) },
  );
  // Every result of a tool is redacted, and a mask must never become a key or a value to write.
  const names = [path, keysIn(value)];
  // Only a ConfigMap's keys are the author's own. A broad pattern would match Kubernetes' too.
  const own = path[0] === 'data' ? names.flat().slice(1) : [];
  if (
    !same(await redact([names, sealed]), [names, sealed]) ||
    !same(maskOwn(own, sealer.patterns), own)
  )
    throw unsealable();
  return sealed;
}

/** The same for both sides of an edit. Of a list or a whole object, people read `fields` instead. */
export async function sealSwap<S extends Swap>(swap: S, sealer: Sealer): Promise<S> {
  const path = [...swap.path, ...(swap.within ?? [])];
  const [before = null, after = null] = await Promise.all(
    [swap.before, swap.after].map((value) => seal(value, path, [value], sealer)),
  );
  const sealed = { ...swap, before, after };
  if (!same(before, swap.before)) delete sealed.spelling;
  return sealed;
}
