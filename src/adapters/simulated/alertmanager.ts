import { digest } from '../../core/base/json.ts';
import { groupBy } from '../../core/base/lists.ts';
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
}

const NOT_ENDED = '0001-01-01T00:00:00Z';

/** Remembers what is firing, and words each change as Alertmanager would. */
export class SimulatedAlertmanager {
  #firing = new Map<string, WebhookAlert>();

  /** One body for each alert name and namespace in which something began or ended. */
  notify(active: ActiveAlert[], now: Time): Notification[] {
    const before = this.#firing;
    this.#firing = new Map();
    for (const { labels, summary } of active) {
      const fingerprint = digest(labels);
      const times = { startsAt: toInstant(now), endsAt: NOT_ENDED };
      const alert = { labels, annotations: { summary }, ...times, fingerprint };
      this.#firing.set(fingerprint, before.get(fingerprint) ?? { status: 'firing', ...alert });
    }
    const began = [...this.#firing.values()].filter((alert) => !before.has(alert.fingerprint));
    const ended = [...before.values()]
      .filter((alert) => !this.#firing.has(alert.fingerprint))
      .map((alert) => ({ ...alert, status: 'resolved' as const, endsAt: toInstant(now) }));

    const changed = structuredClone([...began, ...ended]);
    const groups = groupBy(changed, ({ labels }) => `${labels.alertname} ${labels.namespace}`);
    return [...groups.values()].map((alerts) => {
      const status = alerts.some((each) => each.status === 'firing') ? 'firing' : 'resolved';
      return { version: '4', status, alerts };
    });
  }
}
