import { z } from 'zod';
import type { Signal } from '../api/v1/incident.ts';
import { digest } from '../base/json.ts';
import { toTime, type Time } from '../base/time.ts';
import { linksIn } from '../incident/links.ts';

// An alert is a signal that someone else's rule raised.

/** Starts the name of a source that pushes. */
export const WEBHOOK = 'webhook/';

/** Someone wrote the rule and chose its threshold, but rules do misfire. */
const CONFIDENCE = 0.9;

/** A record cannot hold a later time. */
export const END_OF_TIME = Date.UTC(10_000, 0);

export const Timestamp = z.iso
  .datetime({ offset: true })
  .transform(toTime)
  .refine((time) => time < END_OF_TIME, 'a record cannot hold a time past the year 9999');

export function severityOf(label = ''): Signal['severity'] {
  if (/^(critical|page|high|error|emergency|fatal|p[01]|sev[01])$/i.test(label)) return 'critical';
  return /^(info|none|low)$/i.test(label) ? 'info' : 'warning';
}

export interface Alert {
  labels: Record<string, string>;
  annotations?: Record<string, string | undefined> | null;
  /** Fields beside the annotations that may hold an address. */
  addresses?: Record<string, string | undefined>;
  startedAt: Time;
  endedAt?: Time;
}

/** Its labels are an alert's identity, so a webhook and a poll give it the same fingerprint. */
export function alertSignal(source: string, alert: Alert): Signal {
  const { labels, annotations, addresses, startedAt, endedAt } = alert;
  // A Grafana rule may be set to fire under its own name when its query fails.
  const isBlind = endedAt === undefined && annotations?.grafana_state_reason === 'Error';
  const links = linksIn(annotations, addresses, labels);
  return {
    source,
    fingerprint: digest(source === 'alertmanager' ? labels : [source, labels]),
    name: isBlind ? 'DatasourceError' : labels.alertname || 'unnamed',
    severity: severityOf(labels.severity),
    summary: annotations?.summary ?? annotations?.description ?? annotations?.message,
    labels,
    ...(links && { links }),
    confidence: CONFIDENCE,
    startedAt,
    endedAt: endedAt === undefined ? undefined : Math.max(startedAt, endedAt),
  };
}
