import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { McpServers, ModelSettings } from '../../../../src/core/config/models.ts';
import { modelsFrom } from '../../../../src/entry/models.ts';
import { counting, KEY, listen, modelServer, PROVIDERS } from '../../../support/model-server.ts';

const PROMPT = {
  system: 'Be brief.',
  turns: ['user', 'model', 'user'].map((role, index) => ({ role, text: `turn ${index}` })),
};

async function ask({ models, choice }, signal = new AbortController().signal) {
  return (await models.connect(choice)).reply(PROMPT, { maxTokens: 300, signal });
}

describe.each(PROVIDERS)('%s', (provider) => {
  test('sends the conversation with its key, and gives the reply and its tokens', async () => {
    const server = await modelServer(provider, () => 'hello');
    expect(await ask(server)).toEqual({ text: 'hello', tokens: 1000 });
    expect(server.requests).toMatchObject([
      {
        model: 'scripted',
        key: KEY,
        system: 'Be brief.',
        turns: ['turn 0', 'turn 1', 'turn 2'],
        maxTokens: 300,
      },
    ]);
  });

  test('names each way to fail, retries none, and never repeats the key', async () => {
    const server = await modelServer(provider);
    for (const [script, code, message] of [
      [
        (_, http) => http.fail(429, 'Out of quota'),
        'quota',
        'the server answered 429: Out of quota',
      ],
      [(_, http) => http.fail(503, 'Overloaded'), 'unavailable', 'answered 503: Overloaded'],
      [({ key }, http) => http.fail(401, `Wrong: ${key}`), 'unavailable', '401: Wrong: [redacted]'],
      [(_, http) => http.block(), 'blocked', ' said '],
      [
        (_, http) => http.send(200, '<html>', { 'content-type': 'text/html' }),
        'unavailable',
        'does not speak',
      ],
    ]) {
      Object.assign(server, { script, requests: [] });
      await expect(ask(server)).rejects.toMatchObject({
        code,
        message: expect.stringContaining(message),
      });
      expect(server.requests).toHaveLength(1);
    }
  });

  test('follows no redirect, and reads no huge response', async () => {
    const reached = vi.fn((_, response) => response.end());
    const location = await listen(reached);
    const server = await modelServer(provider, (_, http) => http.send(307, '', { location }));
    await expect(ask(server)).rejects.toMatchObject({ code: 'unavailable' });
    expect(reached).not.toHaveBeenCalled();
    server.script = () => 'x'.repeat(2 ** 21);
    await expect(ask(server)).rejects.toThrow('too large');
  });

  test('gives up a request when told to', async () => {
    const stop = new AbortController();
    const server = await modelServer(provider, () => stop.abort());
    await expect(ask(server, stop.signal)).rejects.toThrow();
  });
});

test("sends an OpenAI-compatible server nothing from the SDK's own variables", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID'])
    vi.stubEnv(`OPENAI_${name}`, 'borrowed');
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-gateway: borrowed');
  const server = await modelServer('openai', () => 'hello');
  delete server.env.PULLCORD_OPENAI_KEY;
  await ask(server);
  expect(server.requests[0].key).toBeUndefined();
  expect(JSON.stringify(server.requests)).not.toContain('borrowed');
});

test('uses the newer name for the token limit where the older is refused', async () => {
  const server = await modelServer('openai', ({ maxTokens }, http) =>
    maxTokens ? http.fail(400, "Use 'max_completion_tokens' instead.") : 'hello',
  );
  expect((await ask(server)).text).toBe('hello');
  expect(server.requests[1].body.max_completion_tokens).toBe(300);
});

test.each(['MALFORMED_FUNCTION_CALL', 'UNEXPECTED_TOOL_CALL', 'MALFORMED_RESPONSE'])(
  "takes Gemini's %s for an empty reply, which is asked for again",
  async (finishReason) => {
    const answer = { candidates: [{ finishReason }], usageMetadata: { totalTokenCount: 40 } };
    const server = await modelServer('gemini', (_, http) => http.send(200, answer));
    expect(await ask(server)).toEqual({ text: '', tokens: 40 });
  },
);

