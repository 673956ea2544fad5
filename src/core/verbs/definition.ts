import { z } from 'zod';
import type { WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterEdit, Exec, Step } from '../api/v1/step.ts';
import type { Json } from '../base/json.ts';
import type { Time } from '../base/time.ts';
import { WORKLOAD_KINDS, type Kind } from '../kinds/kinds.ts';
import type { Metadata } from '../kinds/objects.ts';
import { may, type Permission } from '../kinds/permissions.ts';
import type { Parameters } from './fields.ts';
import type { Live, Part, Place } from './live.ts';

/** A step as YAML gave it. A field may be missing or of any type, which the schema reports. */
type RawStep = Record<string, unknown>;

/** Every step stamps its target, in the same patch if it is an edit. */
export const PATCH_WORKLOAD = may('patch', WORKLOAD_KINDS);

/** A StatefulSet waits for its unready pod, even once the template that broke it has gone. */
export const DELETE_PODS = may('delete', ['Pod']);

/** To read and change one object of a kind, or any if `name` is left out. */
export function mayEdit(kind: Kind, name?: string): Permission[] {
  return [...may('get', [kind]), ...may('patch', [kind])].map((each) => ({ ...each, name }));
}

/** What is known of a proposal without the cluster. */
export interface Proposed {
  workload: WorkloadRef;
  parameters: Parameters;
  /** How many replicas its prediction starts from. */
  replicas: number;
  /** Whether the step is a commit. */
  inGit: boolean;
  /** The step's own edits. Take from them only what the live state decides, such as a value before. */
  edits: ClusterEdit[];
  /** Whether a tool returned each part of a value, for one that only the live state decides. */
  wasObserved: (value: Json) => boolean;
}

/** The one value that is allowed, or a test for those that are. */
type Allowed<T> = T | ((value: T) => boolean);

export type Bound =
  | (Place & { after: Allowed<Json> })
  | (Pick<Exec, 'argv' | 'timeout' | 'reverse'> & {
      target: WorkloadRef;
      container: Allowed<string>;
    });

/** All that Pullcord knows of a verb. A stored step whose verb is unknown gets the defaults. */
interface Definition<Fields extends z.ZodRawShape> {
  name: string;
  /** One sentence, for editors and the reference. */
  description: string;
  /** What a step in the catalog has beside `verb`. */
  fields: Fields;
  /** A step must have exactly one of these fields. */
  exactlyOne?: string[];
  /** Values that fit the schema, and that no live state could make right. */
  mistakes?(step: RawStep): Iterable<{ field: string; message: string; fix: string }>;
  /**
   * Names what the step edits, from the whole to the part. Two steps of an action may not overlap,
   * since each would start from the same state.
   */
  touches(step: RawStep): string[];
  /** What it needs beyond what the evidence tools read. The default is `PATCH_WORKLOAD`. */
  permissions?(step: Authored<Fields>): Permission[];
  /** The exact edits or command, from the live state. It throws `Cannot` to decline. */
  draft(step: Authored<Fields>, live: Live): Part | Part[];
  /** What each edit, or the command, must be for some live state to have led to it, in order. */
  bounds?(step: Authored<Fields>, proposed: Proposed): Bound[];
  /** In place of `bounds`, where a tool gives the edits: how the steps depart from them, or from the rules. */
  flaws?(step: Authored<Fields>, steps: Step[], live: Live): string[];
  /** How far the step reaches, for the reviewer of a change to the catalog. */
  allows?(step: Authored<Fields>): string | undefined;
  /** It acts on the object that the diagnosis blames, and so needs no workload to exist. */
  actsOnCause?: true;
  /** Whether a pod that a StatefulSet waits for may be deleted, once the edit has mended the template. */
  replacesStuckPods?(step: Authored<Fields>): boolean;

  /**
   * Where the edit is made when Argo CD or Flux owns the object. The default is `in-git`. `beside`
   * is for a field that git does not mention, and `ignore` for one that no owner puts back.
   */
  whenOwned?: 'in-git' | 'beside' | 'ignore';
  /** Whether the edit goes to the workload's autoscaler if it has one, whose owner then counts. */
  editsAutoscaler?: boolean;
  /** For the prediction: callers notice nothing as long as capacity holds. */
  keepsBehaviour?: boolean;
  /** What people are told that the field is. The default is the end of its path. */
  label?: string;
  /** The default is `restores`, which swaps the two values. A command has its authored reverse. */
  undo?: 'restores' | 'nothing';
  /** The value to write, where the time of the claim decides it. */
  valueAtClaim?(claimedAt: Time): Json;
  /** Why the target, as it is just before the write, must not be edited. It follows the target's name. */
  objection?(metadata: Metadata, step?: Step): string | undefined;
}

/** `schema` is that of a whole step in the catalog. */
export type Verb = Definition<z.ZodRawShape> & { schema: z.ZodObject };

type Authored<Fields extends z.ZodRawShape> = z.infer<z.ZodObject<Fields>>;

export function defineVerb<Fields extends z.ZodRawShape>(
  verb: Definition<Fields> & ({ bounds: unknown } | { flaws: unknown }),
): Verb {
  const { name, description, fields } = verb;
  const schema = z.strictObject({ verb: z.literal(name), ...fields }).describe(description);
  return { ...verb, schema };
}
