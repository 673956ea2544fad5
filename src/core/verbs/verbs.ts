import { z } from 'zod';
import { cordon } from './cordon.ts';
import type { Verb } from './definition.ts';
import { exec } from './exec.ts';
import type { Action, AuthoredStep } from './fields.ts';
import { restart } from './restart.ts';
import { restore } from './restore.ts';
import { rollback } from './rollback.ts';
import { scale } from './scale.ts';
import { setConfig } from './set-config.ts';
import { setEnv } from './set-env.ts';
import { setResources } from './set-resources.ts';

/** Every verb. What is derived from this list is derived when it is asked for, never on import. */
export const VERBS: Verb[] = [
  scale,
  restart,
  rollback,
  restore,
  setResources,
  setEnv,
  setConfig,
  cordon,
  exec,
];

/** `z.array` and `z.lazy` would both keep the verbs that they first saw. */
export const AuthoredSteps = new z.ZodArray({
  type: 'array',
  get element() {
    return z.discriminatedUnion('verb', VERBS.map(({ schema }) => schema) as [z.ZodObject]);
  },
}) as z.ZodArray<z.ZodType<AuthoredStep>>;

/** For a stored step, which another version may have made, or for a step that is not checked yet. */
export function findVerb(step: { verb?: unknown }): Verb | undefined {
  return VERBS.find(({ name }) => name === step.verb);
}

/** For a step of a valid catalog. */
export function verbOf(step: AuthoredStep): Verb {
  const verb = findVerb(step);
  if (!verb) throw new Error(`There is no verb ${step.verb}.`);
  return verb;
}

/** Whether a person may name the change that the action undoes. */
export function takesChange({ steps }: Action): boolean {
  return steps.some((step) => verbOf(step).actsOnCause);
}
