import { digest } from '../../core/base/json.ts';
import { formatDuration, SECOND, toInstant, type Time } from '../../core/base/time.ts';
import type { PodSummary } from './pod.ts';

/** A rule that holds now. */
interface ActiveAlert {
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

const ERROR_RATIO_LIMIT = 0.05;
const SATURATION_LIMIT = 0.9;
const UNREADY_LIMIT = 30 * SECOND;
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

interface ServiceReading {
  namespace: string;
  name: string;
  errorRatio: number | undefined;
  saturation: number | undefined;
  pods: readonly PodSummary[];
}

/** The shop's alert rules. As in Prometheus, a rule with no data does not fire. */
export function activeAlerts(reading: ServiceReading, now: Time): ActiveAlert[] {
  const { namespace, name, errorRatio, saturation, pods } = reading;
  const alerts: ActiveAlert[] = [];

  // As under kube-prometheus, `service` and `job` name the exporter and not what is broken.
  const target = { namespace, deployment: name, service: 'shop-exporter', job: 'shop-exporter' };
  if (errorRatio !== undefined && errorRatio > ERROR_RATIO_LIMIT) {
    alerts.push({
      labels: { alertname: 'HighErrorRate', severity: 'critical', ...target },
      summary: `${percent(errorRatio)} of requests to ${name} are failing.`,
    });
  }
  if (saturation !== undefined && saturation > SATURATION_LIMIT) {
    alerts.push({
      labels: { alertname: 'HighSaturation', severity: 'warning', ...target },
      summary: `${name} is at ${percent(saturation)} of its capacity.`,
    });
  }
  return [...alerts, ...pods.flatMap((pod) => podAlerts(namespace, pod, now))];
}

function podAlerts(namespace: string, pod: PodSummary, now: Time): ActiveAlert[] {
  const exporter = 'kube-state-metrics';
  const labels = {
    namespace,
    pod: pod.name,
    service: exporter,
    job: exporter,
    severity: 'warning',
  };
  const subject = `Pod ${namespace}/${pod.name}`;
  if (pod.state === 'crash') {
    return [
      {
        labels: { alertname: 'KubePodCrashLooping', container: pod.container, ...labels },
        summary: `${subject} is in waiting state (reason: "CrashLoopBackOff").`,
      },
    ];
  }
  if (pod.state === 'ready' || now - pod.since < UNREADY_LIMIT) return [];
  return [
    {
      labels: { alertname: 'KubePodNotReady', ...labels },
      summary: `${subject} has not been ready for ${formatDuration(now - pod.since)}.`,
    },
  ];
}

function percent(ratio: number): string {
  return `${Math.round(ratio * 100)}%`;
}
