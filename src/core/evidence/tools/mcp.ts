import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { maskOwn } from '../../redact/own-patterns.ts';
import { redact } from '../../redact/redact.ts';
import { defineTool } from '../definition.ts';
import type { McpAllowList } from '../readers.ts';

// Far more than is kept, so that a secret which this cuts in half is not among what is.
/** Limit: This many characters of an MCP tool's answer are read, and about 6,000 are kept. */
const MAX_READ = 64 * 1024;

/** Short enough that the cap on one string never cuts it again. */
const PIECE = /[^]{1,500}/gu;

export function isListed(servers: McpAllowList, server: string, tool: string): boolean {
  return Object.hasOwn(servers, server) && servers[server]?.readOnlyTools.includes(tool) === true;
}

/** The one place that calls other people's MCP servers. A model is offered each tool by its own name. */
export const mcpTool = defineTool({
  name: 'mcp',
  description: 'What a read-only tool of an MCP server in `pullcord.yaml` says.',
  arguments: WorkloadRef.extend({
    mcp: z.strictObject({
      server: z.string(),
      tool: z.string(),
      input: z.string().describe('As JSON.'),
    }),
  }),
  result: z.array(z.string()).describe('The text, in pieces.'),
  role: 'live',
  optional: true,
  permissions: [],
  async read({ mcp: { server, tool, input } }, { mcp, config, cut }) {
    if (!mcp || !isListed(config.mcpServers, server, tool))
      throw new Error('pullcord.yaml does not list that tool as read-only');
    const text = await mcp(server, tool, JSON.parse(input) as Record<string, unknown>);
    if (text.length > MAX_READ) cut();
    return maskOwn(await redact(text.slice(0, MAX_READ)), config.redact).match(PIECE) ?? [];
  },
  command: ({ mcp }) => `${mcp.server}.${mcp.tool} ${mcp.input}`,
  // The text is masked whole, before it is taken apart.
  prose: [],
  show: (pieces) => pieces.join(''),
});
