import { z } from 'zod';
import { ObjectName } from '../api/v1/refs.ts';
import { duration } from '../base/fields.ts';
import { MINUTE, SECOND } from '../base/time.ts';
import { parseQuantity } from '../kinds/quantity.ts';

export const PARAMETER = /^\$[a-z0-9-]+$/;

const MAGNITUDE = 'write a whole number, or $name for a parameter';

/** A number, or `$name` for one of the action's parameters. */
const Magnitude = z.union([z.int(), z.string().regex(PARAMETER, MAGNITUDE)], MAGNITUDE);
export type Magnitude = z.infer<typeof Magnitude>;

const Quantity = z
  .union([z.string(), z.number()])
  .refine(
    (value) => (parseQuantity(value) ?? 0) > 0,
    'write a quantity, such as 512Mi of memory or 500m of CPU',
  )
  .transform(String);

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

/** Left out, it is the only container, or the one that kubectl would pick by annotation or by name. */
const Container = ObjectName.optional();

const Argv = z
  .array(z.string('write each argument as a string, in quotes if it is a number').max(2000))
  .min(1)
  .max(64);

export const AuthoredStep = z.discriminatedUnion('verb', [
  /** Needs exactly one of `by` and `to`. */
  z.strictObject({
    verb: z.literal('scale'),
    by: Magnitude.optional(),
    to: Magnitude.optional(),
    /** The most replicas that this step may leave. */
    limit: z.int().min(1).optional(),
  }),
  z.strictObject({ verb: z.literal('restart') }),
  z.strictObject({ verb: z.literal('rollback') }),
  /** Needs exactly one of `byPercent` and `to`. */
  z.strictObject({
    verb: z.literal('setResources'),
    container: Container,
    resource: z.enum(['cpu', 'memory']),
    of: z.enum(['limits', 'requests']).default('limits'),
    byPercent: Magnitude.optional(),
    to: Quantity.optional(),
    limit: Quantity.optional(),
  }),
  z.strictObject({
    verb: z.literal('setEnv'),
    container: Container,
    name: z.string().regex(/^[A-Za-z_][\w.-]*$/, 'write the name of an environment variable'),
    // YAML would read an unquoted 1.10 as 1.1.
    value: z
      .string('write the value as a string, in quotes if it is a number or true')
      .min(1)
      .max(500),
  }),
  z.strictObject({
    verb: z.literal('setConfig'),
    configMap: ObjectName,
    key: z.string().regex(/^[\w.-]+$/, 'write the name of a ConfigMap key'),
    /** One value inside the key's JSON or YAML. Left out, the key's whole value is set. */
    path: KeyPath.optional(),
    value: z.union(
      [z.string().max(500), z.number(), z.boolean()],
      'write a string, a number, true or false',
    ),
  }),
  z.strictObject({
    verb: z.literal('cordon'),
    /** Left out, it is the one node that all of the workload's troubled pods are on. */
    node: ObjectName.optional(),
  }),
  z.strictObject({
    verb: z.literal('exec'),
    container: Container,
    /** Run as it is, with no shell, in one of the workload's pods. */
    argv: Argv,
    timeout: duration(SECOND, 10 * MINUTE).prefault('30s'),
    /** Without one, the action cannot be undone. */
    reverse: Argv.optional(),
  }),
]);
export type AuthoredStep = z.infer<typeof AuthoredStep>;
export type Verb = AuthoredStep['verb'];
export type Authored<V extends Verb> = Extract<AuthoredStep, { verb: V }>;

export type Parameters = Record<string, number>;
