import { digest } from '../../core/base/json.ts';
import { toInstant, type Time } from '../../core/base/time.ts';

type Labels = Record<string, string>;

/** A rule that holds now. */
export interface ActiveAlert {
  labels: Labels & { alertname: string; namespace: string };
  summary: string;
}

export interface WebhookAlert {
  status: 'firing' | 'resolved';
  labels: ActiveAlert['labels'];
  annotations: { summary: string };
  startsAt: string;
  endsAt: string;
  generatorURL: string;
  fingerprint: string;
}

/** Alertmanager's webhook body, version 4. */
export interface Notification {
  version: '4';
  receiver: string;
  status: 'firing' | 'resolved';
  alerts: WebhookAlert[];
  groupKey: string;
  groupLabels: Labels;
  commonLabels: Labels;
  commonAnnotations: Labels;
  externalURL: string;
  truncatedAlerts: number;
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

    const groups = new Map<string, WebhookAlert[]>();
    for (const alert of structuredClone([...began, ...ended])) {
      const key = `{}:{alertname="${alert.labels.alertname}", namespace="${alert.labels.namespace}"}`;
      groups.set(key, [...(groups.get(key) ?? []), alert]);
    }
    return [...groups].map(([key, alerts]) => body(key, alerts));
  }
}

function begin({ labels, summary }: ActiveAlert, now: Time): WebhookAlert {
  return {
    status: 'firing',
    labels,
    annotations: { summary },
    startsAt: toInstant(now),
    endsAt: NOT_ENDED,
    generatorURL: '',
    fingerprint: digest(labels),
  };
}

function body(groupKey: string, alerts: WebhookAlert[]): Notification {
  return {
    version: '4',
    receiver: 'pullcord',
    status: alerts.some((alert) => alert.status === 'firing') ? 'firing' : 'resolved',
    alerts,
    groupKey,
    groupLabels: common(
      alerts.map(({ labels }) => ({ alertname: labels.alertname, namespace: labels.namespace })),
    ),
    commonLabels: common(alerts.map((alert) => alert.labels)),
    commonAnnotations: common(alerts.map((alert) => alert.annotations)),
    externalURL: 'http://alertmanager.example:9093',
    truncatedAlerts: 0,
  };
}

function common(sets: Labels[]): Labels {
  return Object.fromEntries(
    Object.entries(sets[0] ?? {}).filter(([key, value]) => sets.every((set) => set[key] === value)),
  );
}
