import { hash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Equality as a record would keep it: key order and undefined properties don't count. */
export function same(a: unknown, b: unknown): boolean {
  return stringify(a) === stringify(b);
}

export function digest(value: unknown, length = 16): string {
  return hash('sha256', stringify(value) ?? '').slice(0, length);
}
