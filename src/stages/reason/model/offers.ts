import { z } from 'zod';
import type { ServiceRef } from '../../../core/api/v1/incident.ts';
import { truncate } from '../../../core/base/text.ts';
import type { Config } from '../../../core/config/config.ts';
import type { Call } from '../../../core/evidence/list.ts';
import { callFor, Mistake, offeredTools, type Offer } from '../../../core/evidence/offers.ts';
import { isListed } from '../../../core/evidence/tools/mcp.ts';
import { maskOwn } from '../../../core/redact/own-patterns.ts';
import { redactAndCap } from '../../../core/redact/redact.ts';
import type { McpClient } from '../../../ports/mcp.ts';
import { oneLine } from '../../../present/escape.ts';
import { within } from '../../../present/style.ts';
import type { ToolRequest } from './loop.ts';
import { readAs } from './reply.ts';

const MAX_INPUT = 1000;
const MAX_FOREIGN_TEXT = 12_000;

const ForeignArguments = z.strictObject({
  service: z.string(),
  input: z.record(z.string(), z.unknown()).default({}),
});

export function describeTool(offer: Offer): string {
  const { properties = {}, required = [] } = z.toJSONSchema(offer.arguments, { io: 'input' });
  const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
  return `- ${offer.name}(${names.join(', ')}): ${offer.description}`;
}

/**
 * One line for each tool that a model may call about a service. An MCP server that is down is still
 * offered, by name, so that calling it leaves a failed observation.
 */
export async function describeTools(
  { settings: { mcpServers, redact } }: Config,
  client?: McpClient,
  stop?: AbortSignal,
): Promise<string[]> {
  const described = Object.entries(mcpServers).map(async ([server, { readOnlyTools }]) => {
    const served = (await client?.list(server, stop).catch(() => undefined)) ?? [];
    const lines = readOnlyTools.map(async (tool) => {
      const { description = '', inputSchema = {} } = served.find(({ name }) => name === tool) ?? {};
      const { value } = await redactAndCap([description, JSON.stringify(inputSchema)], redact);
      const [about = '', schema = ''] = value.map(oneLine);
      return `- ${server}.${tool}(service, input): ${truncate(about, 300)} Its input: ${schema}`;
    });
    return Promise.all(lines);
  });
  const foreign = within(MAX_FOREIGN_TEXT, (await Promise.all(described)).flat(), () => '');
  return [...offeredTools().map(describeTool), ...foreign];
}

/** The call that a model means, if it is one that it may make. */
export function callOf(
  { tool: name, arguments: given }: ToolRequest,
  services: ServiceRef[],
  config: Config,
): Call {
  const { mcpServers, redact } = config.settings;
  const [, server = '', tool = ''] = /^([^.]+)\.(.+)$/.exec(name) ?? [];
  if (!isListed(mcpServers, server, tool)) return callFor(name, given, services, config);
  const args = readAs(ForeignArguments, given);
  const service = services.find((known) => known.name === args.service);
  if (!service) throw new Mistake('it names no known service');
  const input = JSON.stringify(maskOwn(args.input, redact));
  if (input.length > MAX_INPUT)
    throw new Mistake(`its input is longer than ${MAX_INPUT} characters`);
  return { tool: 'mcp', args: { ...service.workload, mcp: { server, tool, input } } };
}
