import type { Observation, Result } from '../api/v1/observation.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { isObject, same } from '../base/json.ts';
import { decode, seenBy } from './decode.ts';
import type { Seen, Tool } from './definition.ts';
import { toolNamed, type ToolArguments, type ToolData, type ToolName } from './list.ts';

/** The observation that this very call made, as it is stored. */
export function findCall(
  observations: Observation[],
  tool: string,
  args: { name?: string },
): Observation | undefined {
  // Comparing the name first spares most of the deep comparisons.
  return observations.find(
    (found) =>
      found.tool === tool && found.arguments.name === args.name && same(found.arguments, args),
  );
}

/** The same, with its result decoded. */
export function findObservation<Name extends ToolName>(
  observations: Observation[],
  tool: Name,
  args: ToolArguments<Name>,
): (Omit<Observation, 'result'> & { result: Result<ToolData<Name>> }) | undefined {
  const found = findCall(observations, tool, args);
  return found && { ...found, result: decode(toolNamed(tool), found) };
}

export function findData<Name extends ToolName>(
  observations: Observation[],
  tool: Name,
  args: ToolArguments<Name>,
): ToolData<Name> | undefined {
  const result = findObservation(observations, tool, args)?.result;
  return result?.status === 'ok' ? result.data : undefined;
}

/** Each call to this tool that found something. */
export function resultsOf<Name extends ToolName>(
  observations: Observation[],
  tool: Name,
): Seen<ToolData<Name>, ToolArguments<Name>>[] {
  return seenBy(toolNamed(tool), observations);
}

/** What a call found, with the tool that can say what it means. Nothing, if this version lacks the tool. */
export function readObservation(
  observation: Observation,
): (Seen<unknown, WorkloadRef> & { tool: Tool }) | undefined {
  const tool = toolNamed(observation.tool) as Tool<WorkloadRef> | undefined;
  const result = tool && decode(tool, observation);
  return tool && result?.status === 'ok' ? { ...result, tool } : undefined;
}

/** For `JSON.stringify`, so that a time in a tool's data is a number like every other. */
export function decodingResults(_key: string, value: unknown): unknown {
  if (!isObject(value) || typeof value.tool !== 'string' || !isObject(value.result)) return value;
  const data = readObservation(value as Observation)?.data;
  return data === undefined ? value : { ...value, result: { ...value.result, data } };
}
