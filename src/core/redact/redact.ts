import { LRUCache } from 'lru-cache';
import { isObject } from '../base/json.ts';
import { maskOwn } from './own-patterns.ts';
import { holdsSecret, type SecretNames } from './secret-names.ts';
import { redactPatterns } from './secret-patterns.ts';
import { REDACTED } from './secret-values.ts';
import { redactKnownTokens } from './secretlint.ts';

const MAX_PASSES = 4;

/** Limit: Each piece of outside text in a record is cut to this many characters. */
export const MAX_TEXT = 1000;

/** Texts that held nothing to redact, with no name spared. Each look at an incident reads much the same ones. */
const clean = new LRUCache<string, true>({ max: 2000 });

/**
 * The way in for outside text. It redacts first, because a secret cut in half is no longer
 * recognised. `patterns` are the user's own, from the settings.
 */
export async function redactAndCap<T>(
  outside: T,
  patterns: string[] = [],
  spared: SecretNames = [],
): Promise<{ value: T; cut: boolean }> {
  let cut = false;
  const json = JSON.stringify(
    maskOwn(await redact(outside, spared), patterns),
    (_key, value: unknown) => {
      if (typeof value !== 'string' || value.length <= MAX_TEXT) return value;
      cut = true;
      return `${value.slice(0, MAX_TEXT).replace(/[\ud800-\udbff]$/, '')}…`;
    },
  );
  return { value: JSON.parse(json) as T, cut };
}

/** Copies a JSON-like value, with the secrets in its strings and keys replaced by `[redacted]`. */
export async function redact<T>(value: T, spared: SecretNames = []): Promise<T> {
  const texts = new Set<string>();
  mapStrings(value, spared, (text) => {
    texts.add(text);
    return text;
  });
  const redacted = await redactTexts([...texts], spared);
  return mapStrings(value, spared, (text) => redacted.get(text) ?? REDACTED) as T;
}

/**
 * Removing one secret can expose the edge of the next, so whatever changed is looked at again. A
 * text that will not settle is left out of the result, and so is redacted whole.
 */
async function redactTexts(texts: string[], spared: SecretNames): Promise<Map<string, string>> {
  const settled = new Map(texts.filter((text) => clean.get(text)).map((text) => [text, text]));
  let pending = texts
    .filter((text) => !settled.has(text))
    .map((text) => ({ original: text, text }));
  for (let pass = 0; pass < MAX_PASSES && pending.length > 0; pass++) {
    const results = await redactKnownTokens(
      pending.map(({ text }) => redactPatterns(text, spared)),
    );
    pending = pending.flatMap(({ original, text }, index) => {
      if (results[index] !== text) return [{ original, text: results[index] ?? REDACTED }];
      settled.set(original, text);
      if (pass === 0 && spared.length === 0 && text.length <= MAX_TEXT) clean.set(text, true);
      return [];
    });
  }
  return settled;
}

function mapStrings(
  value: unknown,
  spared: SecretNames,
  change: (text: string) => string,
  names: string[] = [],
): unknown {
  if (typeof value === 'string') {
    return names.some((name) => holdsSecret(name, value, spared)) ? REDACTED : change(value);
  }
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, spared, change, names));
  if (!isObject(value) || value instanceof Date) return value;

  // An environment variable, as Kubernetes writes it, has its name beside its value.
  const variable = typeof value.name === 'string' ? [value.name] : [];
  const entries = new Map<string, unknown>();
  for (const [key, item] of Object.entries(value)) {
    const base = change(key);
    // Two keys may redact to the same text, and neither value should be lost.
    let name = base;
    for (let count = entries.size + 1; entries.has(name); count++) name = `${base} (${count})`;
    entries.set(name, mapStrings(item, spared, change, key === 'value' ? variable : [key]));
  }
  return Object.fromEntries(entries);
}
