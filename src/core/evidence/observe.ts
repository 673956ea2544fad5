import { z } from 'zod';
import type { Observation, Result } from '../api/v1/observation.ts';
import { WorkloadRef } from '../api/v1/refs.ts';
import { messageOf } from '../base/errors.ts';
import { digest } from '../base/json.ts';
import type { Time } from '../base/time.ts';
import { maskFields } from '../redact/own-patterns.ts';
import { redact, redactAndCap } from '../redact/redact.ts';
import type { SecretNames } from '../redact/secret-names.ts';
import { namesToSpare } from '../redact/secret-references.ts';
import type { Tool } from './definition.ts';
import { toolNamed, type ToolArguments, type ToolName } from './list.ts';
import type { Cut, Readers } from './readers.ts';

/** All that a reasoner can do. A call never throws: a failed tool is evidence of a failed tool. */
export interface Tools {
  call<Name extends ToolName>(tool: Name, args: ToolArguments<Name>): Promise<Observation>;
}

type AnyArguments = ToolArguments<ToolName>;

/** Limit: A tool's result keeps this many items of a list, unless the tool says otherwise. */
const MAX_ITEMS = 12;

function workloadHandle(args: AnyArguments): string {
  const others = Object.entries<unknown>(args).filter(([key]) => !(key in WorkloadRef.shape));
  // Released records have the digest of a lone argument's value, without its name.
  const detail = others.length > 1 ? Object.fromEntries(others) : others[0]?.[1];
  return `${args.namespace}/${args.name}${detail === undefined ? '' : `:${digest(detail, 6)}`}`;
}

export function observationOf(
  tool: ToolName,
  args: AnyArguments,
  { query = tool, at, result }: Pick<Observation, 'at' | 'result'> & { query?: string },
): Observation {
  // As a record would give them back, with nothing undefined.
  const stored = JSON.parse(JSON.stringify(args)) as Observation['arguments'];
  const handle = `${tool}:${toolNamed(tool).handle?.(args) ?? workloadHandle(args)}`;
  return { handle, tool, arguments: stored, query, at, result };
}

async function attempt(
  { maxItems = MAX_ITEMS }: Tool,
  read: (cut: Cut) => unknown,
): Promise<Result<unknown>> {
  const marks: { cut?: true } = {};
  try {
    const data = await read(() => (marks.cut = true));
    if (data === undefined || (Array.isArray(data) && data.length === 0))
      return { status: 'empty' };
    return Array.isArray(data) && data.length > maxItems
      ? { status: 'ok', data: data.slice(0, maxItems), cut: true }
      : { status: 'ok', data, ...marks };
  } catch (error) {
    return { status: 'failed', error: messageOf(error) };
  }
}

/** Runs a read, and gives what it found as a record keeps it: redacted, capped and encoded. */
export async function storedResult(
  tool: Tool,
  read: (cut: Cut) => unknown,
  patterns: string[] = [],
  spare?: (found: unknown) => Promise<SecretNames>,
): Promise<Result<unknown>> {
  const found = await attempt(tool, read);
  const spared = await spare?.(found);
  const masked =
    patterns.length > 0
      ? maskFields(await redact(found, spared), patterns, ['error', ...tool.prose])
      : found;
  const { value, cut } = await redactAndCap(masked, [], spared);
  if (value.status !== 'ok') return value;
  const { data, error } = z.safeEncode(tool.result, value.data);
  return error
    ? { status: 'failed', error: `the result does not have the shape of ${tool.name}'s` }
    : { ...value, data, ...(cut && { cut }) };
}

/** `since` is when the incident began, if that is known. */
export function toolsOver(readers: Readers, clock: { now(): Time }, since = clock.now()): Tools {
  const { cluster, config } = readers;
  return {
    async call(name: ToolName, given: AnyArguments) {
      const [tool, now] = [toolNamed(name), clock.now()];
      const args: AnyArguments & Record<string, unknown> = { ...given };
      for (const key of tool.proseArguments ?? [])
        args[key] = (await redactAndCap(args[key], config.redact)).value;
      const result = await storedResult(
        tool,
        (cut) => tool.read(args, { ...readers, now, since, cut }),
        config.redact,
        (found) => namesToSpare(cluster, args, found),
      );
      return observationOf(name, args, { query: tool.command(args, config), at: now, result });
    },
  };
}
