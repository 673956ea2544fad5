import { digest } from '../../core/base/json.ts';
import { toInstant, type Time } from '../../core/base/time.ts';

/** A rule that holds now. */
export interface ActiveAlert {
  labels: Record<string, string> & { alertname: string; namespace: string };
  summary: string;
}

interface WebhookAlert {
  status: 'firing' | 'resolved';
  labels: ActiveAlert['labels'];
  annotations: { summary: string };
  startsAt: string;
  endsAt: string;
  fingerprint: string;
}

/** As much of Alertmanager's webhook body as anything reads. */
export interface Notification {
  version: '4';
  status: 'firing' | 'resolved';
  alerts: WebhookAlert[];
  groupLabels: { alertname: string; namespace: string };
}

const NOT_ENDED = '0001-01-01T00:00:00Z';

/** Remembers what is firing, and words each change as Alertmanager would. */
export class SimulatedAlertmanager {
  #firing = new Map<string, WebhookAlert>();

  /** One body for each alert name and namespace in which something began or ended. */
  notify(active: ActiveAlert[], now: Time): Notification[] {
    const before = this.#firing;
    this.#firing = new Map(
      active
        .map((alert) => begin(alert, now))
        .map((alert) => [alert.fingerprint, before.get(alert.fingerprint) ?? alert]),
    );
    const began = [...this.#firing.values()].filter((alert) => !before.has(alert.fingerprint));
    const ended = [...before.values()]
      .filter((alert) => !this.#firing.has(alert.fingerprint))
      .map((alert) => ({ ...alert, status: 'resolved' as const, endsAt: toInstant(now) }));

    const bodies = new Map<string, Notification>();
    for (const alert of structuredClone([...began, ...ended])) {
      const { alertname, namespace } = alert.labels;
      const key = `${alertname} ${namespace}`;
      const alerts = [...(bodies.get(key)?.alerts ?? []), alert];
      const status = alerts.some((each) => each.status === 'firing') ? 'firing' : 'resolved';
      bodies.set(key, { version: '4', status, alerts, groupLabels: { alertname, namespace } });
    }
    return [...bodies.values()];
  }
}

function begin({ labels, summary }: ActiveAlert, now: Time): WebhookAlert {
  return {
    status: 'firing',
    labels,
    annotations: { summary },
    startsAt: toInstant(now),
    endsAt: NOT_ENDED,
    fingerprint: digest(labels),
  };
}
