import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import getRawBody from 'raw-body';
import type { WebhookHandler } from '../adapters/github/app.ts';
import { parseMapped } from '../adapters/webhooks/mapped.ts';
import { WEBHOOK } from '../core/alerts.ts';
import type { LoadedConfig } from '../core/config/config.ts';
import { messageOf, UserError } from '../core/errors.ts';
import type { Parcel, Report } from '../core/intake.ts';
import { alertsIn, checkNotification } from '../core/notification.ts';
import type { Time } from '../core/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';
import type { Spool } from '../ports/spool.ts';
import type { Health } from '../runtime/health.ts';
import { redactAndCap } from '../tools/redact-and-cap.ts';
import type { Pages } from './probes.ts';

export const MAX_BODY_BYTES = 16 * 1024 * 1024;

const MAX_BYTES_IN_FLIGHT = 16 * MAX_BODY_BYTES;

/** GitHub sends no event larger than this. */
const MAX_GITHUB_BYTES = 25 * 1024 * 1024;

export interface ServerOptions {
  host: string;
  port: number;
  token: string;
  spool: Spool;
  clock: Clock;
  log: Log;
  onAlerts: () => void;
  health?: Health;
  /** Nothing, until the repository has been read. */
  rules?: () => Promise<LoadedConfig | undefined>;
  github?: WebhookHandler;
  /** Answered to a GET. Only `/readyz` needs no token, since the kubelet sends none. */
  pages?: Pages;
}

interface Serving extends ServerOptions {
  bytesInFlight: number;
}

class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** With Basic authentication the token is the password, and the user can be anyone. */
function hasToken({ headers }: IncomingMessage, token: string): boolean {
  const [, scheme, value = ''] = /^(Bearer|Basic) +(.*)$/i.exec(headers.authorization ?? '') ?? [];
  const given =
    scheme?.toLowerCase() === 'basic'
      ? (/:(.*)/s.exec(Buffer.from(value, 'base64').toString())?.[1] ?? '')
      : value;
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(hash(given), hash(token));
}

function demandToken(request: IncomingMessage, token: string): void {
  if (!hasToken(request, token))
    throw new HttpError(
      401,
      'Send the alert token as "Authorization: Bearer TOKEN", or as the password of Basic authentication.',
    );
}

async function readBody(request: IncomingMessage, limit: number): Promise<string> {
  try {
    return await getRawBody(request, {
      limit,
      length: request.headers['content-length'],
      encoding: 'utf8',
    });
  } catch (error) {
    const tooLarge = (error as { status?: number }).status === 413;
    throw tooLarge
      ? new HttpError(413, `The body is larger than ${limit / 1024 / 1024} MiB.`)
      : new HttpError(400, messageOf(error));
  }
}

interface Taken {
  items: (Report | Parcel)[];
  /** How many alerts the sender says that it left out. */
  truncated: number;
}

type Parser = (body: string, receivedAt: Time) => Taken;

function parcelFrom(sender: Parcel['sender']): Parser {
  return (body, receivedAt) => {
    const { alerts, truncatedAlerts } = checkNotification(sender, JSON.parse(body));
    const parcel = { sender, receivedAt, alerts: alerts.length, body };
    return { items: alerts.length > 0 ? [parcel] : [], truncated: truncatedAlerts };
  };
}

async function parserFor(name: string, { rules }: ServerOptions): Promise<Parser> {
  if (name === 'alertmanager' || name === 'grafana') return parcelFrom(name);
  const loaded = await rules?.();
  if (!loaded?.ok)
    throw new HttpError(503, 'The config that holds the mappings cannot be read at the moment.');
  const { webhooks } = loaded.config.settings.sources;
  const mapping = Object.hasOwn(webhooks, name) ? webhooks[name] : undefined;
  if (!mapping) throw new HttpError(404, 'sources.webhooks in pullcord.yaml has no such name.');
  // Read at once, since the mapping may have changed by the time that the alerts are filed.
  return (body, receivedAt) => ({
    items: parseMapped(name, mapping, JSON.parse(body), receivedAt),
    truncated: 0,
  });
}

