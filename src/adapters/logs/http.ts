import type { z } from 'zod';
import { messageOf } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import { accessHeaders, type Access } from '../../runtime/http/access.ts';
import { parseJson, readAnswer } from '../../runtime/http/read-answer.ts';

const TIME_LIMIT = 30 * SECOND;
const MAX_ANSWER_MIB = 128;

export interface Server extends Access {
  /** It may have a path, as behind a gateway. */
  url: string;
}

/** The server answered, and would not do it. It may do less. */
export class Declined extends Error {}

type Ask = <T>(schema: z.ZodType<T>, path: string, body?: object) => Promise<T>;

/** Asks with GET, or with POST if there is a body. */
export function connect(product: string, { url, ...access }: Server): Ask {
  const { origin, pathname } = new URL(url);
  const [base, name] = [origin + pathname.replace(/\/+$/, ''), `${product} at ${origin}`];
  const headers = accessHeaders(product, access);

  async function send(path: string, body?: object): Promise<{ status: number; text: string }> {
    try {
      const response = await fetch(base + path, {
        method: body ? 'POST' : 'GET',
        headers: { ...headers, ...(body && { 'content-type': 'application/json' }) },
        body: body && JSON.stringify(body),
        redirect: 'error',
        signal: AbortSignal.timeout(TIME_LIMIT),
      });
      return { status: response.status, text: await readAnswer(response.body, MAX_ANSWER_MIB) };
    } catch (error) {
      // Fetch says only "fetch failed", and keeps the reason in the cause.
      const reason = messageOf((error instanceof Error && error.cause) || error);
      throw new Error(`The request to ${name} failed: ${reason}.`, { cause: error });
    }
  }

  return async (schema, path, body) => {
    const { status, text } = await send(path, body);
    if (status === 401 || status === 403)
      throw new Error(`${name} refused access (HTTP ${status}). Check its authorization.`);
    if (status !== 200) {
      // One that asks for fewer requests is not sent another at once.
      const Failure = status === 429 ? Error : Declined;
      throw new Failure(`${name} answered ${status}: ${text.slice(0, 4000).trim()}`);
    }
    const answer = schema.safeParse(parseJson(text));
    if (answer.success) return answer.data;
    throw new Error(`${name} did not answer with logs. Check its address and the query.`);
  };
}
