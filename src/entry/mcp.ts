import { once } from 'node:events';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { withScratch } from '../adapters/system/state-folder.ts';
import { mcpServer } from '../commands/mcp.ts';
import type { Workspace } from '../ports/forge-definition.ts';
import { openReadOnlyContext } from './context.ts';

/** Serves until standard input ends, or a signal comes. */
export async function serveMcp(
  workspace: Workspace,
  environment: string | undefined,
  version: string,
): Promise<void> {
  // Several agents may each run one of these, for days.
  await withScratch(workspace.state, 'mcp', async (clones) => {
    const server = mcpServer(await openReadOnlyContext(workspace, environment, clones), version);
    await server.connect(new StdioServerTransport());
    // The process has nothing left to do only once it has answered what was asked.
    await Promise.race(['beforeExit', 'SIGTERM', 'SIGINT'].map((event) => once(process, event)));
    await server.close();
  });
}
