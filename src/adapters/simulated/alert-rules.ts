import { formatDuration, SECOND, type Time } from '../../core/base/time.ts';
import type { ActiveAlert } from './alertmanager.ts';
import type { PodSummary } from './pod.ts';

const ERROR_RATIO_LIMIT = 0.05;
const SATURATION_LIMIT = 0.9;
const UNREADY_LIMIT = 30 * SECOND;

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
