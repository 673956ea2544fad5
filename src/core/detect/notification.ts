import { z } from 'zod';
import { TooLarge, UserError } from '../base/errors.ts';
import { isObject } from '../base/json.ts';
import { highestSeverity, type Severity } from '../base/severity.ts';
import type { Time } from '../base/time.ts';
import { alertSignal, severityOf, Timestamp, WEBHOOK, type Alert } from './alerts.ts';
import type { RawNotification, Report } from './intake.ts';

// What Alertmanager posts. Grafana's alerting is built on it, and its body only adds fields.

/** Limit: A request with more alerts is answered 413. An empty spool has room for as many. */
export const MAX_ALERTS = 100_000;

// With each name and value at its longest, they still fit in a record.
/** Limit: An alert with more labels is answered 413. */
export const MAX_LABELS = 1000;

/** `z.record` would copy each one, which is most of what a check costs. */
export const Labels = z.custom<Record<string, string>>(
  (labels) => isObject(labels) && Object.values(labels).every((value) => typeof value === 'string'),
  'expected an object whose values are strings',
);

/** A list whose items are checked one by one. `z.array` would gather a mistake from every one of them. */
export const List = z.custom<unknown[]>(Array.isArray, 'expected a list');

/** Only the fields that are used. Newer builds add others. */
const Notification = z.object({ truncatedAlerts: z.int().min(0).default(0), alerts: List });
const Posted = z.object({
  status: z.enum(['firing', 'resolved']),
  labels: Labels,
  annotations: Labels.nullish(),
  startsAt: Timestamp,
  endsAt: Timestamp.optional(),
  /** Grafana's: the value of each of the rule's queries. */
  values: z.custom<Record<string, unknown>>(isObject, 'expected an object').nullish(),
});

/** No alert is refused for a link, so these are not checked until they are read. */
export function addressesIn(alert: unknown): Alert['addresses'] {
  const { dashboardURL, panelURL, generatorURL } = alert as Record<string, unknown>;
  const text = (value: unknown): string | undefined =>
    typeof value === 'string' ? value : undefined;
  return {
    dashboardURL: text(dashboardURL),
    panelURL: text(panelURL),
    generatorURL: text(generatorURL),
  };
}

export function limitAlerts({ length }: unknown[]): void {
  if (length > MAX_ALERTS)
    throw new TooLarge(
      `The body holds ${length} alerts. Send at most ${MAX_ALERTS} in one request.`,
    );
}

const MAX_FACTS = 20;

function factsOf(values: Record<string, unknown>): Record<string, number> | undefined {
  const facts = Object.entries(values).filter(
    (entry): entry is [string, number] => /^\w{1,40}$/.test(entry[0]) && Number.isFinite(entry[1]),
  );
  return facts.length > 0 ? Object.fromEntries(facts.slice(0, MAX_FACTS)) : undefined;
}

/** Taken for Alertmanager's, Grafana's alerts would be ended by the first poll that missed them. */
function isGrafana(sender: RawNotification['sender'], body: unknown): boolean {
  return sender === 'grafana' || (isObject(body) && 'orgId' in body);
}

function check<T>(schema: z.ZodType<T>, value: unknown, grafana: boolean, index?: number): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [{ path, message } = { path: [], message: '' }] = parsed.error.issues;
  const field = [...(index === undefined ? [] : ['alerts', index]), ...path].join('.');
  const what = grafana ? 'a Grafana' : 'an Alertmanager';
  throw new UserError(`This is not ${what} notification: ${field || 'the body'}: ${message}.`);
}

/** Throws a `UserError` at the first thing in a body that will never parse, or that is past a limit. */
export function checkNotification(
  sender: RawNotification['sender'],
  body: unknown,
): Pick<RawNotification, 'alerts' | 'severity'> & { truncated: number } {
  const grafana = isGrafana(sender, body);
  const { alerts, truncatedAlerts } = check(Notification, body, grafana);
  limitAlerts(alerts);
  const stated = new Set<string | undefined>();
  alerts.forEach((alert, index) => {
    const { labels } = check(Posted, alert, grafana, index);
    if (Object.keys(labels).length > MAX_LABELS)
      throw new TooLarge(`alerts.${index} has more than ${MAX_LABELS} labels.`);
    stated.add(labels.severity);
  });
  const severity = highestSeverity([...stated].map(severityOf));
  return { alerts: alerts.length, severity, truncated: truncatedAlerts };
}

/** It applies no limit, since what has been acknowledged must be filed. */
export function parseNotification(
  sender: RawNotification['sender'],
  body: unknown,
  receivedAt: Time,
): Report[] {
  const grafana = isGrafana(sender, body);
  const source = grafana ? `${WEBHOOK}grafana` : 'alertmanager';
  return check(Notification, body, grafana).alerts.map((posted, index): Report => {
    const alert = check(Posted, posted, grafana, index);
    const { status, labels, annotations, startsAt, endsAt = 0, values } = alert;
    // Go writes the year 1 for a time that was never set.
    const undated = startsAt <= 0;
    const signal = alertSignal(source, {
      labels,
      annotations,
      addresses: addressesIn(posted),
      startedAt: undated ? receivedAt : startsAt,
      // One message can mix firing and resolved alerts, and a firing one can carry an end in the future.
      endedAt: status === 'resolved' ? (endsAt > 0 ? endsAt : receivedAt) : undefined,
    });
    if (values) signal.facts = factsOf(values);
    return undated ? { signal, receivedAt, undated } : { signal, receivedAt };
  });
}

export function unpack(item: Report | RawNotification): Report[] {
  return 'body' in item
    ? parseNotification(item.sender, JSON.parse(item.body), item.receivedAt)
    : [item];
}

export function alertsIn(items: (Report | RawNotification)[]): number {
  return items.reduce((sum, item) => sum + ('body' in item ? item.alerts : 1), 0);
}

export function highestSeverityIn(items: (Report | RawNotification)[]): Severity {
  return highestSeverity(items.map((item) => ('body' in item ? item : item.signal).severity));
}
