import { pino, type DestinationStream } from 'pino';
import { stringify } from 'safe-stable-stringify';
import { redactAndCap } from '../../core/redact/redact.ts';
import { REDACTED } from '../../core/redact/secret-values.ts';
import type { Log } from '../../ports/log.ts';

const HOLDS_SECRET = /(TOKEN|SECRET|_KEY|PASSWORD|_HEADERS)$|^PULLCORD_NOTIFY_/;

/** A shorter value would match ordinary words. */
const SHORTEST_SECRET = 8;

export function secretsIn(variables: Record<string, string | undefined>): string[] {
  return Object.entries(variables).flatMap(([name, value = '']) =>
    HOLDS_SECRET.test(name) ? value.trim() : [],
  );
}

/**
 * One JSON object to a line. Every field loses the `secrets` that this process was given, and
 * whatever else looks like one or matches the user's own `patterns`.
 */
export function jsonLog(
  secrets: string[],
  destination?: DestinationStream,
  patterns: () => Promise<string[]> = () => Promise.resolve([]),
): Log {
  const logger = pino(
    { base: undefined, timestamp: false, formatters: { level: (level) => ({ level }) } },
    destination,
  );
  const known = secrets
    .filter(({ length }) => length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  const withoutKnown = (_key: string, value: unknown): unknown => {
    const shown = value instanceof Error ? value.message : value;
    return typeof shown === 'string'
      ? known.reduce((text, secret) => text.replaceAll(secret, REDACTED), shown)
      : shown;
  };

  // Redaction is asynchronous, and lines must keep their order.
  let written = Promise.resolve();
  const at =
    (level: keyof Log): Log[keyof Log] =>
    (fields, message) => {
      const time = new Date().toISOString();
      const copy = JSON.parse(stringify(fields, withoutKnown) ?? '{}') as object;
      written = written.then(async () => {
        const clean = await patterns()
          .then((own) => redactAndCap(copy, own))
          .catch(() => ({ value: { fields: REDACTED } }));
        logger[level]({ time, ...clean.value }, message);
      });
    };
  return { info: at('info'), warn: at('warn'), error: at('error') };
}
