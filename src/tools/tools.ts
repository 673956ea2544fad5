import type {
  Observation,
  Result,
  ToolArguments,
  ToolData,
  ToolName,
} from '../core/api/v1/observation.ts';
import { messageOf } from '../core/base/errors.ts';
import { digest } from '../core/base/json.ts';
import { maskProse } from '../core/redact/own-patterns.ts';
import { redactAndCap } from '../core/redact/redact-and-cap.ts';
import { redact } from '../core/redact/redact.ts';
import type { SecretNames } from '../core/redact/secret-names.ts';
import type { Clock } from '../ports/clock.ts';

/** All that a reasoner can do. A call never throws: a failed tool is evidence of a failed tool. */
export interface Tools {
  call(tool: ToolName, args: ToolArguments): Promise<Observation>;
}

export interface Backend<T extends ToolName> {
  /** What a person would run to see the same. */
  query(args: ToolArguments): string;
  /** Nothing, or an empty list, is an empty result. `cut` is called if some of it was left unread. */
  run(args: ToolArguments, cut: () => void): Promise<ToolData<T> | undefined>;
}

/** A tool with no backend finds nothing. */
export type Backends = { [T in ToolName]?: Backend<T> };

const MAX_ITEMS = 12;

/** Commits are short, and a busy hour has more than a dozen. */
const MAX_ITEMS_OF: Partial<Record<ToolName, number>> = { commits: 30 };

/** The same call always gets the same handle. */
export function handleOf(tool: ToolName, args: ToolArguments): string {
  const { namespace, name, query, search, field, plan, mcp, action, touches } = args;
  const detail = field ?? plan ?? search ?? mcp ?? action ?? touches;
  return [tool, query, `${namespace}/${name}`, detail && digest(detail, 6)]
    .filter(Boolean)
    .join(':');
}

/** Gives each result its handle, and redacts and caps it, whether a cluster or a file is behind it. */
export function toolsFrom(
  backends: Backends,
  clock: Pick<Clock, 'now'>,
  patterns: string[] = [],
  namesToSpare?: (args: ToolArguments, found: unknown) => Promise<SecretNames>,
): Tools {
  async function resultOf(tool: ToolName, args: ToolArguments): Promise<Result<unknown>> {
    const max = MAX_ITEMS_OF[tool] ?? MAX_ITEMS;
    const marks: { cut?: true } = {};
    try {
      const data = await backends[tool]?.run(args, () => (marks.cut = true));
      if (data === undefined || (Array.isArray(data) && data.length === 0))
        return { status: 'empty' };
      return Array.isArray(data) && data.length > max
        ? { status: 'ok', data: data.slice(0, max), cut: true }
        : { status: 'ok', data, ...marks };
    } catch (error) {
      return { status: 'failed', error: messageOf(error) };
    }
  }

  return {
    async call(tool, given) {
      const at = clock.now();
      // A model writes the search, and it is kept in the record like any other outside text.
      const args =
        given.search === undefined
          ? given
          : { ...given, search: (await redactAndCap(given.search, patterns)).value };
      const found = await resultOf(tool, args);
      const spared = await namesToSpare?.(args, found);
      const { value, cut } = await redactAndCap(
        patterns.length > 0 ? maskProse(await redact(found, spared), patterns) : found,
        [],
        spared,
      );
      return {
        handle: handleOf(tool, args),
        tool,
        arguments: args,
        query: backends[tool]?.query(args) ?? tool,
        at,
        result: cut && value.status === 'ok' ? { ...value, cut } : value,
      } as Observation;
    },
  };
}
