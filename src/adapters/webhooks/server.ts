import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import type { ForgeWebhook } from '../../ports/forge-definition.ts';
import { alertEndpoint, type AlertOptions } from './alert-endpoint.ts';
import { bodyReader, demandToken, HttpError, MIB } from './requests.ts';

/** Anyone can send to the forge's webhook, so its bodies take none of the alerts' memory. */
const WEBHOOK_MEMORY = 64 * MIB;

/** Limit: A sender that takes longer to send its request gets 408. */
const REQUEST_TIMEOUT = MINUTE;

/** How long a refused sender has to finish sending. Cut off sooner, it might never read the answer. */
const LINGER = 2 * SECOND;

/** How long a sender has to finish its request, once Pullcord is stopping. */
const SHUTDOWN_GRACE = 10 * SECOND;

interface ServerOptions extends AlertOptions {
  host: string;
  port: number;
  token: string;
  webhook?: ForgeWebhook;
  /**
   * Why an alert sent now would not be kept. Ready means only that it would be. A replica that is on
   * standby, or cut off from the forge or the cluster, or has a broken config, is ready: that is when
   * alerts matter most.
   */
  whyNotReady: () => Promise<string | undefined>;
  metrics: { contentType: string; render: () => Promise<string> };
  /** Is given the status of each request with alerts that is turned away. */
  onAlertsRefused?: (status: number) => void;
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
  const { token, metrics, webhook } = options;
  const takeAlerts = alertEndpoint(options);
  const withDelivery = bodyReader({ each: webhook?.maxBytes ?? 0, together: WEBHOOK_MEMORY });
  return async (request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    const target = `${request.method ?? ''} ${path}`;
    // The kubelet's probes send no token.
    if (target === 'GET /readyz') {
      const why = await options.whyNotReady();
      response
        .writeHead(why === undefined ? 200 : 503, { 'content-type': PLAIN_TEXT })
        .end(why ?? 'ok');
    } else if (target === 'GET /healthz') {
      answer(response, 200, 'ok');
    } else if (target === 'GET /metrics') {
      demandToken(request, token);
      const text = await metrics.render();
      response.writeHead(200, { 'content-type': metrics.contentType }).end(text);
    } else if (target.startsWith('POST /alerts/')) {
      demandToken(request, token);
      answer(response, 202, await takeAlerts(request, path.slice('/alerts/'.length)));
    } else if (webhook && target === `POST ${webhook.path}`) {
      await withDelivery(request, (body) => webhook.handle(request, response, body));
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
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT }, (request, response) => {
    response.on('finish', () => {
      if (request.url?.startsWith('/alerts/') && response.statusCode >= 400)
        options.onAlertsRefused?.(response.statusCode);
    });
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

/** Answers the requests that are under way, and lets no sender keep its connection. */
export async function stopServer(server: Server): Promise<void> {
  server.prependListener('request', (_request, response: ServerResponse) =>
    response.setHeader('connection', 'close'),
  );
  const timers = [
    setInterval(() => server.closeIdleConnections(), 100),
    setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE),
  ];
  await once(server.close(), 'close');
  for (const timer of timers) clearTimeout(timer);
}
