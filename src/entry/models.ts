import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type * as Mcp from '../adapters/mcp/client.ts';
import { guardedFetch, withoutKey } from '../adapters/system/guarded-fetch.ts';
import { addressIn, keyIn, type Setting } from '../adapters/system/variables.ts';
import { PACKAGE_ROOT } from '../commands/package.ts';
import { UserError } from '../core/base/errors.ts';
import { formatDuration, SECOND } from '../core/base/time.ts';
import type { ModelChoice } from '../core/config/models.ts';
import type { McpClient } from '../ports/mcp.ts';
import type { Model, Models } from '../ports/model.ts';

// Each SDK is loaded when it is first needed, so that running with no model costs nothing.

async function connect({ provider, name }: ModelChoice, setting: Setting): Promise<Model> {
  const prefix = `PULLCORD_${provider.toUpperCase()}`;
  const url = addressIn(setting, `${prefix}_URL`)?.replace(/\/+$/, '');
  const key = keyIn(setting, `${prefix}_KEY`);
  let model: Model;
  if (provider === 'gemini') {
    if (key === undefined) throw new UserError(`Set ${prefix}_KEY to a Gemini API key.`);
    const { geminiModel } = await import('../adapters/gemini/model.ts');
    model = geminiModel(name, { key, url, fetch: guardedFetch });
  } else {
    // No default: someone who means a server of their own must not reach OpenAI's by mistake.
    if (url === undefined)
      throw new UserError(
        `Set ${prefix}_URL to the server's address, such as http://localhost:11434/v1.`,
      );
    const { openAiModel } = await import('../adapters/openai/model.ts');
    model = openAiModel(name, { url, key, fetch: guardedFetch });
  }
  return { reply: (...args) => withoutKey(key, model.reply(...args)) };
}

export function modelsFrom(setting: Setting): Models {
  return {
    connect: (choice) => connect(choice, setting),
    shippedPrompt: (task) => readFile(join(PACKAGE_ROOT, 'prompts', `${task}.md`), 'utf8'),
  };
}

/** Limit: A call to an MCP server fails if it takes longer. */
const MCP_TIMEOUT = 10 * SECOND;

export function mcpFrom(setting: Setting): McpClient {
  async function use<T>(
    server: string,
    stop: AbortSignal | undefined,
    act: (client: typeof Mcp, endpoint: Mcp.Endpoint, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const prefix = `PULLCORD_MCP_${server.toUpperCase().replaceAll('-', '_')}`;
    const [url, key] = [addressIn(setting, `${prefix}_URL`), keyIn(setting, `${prefix}_TOKEN`)];
    if (url === undefined) throw new UserError(`Set ${prefix}_URL to the MCP server's address.`);
    const client = await import('../adapters/mcp/client.ts');
    const late = AbortSignal.timeout(MCP_TIMEOUT);
    const signal = AbortSignal.any(stop ? [late, stop] : [late]);
    return withoutKey(key, act(client, { url, key, fetch: guardedFetch }, signal)).catch(
      (error: unknown) => {
        throw late.aborted
          ? new Error(`${server} did not answer within ${formatDuration(MCP_TIMEOUT)}`)
          : error;
      },
    );
  }
  return {
    list: (server, stop) => use(server, stop, ({ listTools }, at, signal) => listTools(at, signal)),
    call: (server, tool, input, stop) =>
      use(server, stop, ({ callTool }, at, signal) => callTool(at, tool, input, signal)),
  };
}
