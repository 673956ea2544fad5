import { z } from 'zod';
import { Observation, type Result } from '../core/api/v1/observation.ts';
import { truncate } from '../core/base/text.ts';

/** Something that can be cited, as a model or another agent is shown it. */
export interface Exhibit {
  handle: string;
  /** What a person would run to see the same. */
  query: string;
  result: Result<unknown>;
}

/** Room for the largest result that a tool ordinarily gives. */
export const MAX_EXHIBIT = 7000;

/** With its times as text, as its record has them. */
export function exhibitOf(observation: Observation): Exhibit {
  const { handle, query, tool, result } = z.encode(Observation, observation) as Observation;
  return tool === 'mcp' && result.status === 'ok'
    ? { handle, query, result: { ...result, data: result.data.join('') } }
    : { handle, query, result };
}

/** One line of JSON, so that nothing in it can pass for the prompt around it. */
export function resultText({ result }: Exhibit): string {
  const text = JSON.stringify(result, (_key, value: unknown) =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value,
  );
  return text.length > MAX_EXHIBIT ? `${truncate(text, MAX_EXHIBIT)} (cut)` : text;
}

export function exhibitText(exhibit: Exhibit): string {
  return `${exhibit.handle} ${resultText(exhibit)}`;
}
