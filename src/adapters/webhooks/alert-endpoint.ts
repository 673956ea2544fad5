import type { IncomingMessage } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf, TooLarge, UserError } from '../../core/base/errors.ts';
import { limitValues, withExactNumbers } from '../../core/base/json-bytes.ts';
import { mutex } from '../../core/base/mutex.ts';
import type { Severity } from '../../core/base/severity.ts';
import type { Time } from '../../core/base/time.ts';
import type { LoadedConfig } from '../../core/config/config.ts';
import { WEBHOOK } from '../../core/detect/alerts.ts';
import type { RawNotification, Report } from '../../core/detect/intake.ts';
import {
  alertsIn,
  checkNotification,
  highestSeverityIn,
  MAX_ALERTS,
} from '../../core/detect/notification.ts';
import { redactAndCap } from '../../core/redact/redact.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';
import type { Spool } from '../../ports/spool.ts';
import type { Health } from '../../runtime/health.ts';
import { missingPaths, parseMapped } from './mapped.ts';
import { bodyReader, HttpError, LARGE_BODY, MIB } from './requests.ts';

/** Limit: A request with alerts gets 413 if its body is larger. */
export const MAX_BODY_BYTES = 16 * MIB;

/** Limit: All the alert bodies that are being read share this much memory, and the next gets 503. */
const MAX_HELD_BYTES = 128 * MIB;

/** Limit: A body with more JSON values gets 413. The largest body of real alerts holds about half as many. */
export const MAX_VALUES = 1_500_000;

/** A mapping makes a report of as little as ten bytes, so those that wait for the disk are counted too. */
const MAX_ALERTS_IN_MEMORY = 1.5 * MAX_ALERTS;

export interface AlertOptions {
  spool: Pick<Spool, 'append'>;
  clock: Clock;
  log: Log;
  /** Is given the highest severity among them. */
  onAlerts: (severity: Severity) => void;
  health?: Health;
  /** Nothing, until the repository has been read. */
  rules?: () => Promise<LoadedConfig | undefined>;
}

interface Taken {
  items: (Report | RawNotification)[];
  /** How many alerts the sender says that it left out. */
  truncated: number;
  /** For the source's health. */
  counts?: Record<string, number>;
}

type Parser = (body: Buffer, receivedAt: Time) => Taken;

const utf8 = new TextDecoder();

function notificationParser(sender: RawNotification['sender']): Parser {
  return (bytes, receivedAt) => {
    const body = utf8.decode(bytes);
    const { alerts, severity, truncated } = checkNotification(sender, JSON.parse(body));
    return { items: alerts > 0 ? [{ sender, receivedAt, alerts, severity, body }] : [], truncated };
  };
}

async function parserFor(name: string, { rules }: AlertOptions): Promise<Parser> {
  if (name === 'alertmanager' || name === 'grafana') return notificationParser(name);
  const loaded = await rules?.();
  if (!loaded?.ok)
    throw new HttpError(503, 'The config that holds the mappings cannot be read at the moment.');
  const { webhooks } = loaded.config.settings.sources;
  const mapping = Object.hasOwn(webhooks, name) ? webhooks[name] : undefined;
  if (!mapping) throw new HttpError(404, 'sources.webhooks in pullcord.yaml has no such name.');
  // Read at once, since the mapping may have changed by the time that the alerts are filed.
  return (bytes, receivedAt) => {
    const body: unknown = JSON.parse(utf8.decode(withExactNumbers(bytes)));
    const items = parseMapped(name, mapping, body, receivedAt);
    return { items, truncated: 0, counts: missingPaths(mapping, body) };
  };
}

function parseBody(body: Buffer, parse: Parser, receivedAt: Time): Taken {
  try {
    limitValues(body, MAX_VALUES);
    return parse(body, receivedAt);
  } catch (error) {
    // JSON.parse quotes the text around its mistake, which could be a secret.
    if (error instanceof SyntaxError) throw new HttpError(400, 'The body is not valid JSON.');
    if (!(error instanceof UserError)) throw error;
    throw new HttpError(error instanceof TooLarge ? 413 : 400, error.message);
  }
}

/** Gives what puts a request's alerts on disk, and words the answer. */
export function alertEndpoint(
  options: AlertOptions,
): (request: IncomingMessage, name: string) => Promise<string> {
  const { spool, clock, health, log } = options;
  const withBody = bodyReader({ each: MAX_BODY_BYTES, together: MAX_HELD_BYTES });
  const oneAtATime = mutex();
  let inMemory = 0;

  async function spoolBody(body: Buffer, parse: Parser, receivedAt: Time): Promise<Taken> {
    if (inMemory >= MAX_ALERTS_IN_MEMORY)
      throw new HttpError(503, 'Too many alerts are arriving at once. Try again shortly.');
    const taken = parseBody(body, parse, receivedAt);
    if (taken.items.length === 0) return taken;
    inMemory += taken.items.length;
    try {
      await spool.append(taken.items);
      return taken;
    } catch (error) {
      throw new HttpError(503, `The alerts could not be put on disk: ${messageOf(error)}`);
    } finally {
      inMemory -= taken.items.length;
    }
  }

  function take(request: IncomingMessage, parse: Parser): Promise<Taken> {
    return withBody(request, (body) => {
      const receivedAt = clock.now();
      if (body.length <= LARGE_BODY) return spoolBody(body, parse, receivedAt);
      // Parsed, a body is many times its size. Between two large ones, the small ones are answered.
      return oneAtATime(async () => {
        await nextTurn();
        return spoolBody(body, parse, receivedAt);
      });
    });
  }

  return async (request, name) => {
    const [source, parse] = [WEBHOOK + name, await parserFor(name, options)];
    const { items, truncated, counts } = await take(request, parse).catch(
      async (error: unknown) => {
        const { value: reason } = await redactAndCap(messageOf(error));
        health?.note(source, { error: reason, counts: { 'refused deliveries': 1 } });
        throw error;
      },
    );
    health?.note(source, { counts: { 'truncated alerts': truncated, ...counts } });
    options.onAlerts(highestSeverityIn(items));
    if (truncated === 0) return `Accepted ${alertsIn(items)}.`;
    log.warn(
      { source, truncated },
      'the sender left alerts out of a notification; set max_alerts to 0',
    );
    return `Accepted ${alertsIn(items)}. The sender left out ${truncated}.`;
  };
}
