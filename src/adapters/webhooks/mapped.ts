import { DateTime } from 'luxon';
import { readDigitTime } from '../../core/base/digit-time.ts';
import { UserError } from '../../core/base/errors.ts';
import { digest, isObject } from '../../core/base/json.ts';
import type { Time } from '../../core/base/time.ts';
import type { Field, Mapping } from '../../core/config/alert-sources.ts';
import { alertSignal, END_OF_TIME, WEBHOOK } from '../../core/detect/alerts.ts';
import type { Report } from '../../core/detect/intake.ts';
import { limitAlerts } from '../../core/detect/notification.ts';

function valueAt(root: unknown, path: string): unknown {
  return path.split(/(?<!\\)\./).reduce<unknown>((value, part) => {
    const key = part.replaceAll('\\.', '.');
    const holds = (isObject(value) || Array.isArray(value)) && Object.hasOwn(value, key);
    return holds ? (value as Record<string, unknown>)[key] : undefined;
  }, root);
}

function listIn({ alerts }: Mapping, body: unknown): unknown {
  return alerts === undefined ? body : valueAt(body, alerts);
}

// Errors name the mapping's paths, and never the body's values, which could be secrets.
function reportOf(source: string, mapping: Mapping, item: unknown, receivedAt: Time): Report {
  function text(field: Field | undefined): string | undefined {
    if (typeof field !== 'string') return field?.value;
    const value = valueAt(item, field) ?? '';
    if (typeof value === 'string') return value || undefined;
    if (typeof value === 'number' || typeof value === 'boolean') return String(value);
    throw new UserError(`${field} holds a list or an object, where text is needed`);
  }

  function required(field: Field): string {
    const value = text(field);
    if (value !== undefined) return value;
    throw new UserError(`${typeof field === 'string' ? field : 'name'} is missing or empty`);
  }

  function time(path: string | undefined): Time | undefined {
    const value = text(path)?.trim();
    // Zero, and Go's year 1, stand for a time that was never set.
    if (value === undefined || Number(value) <= 0) return undefined;
    const at = Number.isNaN(Number(value))
      ? DateTime.fromISO(value.replace(' ', 'T'), { zone: 'utc' }).toMillis()
      : (readDigitTime(value, receivedAt) ?? NaN);
    if (!(at < END_OF_TIME))
      throw new UserError(`${path ?? ''} is neither an ISO 8601 time nor a Unix time`);
    return at > 0 ? at : undefined;
  }

  const own = Object.entries(mapping.labels).map(([name, field]) => [name, text(field)]);
  const all = [...own, ['severity', text(mapping.severity)], ['alertname', required(mapping.name)]];
  const labels = Object.fromEntries(
    all.filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
  const [startedAt, endedAt] = [time(mapping.startedAt), time(mapping.endedAt)];
  const { resolved } = mapping;
  const over = resolved
    ? resolved.is.some((is) => String(is).toLowerCase() === required(resolved.when).toLowerCase())
    : endedAt !== undefined;
  const signal = alertSignal(source, {
    labels,
    annotations: { summary: text(mapping.summary) },
    addresses: {
      runbook: text(mapping.runbook),
      dashboard: text(mapping.dashboard),
      link: text(mapping.link),
    },
    startedAt: startedAt ?? receivedAt,
    endedAt: over ? (endedAt ?? receivedAt) : undefined,
  });
  // Senders lower the severity when they resolve an alert, so it is no part of its identity.
  const identity = mapping.id === undefined ? { ...labels, severity: '' } : required(mapping.id);
  return {
    signal: { ...signal, fingerprint: digest([source, identity]) },
    receivedAt,
    undated: startedAt === undefined,
  };
}

/** Reads any JSON as alerts, through a mapping. Throws a `UserError` for a body that does not fit it. */
export function parseMapped(
  name: string,
  mapping: Mapping,
  body: unknown,
  receivedAt: Time,
): Report[] {
  const misfit = (why: string): UserError =>
    new UserError(`The body does not fit sources.webhooks.${name}: ${why}.`);
  const found = listIn(mapping, body);
  if (!Array.isArray(found) && !isObject(found))
    throw misfit(`${mapping.alerts ?? 'it'} is neither a list nor an object`);
  const items: unknown[] = Array.isArray(found) ? found : [found];
  limitAlerts(items);
  return items.map((item, index) => {
    try {
      return reportOf(WEBHOOK + name, mapping, item, receivedAt);
    } catch (error) {
      throw error instanceof UserError ? misfit(`in alert ${index + 1}, ${error.message}`) : error;
    }
  });
}

/** How many of a body's alerts lack each path that may be left out. A path that is misspelt shows here. */
export function missingPaths(mapping: Mapping, body: unknown): Record<string, number> {
  const { summary, severity, startedAt, runbook, dashboard, link, labels } = mapping;
  const items = [listIn(mapping, body)].flat();
  return Object.fromEntries(
    [summary, severity, startedAt, runbook, dashboard, link, ...Object.values(labels)]
      .filter((field) => typeof field === 'string')
      .map((path) => [
        `alerts without ${path}`,
        items.filter((item) => valueAt(item, path) === undefined).length,
      ]),
  );
}
