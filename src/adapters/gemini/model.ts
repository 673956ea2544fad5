// The only file that knows this SDK, which is no longer maintained. Its successor needs Node 22.
import {
  GoogleGenerativeAI,
  GoogleGenerativeAIError,
  GoogleGenerativeAIFetchError,
  type EnhancedGenerateContentResponse,
} from '@google/generative-ai';
import { ModelFailure, type Model, type Reply } from '../../ports/model.ts';

/** The model took the talk of tools for Gemini's own function calling, or garbled its reply. */
const SLIPS = [
  'MALFORMED_FUNCTION_CALL',
  'UNEXPECTED_TOOL_CALL',
  'TOO_MANY_TOOL_CALLS',
  'MALFORMED_RESPONSE',
];

/** Any other reason to finish means that the reply was withheld. The SDK knows only some of them. */
const UNHINDERED = ['STOP', 'MAX_TOKENS', 'FINISH_REASON_UNSPECIFIED'];

function replyOf({
  candidates,
  promptFeedback,
  usageMetadata,
}: EnhancedGenerateContentResponse): Reply {
  const [candidate] = candidates ?? [];
  const finish: string = promptFeedback?.blockReason ?? candidate?.finishReason ?? 'STOP';
  const tokens = usageMetadata?.totalTokenCount;
  if (SLIPS.includes(finish)) return { text: '', tokens };
  if (!UNHINDERED.includes(finish)) throw new ModelFailure('blocked', `Gemini said ${finish}`);
  // A model that spent all its tokens on thinking sends no content, whatever the SDK's types say.
  const content = candidate?.content as
    { parts?: { text?: string; thought?: boolean }[] } | undefined;
  const spoken = (content?.parts ?? []).filter(({ thought }) => !thought);
  return { text: spoken.map(({ text }) => text).join(''), tokens };
}

function failureOf(error: unknown): ModelFailure {
  if (error instanceof SyntaxError)
    return new ModelFailure('unavailable', "the server does not speak Gemini's protocol");
  // The SDK wraps only what goes wrong before the body is read.
  if (!(error instanceof GoogleGenerativeAIError))
    return new ModelFailure('bad-reply', "the server's response was too large, or cut off");
  if (!(error instanceof GoogleGenerativeAIFetchError))
    return new ModelFailure('unavailable', 'the server could not be reached');
  // The message starts with the address, which may hold a secret of a proxy's.
  const said = /: \[\d{3} [^\]]*\] (.*)/s.exec(error.message)?.[1] ?? '';
  return ModelFailure.ofStatus(error.status ?? 0, said);
}

/** The SDK cannot be given a fetch. It takes the global one before its first await, and keeps it. */
function withFetch<T>(fetch: typeof globalThis.fetch, begin: () => T): T {
  const usual = globalThis.fetch;
  globalThis.fetch = fetch;
  try {
    return begin();
  } finally {
    globalThis.fetch = usual;
  }
}

export function geminiModel(
  name: string,
  { key, url, fetch }: { key: string; url?: string; fetch: typeof globalThis.fetch },
): Model {
  const model = new GoogleGenerativeAI(key).getGenerativeModel({ model: name }, { baseUrl: url });
  return {
    async reply({ system, turns }, { maxTokens, signal }) {
      const request = {
        systemInstruction: system,
        contents: turns.map(({ role, text }) => ({ role, parts: [{ text }] })),
        generationConfig: { maxOutputTokens: maxTokens },
      };
      const { response } = await withFetch(fetch, () =>
        model.generateContent(request, { signal }),
      ).catch((error: unknown) => {
        throw failureOf(error);
      });
      return replyOf(response);
    },
  };
}
