import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import type { WebhookHandler } from '../adapters/github/app.ts';
import { messageOf, UserError } from '../core/base/errors.ts';
import { MINUTE, SECOND } from '../core/base/time.ts';
import { alertEndpoint, type AlertOptions } from './alert-endpoint.ts';
import type { Pages } from './probes.ts';
import { bodyReader, demandToken, HttpError, MIB } from './requests.ts';

/** GitHub sends no event larger than 25 MiB. Anyone can send here, so these take none of the alerts' memory. */
export const GITHUB_BODIES = { each: 25 * MIB, together: 64 * MIB };

/** How long a refused sender has to finish sending. Cut off sooner, it might never read the answer. */
const LINGER = 2 * SECOND;

export interface ServerOptions extends AlertOptions {
  host: string;
  port: number;
  token: string;
  github?: WebhookHandler;
  /** Answered to a GET. Only `/readyz` needs no token, since the kubelet sends none. */
  pages?: Pages;
}

const PLAIN_TEXT = 'text/plain; charset=utf-8';

function answer(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': PLAIN_TEXT }).end(`${text}\n`);
}

/** The rest of the body is thrown away as it comes, and the connection is not used again. */
function refuse(response: ServerResponse, status: number, reason: string): void {
  const text = `${reason}\n`;
  response.writeHead(status, {
    'content-type': PLAIN_TEXT,
    'content-length': Buffer.byteLength(text),
    connection: 'close',
  });
  response.write(text);
  const timer = setTimeout(() => response.end(), LINGER);
  finished(response.req.resume(), () => {
    clearTimeout(timer);
    response.end();
  });
}

function router(
  options: ServerOptions,
): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  const { token, pages, github } = options;
  const [takeAlerts, withEvent] = [alertEndpoint(options), bodyReader(GITHUB_BODIES)];
  return async (request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    const target = `${request.method ?? ''} ${path}`;
    const page = request.method === 'GET' ? pages?.[path] : undefined;
    if (page) {
      if (path !== '/readyz') demandToken(request, token);
      const { status, text, type = PLAIN_TEXT } = await page();
      response.writeHead(status, { 'content-type': type }).end(text);
    } else if (target === 'GET /healthz') {
      answer(response, 200, 'ok');
    } else if (target.startsWith('POST /alerts/')) {
      demandToken(request, token);
      answer(response, 202, await takeAlerts(request, path.slice('/alerts/'.length)));
    } else if (target === 'POST /webhooks/github' && github) {
      // Read here, since Probot would take a body of any size before it checks the signature.
      await withEvent(request, (body) =>
        github(Object.assign(request, { body: body.toString() }), response),
      );
    } else {
      throw new HttpError(
        404,
        'There is nothing here. Alerts go to POST /alerts/alertmanager, /alerts/grafana or /alerts/NAME.',
      );
    }
  };
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const route = router(options);
  const server = createServer({ requestTimeout: MINUTE }, (request, response) => {
    route(request, response).catch((error: unknown) => {
      const status = error instanceof HttpError ? error.status : 500;
      if (status !== 404)
        options.log[status >= 500 ? 'error' : 'warn'](
          { status, reason: messageOf(error) },
          'refused a request',
        );
      if (!response.headersSent) refuse(response, status, messageOf(error));
    });
  });
  try {
    await once(server.listen(options.port, options.host), 'listening');
  } catch (error) {
    throw new UserError(
      `Cannot listen on ${options.host}:${options.port} (${messageOf(error)}). Choose another with --port or --host.`,
    );
  }
  return server;
}
