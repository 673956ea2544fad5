import { readKnown } from '../api/v1/codec.ts';
import type { Observation, Result } from '../api/v1/observation.ts';
import type { Seen, Tool } from './definition.ts';

interface Decoded<Arguments, Data> {
  result: Result<Data>;
  /** Set when the call found something. */
  seen?: Seen<Data, Arguments>;
}

/** Ranking looks at each result many times, and a record is never changed in place. */
const decoded = new WeakMap<Observation, Decoded<unknown, unknown>>();

function decodeAfresh(tool: Tool, observation: Observation): Decoded<unknown, unknown> {
  const { handle, at, result } = observation;
  if (result.status !== 'ok') return { result };
  const args = readKnown(tool.arguments, observation.arguments);
  const data = readKnown(tool.result, result.data);
  return args === undefined || data === undefined
    ? { result: { status: 'failed', error: 'this version of Pullcord cannot read the result' } }
    : { result: { ...result, data }, seen: { handle, at, arguments: args, data } };
}

/** Reads an observation by the schemas of the tool that made it, passing over fields that they lack. */
export function decode<Arguments, Data>(
  tool: Tool<Arguments, Data>,
  observation: Observation,
): Decoded<Arguments, Data> {
  if (!decoded.has(observation)) decoded.set(observation, decodeAfresh(tool, observation));
  return decoded.get(observation) as Decoded<Arguments, Data>;
}

/** Each call to this tool that found something. */
export function seenBy<Arguments, Data>(
  tool: Tool<Arguments, Data>,
  observations: Observation[],
): Seen<Data, Arguments>[] {
  return observations
    .filter((observation) => observation.tool === tool.name)
    .flatMap((observation) => decode(tool, observation).seen ?? []);
}
