import type { McpServers } from '../core/config/models.ts';
import { maskOwn } from '../core/redact/own-patterns.ts';
import { redact } from '../core/redact/redact.ts';
import type { McpClient } from '../ports/mcp.ts';
import type { Backend } from './tools.ts';

/** Far more than is kept, so that a secret which this cuts in half is not among what is. */
const MAX_READ = 64 * 1024;

/** Short enough that the cap on one string never cuts it again. */
const PIECE = /[^]{1,500}/gu;

export function isListed(servers: McpServers, server: string, tool: string): boolean {
  return Object.hasOwn(servers, server) && servers[server]?.readOnlyTools.includes(tool) === true;
}

/** The tools of other people's MCP servers. This is the one place that calls them. */
export function mcpBackend(
  { mcp: client, stop }: { mcp?: McpClient; stop?: AbortSignal },
  { mcpServers, redact: patterns }: { mcpServers: McpServers; redact: string[] },
): Backend<'mcp'> {
  return {
    query: ({ mcp }) => (mcp ? `${mcp.server}.${mcp.tool} ${mcp.input}` : ''),
    async run({ mcp }, cut) {
      if (!client || !mcp || !isListed(mcpServers, mcp.server, mcp.tool))
        throw new Error('pullcord.yaml does not list that tool as read-only');
      const input = JSON.parse(mcp.input) as Record<string, unknown>;
      const text = await client.call(mcp.server, mcp.tool, input, stop);
      if (text.length > MAX_READ) cut();
      return maskOwn(await redact(text.slice(0, MAX_READ)), patterns).match(PIECE) ?? [];
    },
  };
}
