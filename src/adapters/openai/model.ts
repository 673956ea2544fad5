import OpenAI, { APIConnectionError, APIError } from 'openai';
import { z } from 'zod';
import { ModelFailure, type Model, type Prompt, type Reply } from '../../ports/model.ts';
import { fewestTokens, looksCut, missedPadding, padded, type Counted } from './cut-prompt.ts';

/** Of a list of parts, such as a reasoning model's, only those of type `text` are the reply. */
const Content = z.union([
  z.string(),
  z
    .array(z.object({ type: z.string(), text: z.string().nullish() }))
    .transform((parts) => parts.map(({ type, text }) => (type === 'text' ? text : '')).join('')),
]);

/** The SDK checks nothing of a response, and servers that copy the protocol leave parts out. */
const Completion = z.object({
  choices: z.array(
    z.object({
      finish_reason: z.string().nullish(),
      message: z.object({ content: Content.nullish(), refusal: z.string().nullish() }).nullish(),
    }),
  ),
  usage: z
    .object({ prompt_tokens: z.number().nullish(), total_tokens: z.number().nullish() })
    .nullish(),
});

/** The least that every server takes as the limit of a reply. */
const FEW_TOKENS = 16;

/** `read` is how many tokens of the prompt the server says it read. To say none is not to say. */
function replyOf(response: unknown): Reply & { read?: number } {
  const { choices: [choice] = [], usage } = Completion.safeParse(response).data ?? {};
  const { message, finish_reason: finish } = choice ?? {};
  if (!message && !finish)
    throw new ModelFailure('unavailable', "the server does not speak OpenAI's protocol");
  if (finish === 'content_filter' || message?.refusal)
    throw new ModelFailure('blocked', message?.refusal || 'the server said content_filter');
  return {
    text: message?.content ?? '',
    tokens: usage?.total_tokens ?? undefined,
    read: usage?.prompt_tokens || undefined,
  };
}

function failureOf(error: unknown): ModelFailure {
  if (error instanceof APIConnectionError)
    return new ModelFailure('unavailable', 'the server could not be reached');
  if (!(error instanceof APIError) || typeof error.status !== 'number')
    return new ModelFailure(
      'bad-reply',
      "the server's response was too large, cut off or not JSON",
    );
  const said = error.message.replace(/^\d{3} /, '');
  return error.code === 'content_filter'
    ? new ModelFailure('blocked', said)
    : ModelFailure.ofStatus(error.status, said);
}

export function openAiModel(
  name: string,
  { url, key, fetch }: { url: string; key?: string; fetch: typeof globalThis.fetch },
): Model {
  // Each setting is given, or the SDK would take it from an OPENAI_* variable meant for another server.
  const client = new OpenAI({
    baseURL: url,
    apiKey: key ?? 'none',
    adminAPIKey: null,
    organization: null,
    project: null,
    logLevel: 'off',
    maxRetries: 0,
    // That includes OPENAI_CUSTOM_HEADERS, which no setting turns off.
    fetch: (input, init) =>
      fetch(input, {
        ...init,
        headers: {
          accept: 'application/json',
          'content-type': 'application/json',
          ...(key !== undefined && { authorization: `Bearer ${key}` }),
        },
      }),
  });

  async function complete(
    { system, turns }: Prompt,
    { maxTokens, signal }: Parameters<Model['reply']>[1],
  ): Promise<ReturnType<typeof replyOf>> {
    const messages: OpenAI.ChatCompletionMessageParam[] = [
      { role: 'system', content: system },
      ...turns.map(
        ({ role, text }) =>
          ({ role: role === 'user' ? role : 'assistant', content: text }) as const,
      ),
    ];
    const ask = (limit: string): Promise<unknown> =>
      client.chat.completions.create({ model: name, messages, [limit]: maxTokens }, { signal });
    // Every compatible server knows the older name, and OpenAI's newer models refuse it.
    const response = await ask('max_tokens')
      .catch((error: unknown) => {
        if (error instanceof APIError && error.message.includes('max_completion_tokens'))
          return ask('max_completion_tokens');
        throw error;
      })
      .catch((error: unknown) => {
        throw failureOf(error);
      });
    return replyOf(response);
  }

  let last: Counted | undefined;
  let countsOnlyUncached = false;
  return {
    async reply(prompt, options) {
      const { read, text, tokens } = await complete(prompt, options);
      if (read === undefined || countsOnlyUncached) return { text, tokens };
      const before = last;
      last = { prompt, read };
      if (!looksCut(last, before)) return { text, tokens };
      const check = await complete(padded(prompt), { ...options, maxTokens: FEW_TOKENS });
      const readAfresh = check.read ?? 0;
      if (missedPadding(read, readAfresh) || readAfresh < fewestTokens(prompt))
        throw new ModelFailure(
          'unavailable',
          `the server read only ${read} tokens of the prompt. Give the model a context of 32,000 or more, in Ollama with OLLAMA_CONTEXT_LENGTH`,
        );
      countsOnlyUncached = read < fewestTokens(prompt);
      return { text, tokens: tokens && tokens + (check.tokens ?? 0) };
    },
  };
}