test.each([
  [
    {
      message: {
        content: [
          { type: 'thinking', thinking: [{ type: 'text', text: '{"guess": 1}' }] },
          { type: 'reasoning', text: '{"guess": 2}' },
          { type: 'text', text: 'hel' },
          { type: 'text', text: 'lo' },
        ],
      },
    },
    'hello',
  ],
  [{ message: { content: [] } }, ''],
  [{ finish_reason: 'malformed_function_call' }, ''],
])('reads only what was said from the choice %j', async (choice, text) => {
  const answer = { choices: [choice], usage: { prompt_tokens: null, total_tokens: null } };
  const server = await modelServer('openai', (_, http) => http.send(200, answer));
  expect(await ask(server)).toEqual({ text });
});

describe('a prompt that the server may have cut', () => {
  const evidence = (lines) => 'The checkout service restarted 12 times.\n'.repeat(lines);
  const promptOf = (...texts) => ({
    system: evidence(80),
    turns: texts.map((text, index) => ({ role: index % 2 ? 'model' : 'user', text })),
  });
  async function connect(count) {
    const server = await modelServer('openai', () => 'hello', { count });
    const model = await server.models.connect(server.choice);
    const options = { maxTokens: 300, signal: new AbortController().signal };
    return { ...server, reply: (...texts) => model.reply(promptOf(...texts), options) };
  }

  test.each([
    ['most of it', [evidence(1500)]],
    ['a little of it', [evidence(290)]],
    ['its first turn', [evidence(260), '{}', evidence(30)]],
  ])('fails when %s was dropped, and names the setting', async (_, texts) => {
    const { reply } = await connect(counting(4096));
    await expect(reply(...texts)).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
    });
  });

  test('fails when a conversation outgrows the context, and loses only its short first turn', async () => {
    const { reply } = await connect(counting(4096));
    await reply(evidence(50));
    await expect(reply(evidence(50), '{}', evidence(240))).rejects.toThrow('read only');
  });

  test.each([
    ['all of it', counting()],
    ['nothing', () => undefined],
    ['zero', () => 0],
  ])('is believed, with no second request, when the server counts %s', async (_, count) => {
    const { reply, requests } = await connect(count);
    expect(await reply(evidence(1500))).toEqual({ text: 'hello', tokens: 1000 });
    expect(requests).toHaveLength(1);
  });

  test('is believed when it only happens to be as long as a context', async () => {
    const { reply, requests } = await connect(counting());
    await reply(evidence(269).padEnd(4096 * 3.5 - evidence(80).length));
    expect(requests).toHaveLength(2);
  });

  test('is believed, after one check, when the server leaves cached tokens out', async () => {
    const cached = new Set();
    const { reply, requests } = await connect((seen) => {
      const known = cached.has(seen.system);
      cached.add(seen.system);
      return known ? 20 : counting()(seen);
    });
    await reply(evidence(300));
    expect(await reply(evidence(300), '{}', 'more')).toEqual({ text: 'hello', tokens: 2000 });
    await reply(evidence(300), '{}', 'more', '{}', 'more');
    expect(requests).toHaveLength(4);
  });
});

test.each([
  ['gemini', {}, 'Set PULLCORD_GEMINI_KEY'],
  ['gemini', { PULLCORD_GEMINI_KEY: 'two\nlines' }, 'a line break'],
  ['openai', { PULLCORD_OPENAI_KEY: KEY }, 'Set PULLCORD_OPENAI_URL'],
  ['openai', { PULLCORD_OPENAI_URL: 'http://me:pw@127.0.0.1/v1' }, 'with no password'],
])('%s says what is wrong with %o', async (provider, env, message) => {
  await expect(modelsFrom((name) => env[name]).connect({ provider, name: 'm' })).rejects.toThrow(
    message,
  );
});

test('a file in git can name no address, program or variable', () => {
  const gemini = (fields) =>
    ModelSettings.safeParse({ diagnose: { provider: 'gemini', ...fields } });
  const server = (fields) =>
    McpServers.safeParse({ wiki: { readOnlyTools: ['search'], ...fields } });
  expect(gemini({}).data.diagnose.name).toBe('gemini-flash-latest');
  expect(server({}).success).toBe(true);
  for (const fields of [{ url: 'http://127.0.0.1' }, { command: 'sh' }, { keyFrom: 'GH_TOKEN' }])
    expect([gemini(fields).success, server(fields).success]).toEqual([false, false]);
  expect(gemini({ name: '../files' }).success).toBe(false);
  expect(server({ readOnlyTools: ['*'] }).success).toBe(false);
});
