import { readKnown } from '../api/v1/codec.ts';
import type { Observation, Result } from '../api/v1/observation.ts';
import type { Seen, Tool } from './definition.ts';

type Decoded<Arguments, Data> =
  Exclude<Result<Data>, { status: 'ok' }> | ({ status: 'ok' } & Seen<Data, Arguments>);

/** Ranking looks at each result many times, and a record is never changed in place. */
const decoded = new WeakMap<Observation, Decoded<unknown, unknown>>();

/** Reads an observation by the schemas of the tool that made it, passing over fields that they lack. */
export function decode<Arguments, Data>(
  tool: Tool<Arguments, Data>,
  observation: Observation,
): Decoded<Arguments, Data> {
  const { handle, at, result } = observation;
  if (result.status !== 'ok') return result;
  if (!decoded.has(observation)) {
    const args = readKnown(tool.arguments, observation.arguments);
    const data = readKnown(tool.result, result.data);
    decoded.set(
      observation,
      args === undefined || data === undefined
        ? { status: 'failed', error: 'this version of Pullcord cannot read the result' }
        : { status: 'ok', handle, at, arguments: args, data },
    );
  }
  return decoded.get(observation) as Decoded<Arguments, Data>;
}

/** Each call to this tool that found something. */
export function seenBy<Arguments, Data>(
  tool: Tool<Arguments, Data>,
  observations: Observation[],
): Seen<Data, Arguments>[] {
  return observations
    .filter((observation) => observation.tool === tool.name)
    .map((observation) => decode(tool, observation))
    .filter((result) => result.status === 'ok');
}
