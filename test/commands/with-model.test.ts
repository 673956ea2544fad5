import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { starterConfig } from '../../bench/cases.ts';
import { openModel } from '../../bench/model.ts';
import { Scenario, scoreScenario } from '../../bench/triage.ts';
import { initLocal } from '../../src/adapters/local/init.ts';
import { ask } from '../../src/commands/ask/ask.ts';
import { diagnoseNow, replay } from '../../src/commands/diagnose/diagnose.ts';
import { checkReasoner } from '../../src/commands/doctor/reasoner.ts';
import { mcpServer } from '../../src/commands/mcp.ts';
import { newAllowances } from '../../src/core/govern/allowances.ts';
import { mcpFrom } from '../../src/entry/models.ts';
import { terminal } from '../../src/present/style.ts';
import { commandFor, scratch } from '../support/command-line.ts';
import { counting, inOrder, listen, modelServer } from '../support/model-server.ts';
import { LEAK, modelWorld } from '../support/model-world.ts';
import { faults, freshMachine } from '../support/operator.ts';

const style = terminal(false);
const GRAPH = { tool: 'graph', arguments: { service: 'search' } };

describe('diagnose', () => {
  test('changes nothing, shows each call, and replays from its file alone', async () => {
    const world = await modelWorld('gemini', inOrder(GRAPH, LEAK));
    await world.leak();
    const [file, before] = [join(scratch(), 'search.yaml'), await world.log()];
    const live = await diagnoseNow(
      world.readOnlyContext(),
      'search',
      { save: file, showTrace: true },
      style,
    );
    expect(live.text).toMatch(/model \{"tool":"graph".*\ngraph:shop\/search\n/);
    expect(live.text).toContain(
      'Likely cause: pool-leak in search, confidence 0.68\nThe action that fits: recycle',
    );
    expect([await world.log(), world.shop.cluster.writes]).toEqual([before, []]);

    const replayed = await replay(file, undefined, {}, style);
    expect(replayed.data).toEqual({ ...live.data, trace: undefined });
    expect((await replay(file, 'search', { model: false }, style)).text).toContain(
      'No cause is named',
    );
    expect(world.server.requests).toHaveLength(2);

    // The conclusion is worked out again, so changed evidence changes it.
    const text = readFileSync(file, 'utf8');
    writeFileSync(
      file,
      `\uFEFF${text.replace('trouble: true', 'trouble: false').replaceAll('\n', '\r\n')}`,
    );
    expect((await replay(file, undefined, {}, style)).data.declined.code).toBe('weak-evidence');
    await expect(replay(file, 'cart', {}, style)).rejects.toThrow('is about search, not cart');
  });

  test('says what is wrong with a name, a file or a source', async () => {
    const world = await modelWorld('gemini', inOrder(LEAK), {
      settings: { environments: { production: {} } },
    });
    const run = (name, options) =>
      diagnoseNow(world.readOnlyContext(), name, { model: false, ...options }, style);
    const file = join(scratch(), 'notes.txt');
    await expect(replay(file, undefined, {}, style)).rejects.toThrow('there is no such file');
    writeFileSync(file, 'mine');
    await expect(run('cart', { save: file })).rejects.toThrow('is not a saved investigation');
    await expect(replay(file, undefined, {}, style)).rejects.toThrow('diagnose --save wrote');
    await expect(run('crat')).rejects.toThrow('There is no service "crat". Did you mean "cart"?');
    for (const namespace of ['a', 'b'])
      world.shop.cluster.deploy({ namespace, name: 'web', image: 'web:1', replicas: 1, since: 0 });
    await expect(run('web')).rejects.toThrow('a/deployment/web, b/deployment/web');
    expect(await run('b/deployment/web')).toMatchObject({
      failed: false,
      data: { service: { workload: { namespace: 'b' } } },
    });
    world.shop.telemetryDown();
    expect((await run('cart')).failed).toBe(true);
    world.shop.cluster.list = () => Promise.reject(new Error('no route'));
    await expect(run('web')).rejects.toThrow('could not be listed: no route');
    expect(world.server.requests).toEqual([]);
  });
});

describe('ask', () => {
  const LOGS = { tool: 'logs', arguments: { service: 'search' } };
  const says = (text, quote, handle = 'logs:shop/search') => ({ says: text, handle, quote });

  test('keeps only the statements whose quote is in what they cite', async () => {
    const answer = [
      says('The pool is empty', 'no free handle after 30s'),
      says('The disk is full', 'no space left'),
      says('DNS is down', 'no free handle', 'traces:shop/search'),
    ];
    const world = await modelWorld('openai', inOrder(LOGS, { answer }), {
      models: { ask: { provider: 'openai', name: 'asker' } },
    });
    await world.leak();
    const { text, failed } = await ask(
      world.readOnlyContext(),
      'why, with password=typed-by-mistake?',
      style,
    );
    expect(text).toContain('- The pool is empty.\n  > no free handle after 30s\n  kubectl logs');
    expect(text).toContain('Left out: 2 statements');
    expect(text).not.toMatch(/disk|DNS/);
    expect([failed, world.server.requests[0].model]).toEqual([false, 'asker']);
    expect(world.server.prompts()).not.toContain('typed-by-mistake');

    world.server.script = inOrder({ answer: answer.slice(1) });
    const invented = await ask(world.readOnlyContext(), 'how is search?', style);
    expect(invented.text).toMatch(
      /^The model gave no answer \(bad-reply\)[^]*search has 2 of 2 pods ready/,
    );
    world.server.script = inOrder({ abstain: 'No tool shows costs' });
    expect(await ask(world.readOnlyContext(), 'what does it cost?', style)).toMatchObject({
      failed: true,
    });
  });

  test('with no model, gives cited facts or says why there are none', async () => {
    const files = { 'runbooks/certificates.md': '# Renew certificates\nRun the job.' };
    const world = await modelWorld('openai', undefined, { models: { diagnose: undefined }, files });
    const answer = (question) => ask(world.readOnlyContext(), question, style);
    expect(await answer('is it raining?')).toMatchObject({
      failed: true,
      text: expect.stringContaining('Name a service'),
    });
    expect((await answer('how do I renew certificates?')).text).toContain(
      'runbooks/certificates.md',
    );
    world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
    await world.pull('cart');
    const { text } = await answer('Why is Cart failing?');
    expect(text).toMatch(
      /^No model is set[^]*bad-deploy in cart[^]*kubectl rollout history[^]*pullcord show cart-/,
    );
    expect((await answer('what is broken?')).text).toContain(
      'is open. Diagnosed bad-deploy in cart',
    );
    await expect(answer(' ')).rejects.toThrow('Ask a question');
  });
});

test("a benchmark counts a model's failures, so that the built-in answers do not pass for its own", async () => {
  const server = await modelServer('openai', (_, http) => http.fail(429, 'Out of quota'));
  await expect(openModel('openai', server.models)).rejects.toThrow('openai:NAME');
  const model = await openModel('openai:qwen3:8b', server.models);
  const scenario = Scenario.parse({ now: '2026-03-10T03:00:00Z', gold_evidence_refs: [] });
  await scoreScenario(scenario, await starterConfig(), model.refiner);
  expect(server.requests).toMatchObject([{ model: 'qwen3:8b' }]);
  expect(model.report()).toMatchObject({
    counts: { modelSetbacks: 1 },
    notes: [expect.stringContaining('1 request'), expect.stringContaining('1 of 1')],
  });
});

describe("other people's MCP servers", () => {
  const TOKEN = 'plain-words-open-the-wiki';

  async function wiki() {
    const calls = [];
    const url = await listen(async (request, response) => {
      const server = new McpServer({ name: 'wiki', version: '1' });
      const tool = (name, result) =>
        server.registerTool(
          name,
          {
            description: `Does ${name}.`,
            inputSchema: { words: z.string() },
            annotations: { readOnlyHint: true },
          },
          ({ words }) => (calls.push([name, words, request.headers.authorization]), result),
        );
      const text = `The pool leaks on Tuesdays. ${TOKEN} password=wiki-pw-1234 see=${'more '.repeat(3000)}`;
      tool('search', { content: [{ type: 'text', text }] });
      tool('broken', { content: [{ type: 'text', text: `no index for ${TOKEN}` }], isError: true });
      tool('erase', { content: [] });
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(request, response);
    });
    const env = { PULLCORD_MCP_TEAM_WIKI_URL: url, PULLCORD_MCP_TEAM_WIKI_TOKEN: TOKEN };
    return { calls, mcp: mcpFrom((name) => env[name]) };
  }

  test('a listed tool gives an observation, capped and redacted, and no other is offered or called', async () => {
    const { calls, mcp } = await wiki();
    const use = (tool) => ({
      tool: `team-wiki.${tool}`,
      arguments: { service: 'search', input: { words: 'pool' } },
    });
    const world = await modelWorld(
      'gemini',
      inOrder(use('erase'), use('search'), use('broken'), { abstain: 'Unsure.' }),
      {
        settings: { mcpServers: { 'team-wiki': { readOnlyTools: ['search', 'broken'] } } },
        ports: { mcp },
      },
    );
    await world.leak();
    const { observations, declined } = await world.record('search', 'diagnosis');
    expect(calls).toEqual(['search', 'broken'].map((name) => [name, 'pool', `Bearer ${TOKEN}`]));
    expect(observations.filter(({ tool }) => tool === 'mcp')).toMatchObject([
      { query: 'team-wiki.search {"words":"pool"}', result: { status: 'ok', cut: true } },
      { result: { status: 'failed', error: 'no index for [redacted]' } },
    ]);
    expect(declined.code).toBe('weak-evidence');
    const { system, turns } = world.server.requests.at(-1);
    expect(system).toMatch(/team-wiki\.search\(service, input\): Does search\..*"words"/);
    expect(system).not.toContain('erase');
    expect(turns[4]).toContain(
      'The pool leaks on Tuesdays. [redacted] password=[redacted] see=more',
    );
    expect(JSON.stringify(observations)).not.toMatch(/plain-words|wiki-pw/);
  });

  test("doctor fails a server with Ollama's default context", async () => {
    const { models } = await modelServer('openai', () => ({ ready: true }), {
      count: counting(4096),
    });
    const world = await modelWorld('openai');
    const { config } = await world.app.records.latest.rules();
    const findings = await checkReasoner(config, {
      models,
      read: async () => {},
      clock: world.clock,
    });
    expect(faults(findings)).toEqual([expect.stringMatching(/4096 tokens.*OLLAMA_CONTEXT_LENGTH/)]);
  });

  test('doctor tries each model, prompt and server, and a review lists what they newly reach', async () => {
    const { calls, mcp } = await wiki();
    const script = ({ model }, http) =>
      model === 'checker' ? http.fail(404, 'No such model') : { ready: true };
    const mcpServers = {
      'team-wiki': { readOnlyTools: ['search', 'serch'] },
      unset: { readOnlyTools: ['x'] },
    };
    const world = await modelWorld('openai', script, { check: true, settings: { mcpServers } });
    const { config } = await world.app.records.latest.rules();
    const read = async (path) => (path === 'prompts/ask.md' ? 'a\0b\0' : undefined);
    const findings = await checkReasoner(config, {
      models: world.server.models,
      mcp,
      read,
      clock: world.clock,
    });
    expect(findings[0].message).toBe('openai:scripted answers in JSON.');
    expect(faults(findings)).toEqual([
      'fail reasoner: openai:checker: the server answered 404: No such model',
      'fail reasoner: prompts/ask.md is not UTF-8 text. Save it as UTF-8.',
      'fail reasoner: The MCP server team-wiki has no serch.',
      "fail reasoner: The MCP server unset: Set PULLCORD_MCP_UNSET_URL to the MCP server's address.",
    ]);
    expect(calls).toEqual([]);

    const before = {
      ...config,
      settings: {
        ...config.settings,
        models: {},
        mcpServers: { 'team-wiki': mcpServers['team-wiki'] },
      },
    };
    expect(newAllowances(before, config)).toEqual([
      'evidence is sent to a model, through openai',
      'a model may call x on the MCP server unset',
    ]);
  });
});

describe('pullcord mcp', () => {
  async function connect(transport) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(transport);
    onTestFinished(() => client.close());
    const use = async (name, input = {}) => {
      const { content, isError } = await client.callTool({ name, arguments: input });
      return isError ? { error: content[0].text } : JSON.parse(content[0].text);
    };
    return { client, use };
  }

  test('serves the read-only tools and the records, as they are at each call', async () => {
    const world = await modelWorld('openai', inOrder(LEAK));
    const [ours, theirs] = InMemoryTransport.createLinkedPair();
    await mcpServer(world.readOnlyContext(), '1').connect(ours);
    const { client, use } = await connect(theirs);
    const { tools } = await client.listTools();
    expect(tools.every(({ annotations }) => annotations.readOnlyHint)).toBe(true);
    expect((await use('incidents')).result).toEqual({ status: 'empty' });

    await world.print('search', 'INFO using token=abcdef123456');
    await world.leak();
    await world.pull('search');
    const [{ id }] = (await use('incidents', { service: 'search' })).result.data;
    expect((await use('incident', { id })).result.data).toMatchObject({
      state: 'open',
      hypotheses: [{ cause: 'pool-leak in search' }],
    });
    expect((await use('services')).result.data.services).toContain('cart');
    expect(JSON.stringify(await use('logs', { service: 'search' }))).toContain('token=[redacted]');
    expect((await use('query', { service: 'cart', query: 'up' })).error).toBe(
      'The queries are error-rate, saturation.',
    );
    expect((await use('field', { service: 'cart' })).error).toContain('not found');
    expect(world.shop.cluster.writes).toEqual([]);
  });

  test('speaks over stdio, and gives the records with no cluster', async () => {
    const dir = join(freshMachine(), 'ops');
    await initLocal(dir);
    const { use } = await connect(new StdioClientTransport(commandFor(['-C', dir, 'mcp'])));
    expect(await use('incidents')).toMatchObject({
      handle: 'incidents',
      result: { status: 'empty' },
    });
    expect((await use('incident', { id: 'cart-000000' })).result).toEqual({ status: 'empty' });
  });
});
