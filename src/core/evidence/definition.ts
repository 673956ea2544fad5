import type { z } from 'zod';
import type { Evidence, Target } from '../api/v1/diagnosis.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import type { FieldChange } from '../api/v1/workload.ts';
import { MINUTE, type Time } from '../base/time.ts';
import type { ObjectRef } from '../kinds/objects.ts';
import type { Permission } from '../kinds/permissions.ts';
import type { Cut, Readers, ToolConfig } from './readers.ts';

/** A fault can start this long before its alert. What came earlier is how things usually are. */
export const LEAD = 30 * MINUTE;

/** What one call is given. */
export interface ReadContext extends Readers {
  now: Time;
  /** When the incident began, or else now. Logs and golden signals are compared across it. */
  since: Time;
  cut: Cut;
}

/** Everything about one read-only evidence tool. */
export interface Tool<Arguments = unknown, Data = unknown> {
  name: string;
  /** One sentence, for a model, an MCP client and the reference page. */
  description: string;
  /** Plain JSON, as it is stored. */
  arguments: z.ZodType<Arguments>;
  result: z.ZodType<Data>;
  /**
   * `live` is the state of the system, and a cause must cite some. `reported` repeats what the
   * incident says, and counts as a source. `background` is for the reader, and counts for nothing.
   */
  role: 'live' | 'reported' | 'background';
  /** Set when its failure is no reason to hold a diagnosis back. Background never is. */
  optional?: true;
  /** Which services every investigation calls it for, with the workload as its only argument. */
  calledFor?: 'each-suspect' | 'failing-suspects' | 'alerting-service';
  /** What a model or an MCP client gives beside a service's name. Left out, they cannot call it. */
  offered?: z.ZodRawShape;
  /** What is wrong with a model's or an MCP client's call, if anything is. */
  mistakeIn?(args: Arguments, known: { queries: { name: string }[] }): string | undefined;

  /** What `read` needs in the cluster. */
  permissions: Permission[];
  /** Nothing, or an empty list, is an empty result. An error is a failed one. */
  read(args: Arguments, context: ReadContext): Data | undefined | Promise<Data | undefined>;
  /** What follows its name in a handle. Left out, it is the workload and a digest of any other arguments. */
  handle?(args: Arguments): string;
  /** What a person would run to see the same. */
  command(args: Arguments, config: ToolConfig): string;
  /** How much of a list is kept. Left out, it is 12. */
  maxItems?: number;
  /**
   * The fields of its result that hold outside words, which the user's own patterns mask. The rest
   * are names that Pullcord acts on. Known secrets are redacted everywhere.
   */
  prose: string[];
  /** The arguments that hold outside words, which are redacted before they are used or kept. */
  proseArguments?: string[];

  /** What a failure class in the catalog can look for in its results. */
  signs?: readonly SignDefinition<unknown, Arguments, Data>[];
  /** For a tool that tells what changed. Together they count as one source. */
  changes?: {
    /** What a citation may name, as `handle#item`. */
    items(data: Data): string[];
    /** Those that may have done harm. The reasoner reads the journal's entries itself. */
    suspects?(data: Data, workload: WorkloadRef): Change[];
  };

  /** Lines for a pull request's "See also". `name` is shown as code. */
  seeAlso?(data: Data): { label: string; name: string; note?: string }[];
  /** What a model or an MCP client is shown, where that is not the data as it is stored. */
  show?(data: Data): unknown;
}

/** A call that found something. */
export interface Seen<Data, Arguments = unknown> {
  handle: string;
  at: Time;
  arguments: Arguments;
  data: Data;
}

/** What is known of one service. */
export interface ServiceView {
  service: ServiceRef;
  /** Only those about its workload. */
  observations: Observation[];
  alertedAt?: Time;
  /** When the change that is being blamed was made. What came before says nothing for it. */
  changedAt?: Time;
  /** The journal entries that earlier diagnoses blamed, each with when, and when its trouble ended if it has. */
  guilty?: { change: string; at: Time; until?: Time }[];
  /** The alerts that have ended, of this incident and of recent ones. Those of other services are among them. */
  endedAlerts?: { service: string; at: Time; until: Time }[];
  /** Its neighbours, among the services that were looked at. */
  calledBy(): ServiceView[];
  calls(): ServiceView[];
}

/** Evidence, with the object that it points to if that says more than "the workload". */
export interface Finding extends Evidence {
  target?: Target;
}

/** What the catalog may write beside a sign that compares a number. */
export interface Bounds {
  above?: number;
  below?: number;
}

export interface SignDefinition<Value = unknown, Arguments = unknown, Data = unknown> {
  /** Its key in the catalog. */
  name: string;
  value: z.ZodType<Value>;
  /** The evidence for it. `seen` is what its tool found about the service. */
  find(value: Value, seen: Seen<Data, Arguments>[], view: ServiceView, bounds: Bounds): Finding[];
  /** Whether nothing could have shown it. Left out, that is when its tool failed. */
  isUnknown?(value: Value, seen: Seen<Data, Arguments>[]): boolean;
  /** Says that it was looked for and is not there. */
  absence(value: Value, bounds: Bounds): string;
}

/** Something that was changed, and the words by which an error may speak of it. */
export interface Change {
  item: string;
  /** `rollout` is of a pod template, and `config` of a ConfigMap. */
  sort: 'rollout' | 'config' | 'commit' | 'other';
  at: Time;
  what: string;
  /** Left out, it is the workload. */
  target?: Target;
  /** With their values, where those are known. */
  fields?: FieldChange[];
  /** The code that it changed: files without folder or extension, and libraries. */
  modules?: string[];
  /** What was said of it. */
  words?: string;
  configures?: boolean;
  /** It says of itself that it changes no behaviour. That can be wrong, so it only ranks lower. */
  cosmetic?: boolean;
}

// These two only keep the names' literal types, from which the lists' types are derived.

export function defineTool<
  const Name extends string,
  Arguments,
  Data,
  const Signs extends readonly SignDefinition<unknown, Arguments, Data>[] = [],
>(tool: Omit<Tool<Arguments, Data>, 'signs'> & { name: Name; signs?: Signs }): typeof tool {
  return tool;
}

export function defineSign<const Name extends string, Value, Arguments, Data>(
  sign: SignDefinition<Value, Arguments, Data> & { name: Name },
): typeof sign {
  return sign;
}

/** Such as `-n shop deployment/cart`. */
export function kubectlName({ kind, namespace, name }: ObjectRef): string {
  return `${namespace && `-n ${namespace} `}${kind.toLowerCase()}/${name}`;
}
