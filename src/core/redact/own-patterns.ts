import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { isObject } from '../base/json.ts';
import { REDACTED } from './secret-values.ts';

/** RE2 takes time in proportion to the text, so no pattern can stall Pullcord on a log line. */
export function compilePattern(pattern: string): RE2JS {
  return RE2JS.compile(pattern);
}

const compiled = new LRUCache<string, RE2JS>({ max: 200, memoMethod: compilePattern });

/** Masks the user's own patterns in every string of a value. */
export function maskOwn<T>(value: T, patterns: string[]): T {
  if (patterns.length === 0) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => maskOwn(item, patterns)) as T;
  if (isObject(value)) return mapFields(value, (item) => maskOwn(item, patterns)) as T;
  if (typeof value !== 'string') return value;
  // Text can come this way twice, and a pattern such as `[a-z]{8}` must not eat the mask.
  return patterns.reduce<string>(
    (text, pattern) =>
      text
        .split(REDACTED)
        .map((part) => compiled.memo(pattern).matcher(part).replaceAll(REDACTED))
        .join(REDACTED),
    value,
  ) as T;
}

/** The same for only some fields of a tool's result, where a broad pattern must not spoil an id or a status. */
export function maskFields<T>(value: T, patterns: string[], fields: string[]): T {
  const within = (item: unknown): unknown => maskFields(item, patterns, fields);
  if (Array.isArray(value)) return value.map(within) as T;
  if (!isObject(value)) return value;
  return mapFields(value, (item, key) =>
    fields.includes(key) ? maskOwn(item, patterns) : within(item),
  ) as T;
}

function mapFields(value: object, change: (item: unknown, key: string) => unknown): object {
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item, key)]));
}
