import { z } from 'zod';
import { ObjectName } from '../base/fields.ts';
import type { Json } from '../base/json.ts';

// What the catalog's steps are written with, whatever their verb.

export type AuthoredStep = { verb: string } & Record<string, unknown>;

/** As much of a catalog's action as its steps depend on. */
export interface Action {
  name: string;
  blast?: string;
  parameters: Record<string, { min: number; max: number; default: number }>;
  steps: AuthoredStep[];
}

/** The values of an action's parameters, by name. */
export type Parameters = Record<string, number>;

export const PARAMETER = /^\$[a-z0-9-]+$/;

const MAGNITUDE = 'write a whole number, or $name for a parameter';

/** A number, or `$name` for one of the action's parameters. */
export const Magnitude = z.union([z.int(), z.string().regex(PARAMETER, MAGNITUDE)], MAGNITUDE);

/** An authored value, or the parameter's if it is `$name`. */
export function filled<T extends Json>(value: T, parameters: Parameters): T | number {
  return typeof value === 'string' && PARAMETER.test(value)
    ? (parameters[value.slice(1)] ?? Number.NaN)
    : value;
}

/** `flags.newCheckout`, or a list where a key has a dot in it or an item is picked by `{ name: … }`. */
export const KeyPath = z.union(
  [
    z
      .string()
      .regex(/^[^.]+(\.[^.]+)*$/)
      .transform((text) => text.split('.')),
    z.array(z.union([z.string(), z.strictObject({ name: z.string() })])).min(1),
  ],
  'write keys joined by dots, or a list of keys',
);

export const Container = ObjectName.optional().describe(
  'The container. Left out, it is the one that the diagnosis blames, or else the only one, the one in `kubectl.kubernetes.io/default-container`, or the one named as the workload.',
);

/** Joins the fields that a step has into a name for what it touches. */
export function named(...parts: unknown[]): string {
  return parts
    .filter((part) => part !== undefined)
    .map((part) => (typeof part === 'string' ? part : JSON.stringify(part)))
    .join(' ');
}

export function defaultParameters(action: Action): Parameters {
  return Object.fromEntries(
    Object.entries(action.parameters).map(([name, bounds]) => [name, bounds.default]),
  );
}

/** A person may give any rollback a `revision`. The verb bounds it, so the catalog need not declare it. */
export function takesRevision({ steps, parameters }: Action): boolean {
  return steps.some(({ verb }) => verb === 'rollback') && !Object.hasOwn(parameters, 'revision');
}

export function parameterMistakes(action: Action, parameters: Parameters): string[] {
  const known = [...Object.keys(action.parameters), ...(takesRevision(action) ? ['revision'] : [])];
  const unknown = Object.keys(parameters).filter((name) => !known.includes(name));
  return [
    ...unknown.map((name) => `${action.name} has no parameter ${name}`),
    ...Object.entries(action.parameters).flatMap(([name, { min, max }]) => {
      const value = parameters[name];
      const fits = value !== undefined && Number.isInteger(value) && value >= min && value <= max;
      return fits
        ? []
        : [`${name} must be a whole number from ${min} to ${max}, not ${value ?? 'missing'}`];
    }),
  ];
}
