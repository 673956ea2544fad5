import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { modelsFrom } from '../../src/entry/models.ts';

export const PROVIDERS = ['gemini', 'openai'];

/** In a shape that no redaction rule knows. */
export const KEY = 'plain-words-open-the-model';

const PROTOCOLS = {
  gemini: {
    read: ({ url, headers }, { systemInstruction, contents, generationConfig }) => ({
      model: /^\/v1beta\/models\/([^/]+):generateContent$/.exec(url)?.[1],
      key: headers['x-goog-api-key'],
      system: systemInstruction.parts[0].text,
      turns: contents.map(({ parts }) => parts[0].text),
      maxTokens: generationConfig.maxOutputTokens,
    }),
    reply: (text, totalTokenCount) => ({
      candidates: [{ content: { role: 'model', parts: [{ text }] }, finishReason: 'STOP' }],
      usageMetadata: { totalTokenCount },
    }),
    blocked: { promptFeedback: { blockReason: 'PROHIBITED_CONTENT' } },
  },
  openai: {
    read: ({ url, headers }, { model, messages: [system, ...turns], ...rest }) => ({
      model: url === '/v1/chat/completions' ? model : undefined,
      key: headers.authorization?.replace('Bearer ', ''),
      system: system.content,
      turns: turns.map(({ content }) => content),
      maxTokens: rest.max_tokens,
    }),
    reply: (content, total_tokens, prompt_tokens) => ({
      choices: [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }],
      usage: { prompt_tokens, total_tokens },
    }),
    blocked: { choices: [{ message: { content: null }, finish_reason: 'content_filter' }] },
  },
};

export async function listen(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Counts a prompt as Ollama does: it drops the oldest turns to fit its context, and then cuts. */
export const counting =
  (context = Infinity) =>
  ({ system, turns }) => {
    const from = (first) => Math.ceil([system, ...turns.slice(first)].join('').length / 3.5);
    const fitting = turns.findIndex((_, first) => from(first) <= context);
    return fitting < 0 ? context : from(fitting);
  };

/** Replies in order, and then the last one for ever. */
export const inOrder =
  (...replies) =>
  ({ turns }) =>
    replies[Math.min((turns.length - 1) / 2, replies.length - 1)];

/**
 * A scripted model on loopback, behind the real SDK. `script` gives text, an object to send as JSON
 * text, or nothing once it has answered through `http` or means to hang.
 */
export async function modelServer(provider, script, { tokens = 1000, count = counting() } = {}) {
  const protocol = PROTOCOLS[provider];
  const server = { script, requests: [] };
  const url = await listen(async (request, response) => {
    const body = await json(request);
    const seen = { ...protocol.read(request, body), headers: request.headers, body };
    server.requests.push(seen);
    const send = (status, value, headers) =>
      void response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(typeof value === 'string' ? value : JSON.stringify(value));
    const fail = (status, message) => send(status, { error: { code: status, message } });
    if (!seen.model) return fail(404, 'no such path');
    const reply = await server.script(seen, {
      send,
      fail,
      block: () => send(200, protocol.blocked),
    });
    if (reply === undefined) return;
    const text = typeof reply === 'string' ? reply : JSON.stringify(reply);
    send(200, protocol.reply(text, tokens, count(seen)));
  });
  const prefix = `PULLCORD_${provider.toUpperCase()}`;
  const env = {
    [`${prefix}_URL`]: provider === 'openai' ? `${url}/v1` : url,
    [`${prefix}_KEY`]: KEY,
  };
  return Object.assign(server, {
    env,
    choice: { provider, name: 'scripted' },
    models: modelsFrom((name) => env[name]),
    /** All that the model was sent. */
    prompts: () => JSON.stringify(server.requests.map(({ body }) => body)),
  });
}
