import { z } from 'zod';
import { same } from '../../base/json.ts';
import { Path } from '../../base/path.ts';
import { Instant, Span } from './fields.ts';
import { Signal } from './incident.ts';
import { Impact, Run } from './prediction.ts';
import { EditableRef, Owner, WorkloadRef } from './refs.ts';
import { ClusterEdit, Plan, Swap } from './step.ts';
import { METRIC_KINDS, Revision, WorkloadState, type FieldChange } from './workload.ts';

export type { FieldChange, WorkloadState };

export const Unit = z.enum(['ratio', 'seconds', 'number']);
export type Unit = z.infer<typeof Unit>;

export const LogPattern = z.strictObject({
  pattern: z.string(),
  sample: z.string(),
  /** Where in the service's own code its stack trace was thrown. */
  frame: z.string().optional(),
  count: z.int(),
  firstAt: Instant,
  lastAt: Instant,
  /** Whether it came with the trouble. It is `unknown` when the log does not reach back before it. */
  age: z.enum(['new', 'old', 'unknown']),
  trouble: z.boolean(),
  /** From a run that ended in a crash. */
  crashed: z.boolean().optional(),
});
export type LogPattern = z.infer<typeof LogPattern>;

/** What each tool returns. */
const DATA = {
  /** One value that a verb would change. `withheld` says why it is left out, and so why it cannot be changed. */
  field: Swap.pick({ before: true, creates: true, spelling: true }).extend({
    uid: z.string(),
    owner: Owner.optional(),
    withheld: z.string().optional(),
  }),
  manifests: Plan,
  impact: Impact,
  track: z.array(Run),
  alerts: z.array(Signal.pick({ name: true, summary: true, confidence: true, startedAt: true })),
  workload: WorkloadState,
  rollouts: z.array(Revision),
  events: z.array(
    z.strictObject({ reason: z.string(), message: z.string(), count: z.int(), at: Instant }),
  ),
  /** The last value is the present one. `null` is a gap. */
  query: z.strictObject({
    unit: Unit,
    step: Span,
    values: z.array(z.number().nullable()),
    signal: z.enum(METRIC_KINDS).optional(),
    /** For a golden signal: where it lay before the trouble. */
    usual: z.strictObject({ level: z.number(), high: z.number() }).optional(),
  }),
  logs: z.strictObject({ lines: z.int(), patterns: z.array(LogPattern) }),
  /** Edits to the ConfigMaps that the workload uses. `keys` are those that the editor last set. */
  config: z.array(z.strictObject({ name: z.string(), at: Instant, keys: z.array(z.string()) })),
  commits: z.array(
    z.strictObject({
      id: z.string(),
      at: Instant,
      message: z.string(),
      files: z.array(z.string()),
    }),
  ),
  graph: z.strictObject({ calls: z.array(z.string()), calledBy: z.array(z.string()) }),
  history: z.array(
    z.strictObject({
      incident: z.string(),
      at: Instant,
      alerts: z.array(z.string()),
      attempts: z.array(
        z.strictObject({
          failureClass: z.string().optional(),
          action: z.string().optional(),
          result: z.string(),
        }),
      ),
    }),
  ),
  runbooks: z.array(z.strictObject({ path: z.string(), title: z.string(), excerpt: z.string() })),
  /** The text that a tool of an MCP server gave, in pieces. */
  mcp: z.array(z.string()),
};

export type ToolName = keyof typeof DATA;
export type ToolData<T extends ToolName> = z.infer<(typeof DATA)[T]>;

/** Every call is about a workload. */
export const ToolArguments = WorkloadRef.extend({
  query: z.string().optional(),
  search: z.string().optional(),
  /** `input` is JSON. */
  mcp: z.strictObject({ server: z.string(), tool: z.string(), input: z.string() }).optional(),
  action: z.string().optional(),
  /** The ConfigMaps and nodes that a change would edit. */
  touches: z.array(EditableRef).optional(),
  field: z.strictObject({ object: EditableRef, path: Path, within: Path.optional() }).optional(),
  plan: z
    .strictObject({
      repository: z.string().optional(),
      branch: z.string().optional(),
      path: z.string(),
      keys: z.record(z.string(), Path.optional()).optional(),
      changes: z.array(ClusterEdit),
    })
    .optional(),
});
export type ToolArguments = z.infer<typeof ToolArguments>;

export interface Call {
  tool: ToolName;
  args: ToolArguments;
}

export type Result<Data> =
  | { status: 'ok'; data: Data; cut?: boolean }
  | { status: 'empty' }
  | { status: 'failed'; error: string };

export interface ObservationOf<T extends ToolName> {
  handle: string;
  tool: T;
  arguments: ToolArguments;
  /** What a person would run to see the same. */
  query: string;
  at: number;
  result: Result<ToolData<T>>;
}

export type Observation = { [T in ToolName]: ObservationOf<T> }[ToolName];

export const Observation = z.discriminatedUnion(
  'tool',
  Object.entries(DATA).map(([tool, data]) =>
    z.strictObject({
      handle: z.string(),
      tool: z.literal(tool),
      arguments: ToolArguments,
      query: z.string(),
      at: Instant,
      result: z.discriminatedUnion('status', [
        z.strictObject({ status: z.literal('ok'), data, cut: z.boolean().optional() }),
        z.strictObject({ status: z.literal('empty') }),
        z.strictObject({ status: z.literal('failed'), error: z.string() }),
      ]),
    }),
  ) as never,
) as z.ZodType<Observation>;

/** Alerts repeat what the incident already says, and the others tell what people wrote down. */
const SECOND_HAND: ToolName[] = ['alerts', 'graph', 'history', 'runbooks', 'track'];

export function isLive(observation: Observation): boolean {
  return !SECOND_HAND.includes(observation.tool) && observation.result.status === 'ok';
}

export function findObservation<T extends ToolName>(
  observations: Observation[],
  tool: T,
  about: ToolArguments,
): ObservationOf<T> | undefined {
  return observations.find(
    (found) =>
      found.tool === tool && found.arguments.name === about.name && same(found.arguments, about),
  ) as ObservationOf<T> | undefined;
}

export function findData<T extends ToolName>(
  observations: Observation[],
  tool: T,
  about: ToolArguments,
): ToolData<T> | undefined {
  const result = findObservation(observations, tool, about)?.result;
  return result?.status === 'ok' ? result.data : undefined;
}
