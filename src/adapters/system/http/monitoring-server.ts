import { messageOf, UserError } from '../../../core/base/errors.ts';
import { formatDuration, type Duration } from '../../../core/base/time.ts';
import { readAnswer } from './read-answer.ts';

/** What a monitoring server, or the gateway before it, wants to see on each request. */
export interface Access {
  /** The whole value of the Authorization header. It comes before `token`. */
  authorization?: string;
  /** A bearer token. */
  token?: string;
  /** Whose data it is, on a server that many share, such as Mimir or Loki. */
  tenant?: string;
}

function accessHeaders(
  product: string,
  { authorization, token, tenant }: Access,
): Record<string, string> {
  const [whole, bearer] = [authorization?.trim(), token?.trim()];
  // Fetch would quote a malformed header, and so the secret, in its error.
  if (whole && !/^\w+ [ -~]+$/.test(whole))
    throw new UserError(
      `The ${product} authorization must be one line with a scheme, such as "Bearer …" or "Basic …".`,
    );
  if (bearer && !/^[ -~]+$/.test(bearer))
    throw new UserError(`The ${product} token must be one line of plain ASCII text.`);
  return {
    ...(bearer && { authorization: `Bearer ${bearer}` }),
    ...(whole && { authorization: whole }),
    ...(tenant !== undefined && { 'x-scope-orgid': tenant }),
  };
}

/** What to check when a server gives this status in place of an answer. */
export function suspectOf(status: number): string {
  return status === 401 || status === 403 ? 'token or authorization, and its tenant' : 'address';
}

type Init = Omit<RequestInit, 'headers'> & { headers?: Record<string, string> };

interface MonitoringServer {
  name: string;
  request: (path: string, init?: Init) => Promise<{ response: Response; text: string }>;
}

/** A server that Pullcord reads from. Its `url` may have a path, as behind a gateway. */
export function monitoringServer(
  product: string,
  options: Access & { url: string; timeLimit: Duration; limitMiB: number },
): MonitoringServer {
  const { url, timeLimit, limitMiB, ...access } = options;
  const base = new URL(url);
  const [name, headers] = [`${product} at ${base.origin}`, accessHeaders(product, access)];
  return {
    name,
    async request(path, init) {
      const signal = AbortSignal.timeout(timeLimit);
      const address = new URL(base.origin + base.pathname.replace(/\/+$/, '') + path);
      address.search ||= base.search;
      try {
        const sent = { ...init, headers: { ...headers, ...init?.headers }, signal };
        const response = await fetch(address, sent);
        return { response, text: await readAnswer(response.body, limitMiB) };
      } catch (error) {
        // Fetch says only "fetch failed", and keeps the reason in the cause.
        const reason = signal.aborted
          ? `no answer within ${formatDuration(timeLimit)}`
          : messageOf((error instanceof Error && error.cause) || error);
        throw new Error(`The request to ${name} failed: ${reason}`, { cause: error });
      }
    },
  };
}
