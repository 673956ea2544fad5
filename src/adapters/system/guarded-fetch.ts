import { messageOf } from '../../core/base/errors.ts';
import { REDACTED } from '../../core/redact/secret-values.ts';

/** Limit: A larger response from a model or an MCP server is an error. */
const MAX_RESPONSE_BYTES = 1024 * 1024;

/** Follows no redirect, which would take a key elsewhere, and stops reading at the size limit. */
export const guardedFetch: typeof fetch = async (input, init) => {
  const response = await fetch(input, { ...init, redirect: 'error' });
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes > MAX_RESPONSE_BYTES) throw new Error('the response is larger than 1 MiB');
      stream.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
};

/** Shorter ones are placeholders, such as "none", and would be found in ordinary words. */
const SHORTEST_KEY = 8;

/** A server may quote the key that it was sent, in a shape that no redaction rule knows. */
export async function withoutKey<T>(key: string | undefined, result: Promise<T>): Promise<T> {
  if (key === undefined || key.length < SHORTEST_KEY) return result;
  try {
    return JSON.parse(JSON.stringify(await result), (_name, value: unknown) =>
      typeof value === 'string' ? value.replaceAll(key, REDACTED) : value,
    ) as T;
  } catch (error) {
    if (error instanceof Error && error.message.includes(key))
      error.message = messageOf(error).replaceAll(key, REDACTED);
    throw error;
  }
}
