import type { Observation, Result } from '../core/api/v1/observation.ts';
import { truncate } from '../core/base/text.ts';
import { readObservation } from '../core/evidence/results.ts';

/** Something that can be cited, as a model or another agent is shown it. */
export interface ToolOutput {
  handle: string;
  /** What a person would run to see the same. */
  query: string;
  result: Result<unknown>;
}

/** Room for the largest result that a tool ordinarily gives. */
const MAX_OUTPUT = 7000;

export function outputOf(observation: Observation): ToolOutput {
  const { handle, query, result } = observation;
  const seen = readObservation(observation);
  const data = seen?.tool.show?.(seen.data);
  return { handle, query, result: data === undefined ? result : { ...result, status: 'ok', data } };
}

/** One line of JSON, so that nothing in it can pass for the prompt around it. */
export function resultText({ result }: ToolOutput): string {
  const text = JSON.stringify(result, (_key, value: unknown) =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value,
  );
  return text.length > MAX_OUTPUT ? `${truncate(text, MAX_OUTPUT)} (cut)` : text;
}

export function outputText(output: ToolOutput): string {
  return `${output.handle} ${resultText(output)}`;
}
