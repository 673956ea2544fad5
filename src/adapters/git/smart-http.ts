import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/base/errors.ts';
import { MINUTE, SECOND, type Duration } from '../../core/base/time.ts';
import { packetsIn } from './packets.ts';

// Git's protocol over HTTP, as gitprotocol-http(5) gives it. isomorphic-git's client will not do:
// it keeps in memory whatever has arrived and is not yet read.

export interface Server {
  url: string;
  /** Asked before each request, since a token lasts only an hour. Given one that was refused, it may renew it. */
  token: (refused?: string) => Promise<string>;
  tokenLag?: Duration;
}

type Service = 'upload-pack' | 'receive-pack';

export interface Connection {
  call(service: Service, request: Uint8Array[]): AsyncIterable<Buffer>;
  /** The hash that names the repository's objects. */
  objectFormat(): Promise<string>;
}

/** Limit: A fetch or a push that is silent for this long fails, and is tried again. */
const TIMEOUT = MINUTE;

/** The body must be read, or the connection is held until it times out. */
async function exchange(
  url: string,
  request: RequestInit,
): Promise<{ status: number; body: AsyncIterable<Uint8Array> }> {
  const stop = new AbortController();
  const silence = setTimeout(() => stop.abort(new Error('it was silent for a minute')), TIMEOUT);
  function lost(error: unknown): never {
    clearTimeout(silence);
    const why = messageOf((error as Error).cause ?? error);
    throw new Error(`The connection to ${new URL(url).host} failed: ${why}`, { cause: error });
  }

  const response = await fetch(url, { ...request, signal: stop.signal }).catch(lost);
  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      for await (const chunk of response.body ?? []) {
        silence.refresh();
        yield chunk;
      }
    } catch (error) {
      lost(error);
    } finally {
      clearTimeout(silence);
    }
  }
  return { status: response.status, body: body() };
}

async function startOf(body: AsyncIterable<Uint8Array>): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const chunk of body) if ((start = Buffer.concat([start, chunk])).length > 4096) break;
  return start.toString();
}

function failure(url: string, service: Service, status: number, body: string): Error {
  // Not a `UserError`, which would end a start: the API has just shown that the repository is there.
  if (status === 404) return new Error(`${url} was not found, or the App is not installed on it.`);
  const what = service === 'upload-pack' ? 'a fetch' : 'a push';
  // GitHub says why in one plain line. A proxy's page would say nothing in so few.
  const [why = ''] = /^[^<{\n]{1,300}/.exec(body) ?? [];
  return new Error(`The forge answered ${what} with HTTP ${status}. ${why}`.trim());
}

/** How long GitHub's git servers may take to learn of a token that its API has just made. */
const TOKEN_LAG = 15 * SECOND;

/** How long to wait before sending the same token again, if at all. A newer one would lag too. */
export function pauseForToken(status: number, age: Duration, lag: Duration): Duration | undefined {
  if (![401, 403, 404].includes(status) || age >= lag) return undefined;
  return Math.min(Math.max(age, 100), 3 * SECOND, lag - age);
}

export function connect({ url, token: tokenNow, tokenLag = TOKEN_LAG }: Server): Connection {
  let newest = { token: '', since: 0 };

  async function tokenFor(refused?: string): Promise<typeof newest> {
    const token = await tokenNow(refused);
    if (token !== newest.token) newest = { token, since: performance.now() };
    return newest;
  }

  async function* send(service: Service, request?: Buffer): AsyncGenerator<Uint8Array> {
    const path = request ? `git-${service}` : `info/refs?service=git-${service}`;
    const headers = {
      'user-agent': 'git/pullcord',
      // Version 2 has no push.
      ...(service === 'upload-pack' && { 'git-protocol': 'version=2' }),
      ...(request && {
        'content-type': `application/x-git-${service}-request`,
        accept: `application/x-git-${service}-result`,
      }),
    };
    let { token, since } = await tokenFor();
    for (let isRenewed = false; ;) {
      const authorization = `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
      const { status, body } = await exchange(`${url}/${path}`, {
        method: request ? 'POST' : 'GET',
        headers: { ...headers, authorization },
        body: request,
      });
      if (status === 200) {
        yield* body;
        return;
      }
      const text = await startOf(body);
      // Installing the App again revokes its tokens.
      if (status === 401 && !isRenewed) {
        const refused = token;
        ({ token, since } = await tokenFor(refused));
        isRenewed = token !== refused;
        if (isRenewed) continue;
      }
      const pause = pauseForToken(status, performance.now() - since, tokenLag);
      if (pause === undefined) throw failure(url, service, status, text);
      await sleep(pause);
    }
  }

  return {
    call: (service, request) => packetsIn(send(service, Buffer.concat(request))),
    objectFormat: async () =>
      /object-format=(\w+)/.exec(await startOf(send('upload-pack')))?.[1] ?? 'sha1',
  };
}
