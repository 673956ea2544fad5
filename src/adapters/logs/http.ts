import type { z } from 'zod';
import { SECOND } from '../../core/base/time.ts';
import { monitoringServer, type Access } from '../system/http/monitoring-server.ts';
import { parseJson } from '../system/http/read-answer.ts';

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
export function connect(product: string, server: Server): Ask {
  const limits = { timeLimit: TIME_LIMIT, limitMiB: MAX_ANSWER_MIB };
  const { name, request } = monitoringServer(product, { ...server, ...limits });
  return async (schema, path, body) => {
    const post = { method: 'POST', headers: { 'content-type': 'application/json' } };
    const init = body && { ...post, body: JSON.stringify(body) };
    const { response, text } = await request(path, { ...init, redirect: 'error' });
    const { status } = response;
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
