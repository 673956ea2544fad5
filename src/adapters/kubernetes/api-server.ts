import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { messageOf } from '../../core/base/errors.ts';
import { formatDuration, type Duration } from '../../core/base/time.ts';
import { parseJson, readAnswer } from '../system/http/read-answer.ts';
import type { Connection } from './connection.ts';
import { loadKubeconfig, type ClusterOptions } from './kubeconfig.ts';

/** Limit: The largest answer from Kubernetes. A larger one fails the request. */
const MAX_ANSWER_MIB = 128;

interface ApiRequest {
  method: 'GET' | 'PATCH' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, string>;
  /** For `PATCH`, a JSON patch. */
  body?: unknown;
  /** The form of the answer, if not whole objects in JSON. */
  accept?: string;
}

export interface ApiResponse {
  code: number;
  /** `undefined` when the answer was not JSON, as from a proxy in between. */
  body: unknown;
  text: string;
  retryAfter?: string;
  /** The server's Date header. */
  date?: string;
}

/**
 * Exchanges plain JSON with the API server, once for each call. The library gives only the
 * credentials, because its typed clients drop the fields that they don't know.
 */
export class ApiServer {
  readonly config: Connection;
  readonly #server: URL;
  readonly #timeLimit: Duration;

  constructor(options: ClusterOptions, timeLimit: Duration) {
    this.config = loadKubeconfig(options);
    this.#server = new URL(this.config.getCurrentCluster()?.server ?? '');
    this.#timeLimit = timeLimit;
  }

  send(request: ApiRequest, stop?: AbortSignal): Promise<ApiResponse> {
    return this.#within(this.#timeLimit, stop, async (signal) =>
      whole(await this.#open(request, signal)),
    );
  }

  /** For an answer that the server ends after `length`. `read` gets a good one; any other is returned. */
  stream(
    request: ApiRequest,
    stop: AbortSignal,
    length: Duration,
    read: (body: http.IncomingMessage) => Promise<ApiResponse | undefined>,
  ): Promise<ApiResponse | undefined> {
    return this.#within(length + this.#timeLimit, stop, async (signal) => {
      const response = await this.#open(request, signal);
      if (response.statusCode !== 200) return whole(response);
      try {
        return await read(response);
      } catch (error) {
        // Proxies and restarts cut long answers short, which is no fault.
        if (response.errored || error instanceof SyntaxError) return undefined;
        throw error;
      } finally {
        response.destroy();
      }
    });
  }

  async #within<T>(
    limit: Duration,
    stop: AbortSignal | undefined,
    exchange: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const ending = new AbortController();
    const { signal } = ending;
    const end = (): void => ending.abort();
    const timer = setTimeout(end, limit);
    stop?.addEventListener('abort', end);
    if (stop?.aborted) end();
    // A credential plugin takes no signal, so the limit is also raced against the whole exchange.
    const overdue = once(signal, 'abort').then(() => Promise.reject(new Error('overdue')));
    try {
      return await Promise.race([exchange(signal), overdue]);
    } catch (error) {
      const reason = signal.aborted
        ? `no answer within ${formatDuration(limit)}`
        : messageOf(error);
      throw new Error(`The request to Kubernetes at ${this.#server.origin} failed: ${reason}`, {
        cause: error,
      });
    } finally {
      clearTimeout(timer);
      stop?.removeEventListener('abort', end);
    }
  }

  async #open(request: ApiRequest, signal: AbortSignal): Promise<http.IncomingMessage> {
    const headers: Record<string, string> = {
      Accept: request.accept ?? 'application/json',
      'User-Agent': 'pullcord',
    };
    if (request.body !== undefined)
      headers['Content-Type'] =
        request.method === 'PATCH' ? 'application/json-patch+json' : 'application/json';
    const options = { method: request.method, headers, signal };
    const forgetCredentials = await this.config.prepare(options);
    signal.throwIfAborted();

    const url = new URL(this.#server);
    url.pathname = url.pathname.replace(/\/$/, '') + request.path;
    url.search = new URLSearchParams(request.query).toString();
    const transport = url.protocol === 'http:' ? http : https;
    const body = JSON.stringify(request.body);
    // Node sends the body of a DELETE with no length, and the server would then skip its preconditions.
    if (request.body !== undefined) headers['Content-Length'] = String(Buffer.byteLength(body));
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      transport.request(url, options, resolve).on('error', reject).end(body);
    });
    if (response.statusCode === 401) forgetCredentials?.();
    return response;
  }
}

async function whole(response: http.IncomingMessage): Promise<ApiResponse> {
  const { statusCode: code = 0, headers } = response;
  const text = await readAnswer(response, MAX_ANSWER_MIB);
  const { date, 'retry-after': retryAfter } = headers;
  return { code, body: parseJson(text), text, retryAfter, date };
}