function parseBody(text: string, parse: Parser, { clock }: ServerOptions): Taken {
  try {
    return parse(text, clock.now());
  } catch (error) {
    // JSON.parse quotes the text around its mistake, which could be a secret.
    if (error instanceof SyntaxError) throw new HttpError(400, 'The body is not valid JSON.');
    throw error instanceof UserError ? new HttpError(400, error.message) : error;
  }
}

async function spoolAlerts(
  request: IncomingMessage,
  parse: Parser,
  options: Serving,
): Promise<Taken> {
  // A body is held in memory until it is on disk. One of unknown length may be the largest.
  const size = Math.min(Number(request.headers['content-length'] ?? Infinity), MAX_BODY_BYTES);
  // Alertmanager retries a 5xx and nothing else.
  if (options.bytesInFlight + size > MAX_BYTES_IN_FLIGHT)
    throw new HttpError(503, 'Too many alerts are arriving at once. Try again shortly.');
  options.bytesInFlight += size;
  try {
    const taken = parseBody(await readBody(request, MAX_BODY_BYTES), parse, options);
    if (taken.items.length > 0)
      await options.spool.append(taken.items).catch((error: unknown) => {
        throw new HttpError(503, `The alerts could not be put on disk: ${messageOf(error)}`);
      });
    return taken;
  } finally {
    options.bytesInFlight -= size;
  }
}

async function takeAlerts(
  request: IncomingMessage,
  name: string,
  options: Serving,
): Promise<string> {
  const { token, health, log } = options;
  demandToken(request, token);
  const [source, parse] = [WEBHOOK + name, await parserFor(name, options)];
  const { items, truncated } = await spoolAlerts(request, parse, options).catch(
    async (error: unknown) => {
      const { value: reason } = await redactAndCap(messageOf(error));
      health?.note(source, { error: reason, counts: { 'refused deliveries': 1 } });
      throw error;
    },
  );
  health?.note(source, { counts: { 'truncated alerts': truncated } });
  options.onAlerts();
  if (truncated === 0) return `Accepted ${alertsIn(items)}.`;
  log.warn(
    { source, truncated },
    'the sender left alerts out of a notification; set max_alerts to 0',
  );
  return `Accepted ${alertsIn(items)}. The sender left out ${truncated}.`;
}

function answer(response: ServerResponse, status: number, text: string): void {
  // After a refusal the rest of the body is unread, so the connection cannot be used again.
  response
    .writeHead(status, {
      'content-type': 'text/plain; charset=utf-8',
      ...(status >= 400 && { connection: 'close' }),
    })
    .end(`${text}\n`);
}

async function route(
  request: IncomingMessage,
  response: ServerResponse,
  options: Serving,
): Promise<void> {
  const path = request.url?.split('?')[0] ?? '';
  const target = `${request.method ?? ''} ${path}`;
  const page = request.method === 'GET' ? options.pages?.[path] : undefined;
  if (page) {
    if (path !== '/readyz') demandToken(request, options.token);
    const { status, text, type = 'text/plain; charset=utf-8' } = await page();
    response.writeHead(status, { 'content-type': type }).end(text);
  } else if (target === 'GET /healthz') {
    answer(response, 200, 'ok');
  } else if (target.startsWith('POST /alerts/')) {
    answer(response, 202, await takeAlerts(request, path.slice('/alerts/'.length), options));
  } else if (target === 'POST /webhooks/github' && options.github) {
    // Read here, since Probot would take a body of any size before it checks the signature.
    await options.github(
      Object.assign(request, { body: await readBody(request, MAX_GITHUB_BYTES) }),
      response,
    );
  } else {
    throw new HttpError(
      404,
      'There is nothing here. Alerts go to POST /alerts/alertmanager, /alerts/grafana or /alerts/NAME.',
    );
  }
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const serving = { ...options, bytesInFlight: 0 };
  const server = createServer((request, response) => {
    route(request, response, serving).catch((error: unknown) => {
      const status = error instanceof HttpError ? error.status : 500;
      if (status !== 404)
        options.log[status >= 500 ? 'error' : 'warn'](
          { status, reason: messageOf(error) },
          'refused a request',
        );
      if (!response.headersSent) answer(response, status, messageOf(error));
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
