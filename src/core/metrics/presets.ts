import type { Unit } from '../api/v1/observation.ts';
import type { MetricOptions } from './bounds.ts';

export const REQUEST_PRESETS = ['ingress-nginx', 'istio', 'opentelemetry'] as const;
export const PRESETS = [...REQUEST_PRESETS, 'kube-state-metrics'] as const;
export type RequestPreset = (typeof REQUEST_PRESETS)[number];
export type Preset = (typeof PRESETS)[number];

export interface GoldenSignal extends MetricOptions {
  name: string;
  promql: string;
  unit: Unit;
}

interface Requests {
  counter: string;
  buckets: string;
  /** How many of the histogram's unit make a second. */
  perSecond: number;
  /** A series is the service's if it fits any of these, and counts failures if it also fits any of those. */
  selectors: string[];
  failures: string[];
}

// Prometheus renames a series' label to `exported_…` where the scrape target has one of that name,
// which depends on how it is scraped.
const REQUESTS: Record<RequestPreset, Requests> = {
  'ingress-nginx': {
    counter: 'nginx_ingress_controller_requests',
    buckets: 'nginx_ingress_controller_request_duration_seconds_bucket',
    perSecond: 1,
    selectors: [
      'namespace="{{namespace}}",service=~"{{kubeServices}}",exported_namespace=""',
      'exported_namespace="{{namespace}}",service=~"{{kubeServices}}",exported_service=""',
      'exported_namespace="{{namespace}}",exported_service=~"{{kubeServices}}"',
    ],
    failures: ['status=~"5.."'],
  },
  istio: {
    counter: 'istio_requests_total',
    buckets: 'istio_request_duration_milliseconds_bucket',
    perSecond: 1000,
    selectors: [
      'reporter=~"destination|waypoint",destination_workload_namespace="{{namespace}}",destination_workload="{{workload}}"',
    ],
    // A failed gRPC call is an HTTP 200. These are the codes that blame the server.
    failures: ['response_code=~"5.."', 'grpc_response_status=~"2|4|12|13|14|15"'],
  },
  opentelemetry: {
    counter: 'http_server_request_duration_seconds_count',
    buckets: 'http_server_request_duration_seconds_bucket',
    perSecond: 1,
    selectors: [
      'job=~"({{namespace}}/)?{{workload}}"',
      'exported_job=~"({{namespace}}/)?{{workload}}"',
    ],
    failures: ['http_response_status_code=~"5.."'],
  },
};

function rates(metric: string, selectors: string[]): string {
  return selectors.map((selector) => `rate(${metric}{${selector}}[{{window}}])`).join(' or ');
}

/** Failed requests a second, and all of them. */
export function requestRates(preset: RequestPreset): { errors: string; total: string } {
  const { counter, selectors, failures } = REQUESTS[preset];
  const failing = selectors.flatMap((selector) => failures.map((how) => `${selector},${how}`));
  return { errors: `sum(${rates(counter, failing)})`, total: `sum(${rates(counter, selectors)})` };
}

/** A counter of errors often has no series before the first one. With no events at all, there is no ratio. */
export function errorRatio({ errors, total }: { errors: string; total: string }): string {
  return `((${errors}\n) or 0 * (${total}\n)) / (${total}\n)`;
}

/** In five minutes, about 5 failures and 30 requests. Fewer make a ratio or a percentile mere chance. */
const [FEW_FAILURES, FEW_REQUESTS] = [0.015, 0.1];

function requestSignals(preset: RequestPreset): GoldenSignal[] {
  const { buckets, selectors, perSecond } = REQUESTS[preset];
  const { errors, total } = requestRates(preset);
  const slowest = `histogram_quantile(0.95, sum by (le) (${rates(buckets, selectors)}))`;
  return [
    {
      name: 'errors',
      kind: 'errors',
      unit: 'ratio',
      promql: errorRatio({ errors: `${errors} > ${FEW_FAILURES}`, total }),
    },
    {
      name: 'latency',
      kind: 'latency',
      unit: 'seconds',
      minChange: 0.05,
      promql: `${slowest} / ${perSecond} and ${total} > ${FEW_REQUESTS}`,
    },
    { name: 'traffic', kind: 'traffic', unit: 'number', minChange: 0.2, promql: total },
  ];
}

const CONTAINERS = 'namespace="{{namespace}}",pod=~"{{pods}}",container!="",container!="POD"';

/** Of the container that is nearest to its limit. Usage comes from the kubelet's cAdvisor. */
function shareOfLimit(name: 'memory' | 'cpu', usage: string): GoldenSignal {
  const limits = `kube_pod_container_resource_limits{${CONTAINERS},resource="${name}"}`;
  const promql = `max(max by (pod, container) (${usage}) / max by (pod, container) (${limits}))`;
  return { name, kind: 'saturation', unit: 'ratio', limit: 1, minChange: 0.15, promql };
}

const POD_SIGNALS: GoldenSignal[] = [
  shareOfLimit('memory', `container_memory_working_set_bytes{${CONTAINERS}}`),
  shareOfLimit('cpu', rates('container_cpu_usage_seconds_total', [CONTAINERS])),
  {
    name: 'restarts',
    kind: 'errors',
    unit: 'number',
    minChange: 2.5,
    promql: `sum(increase(kube_pod_container_status_restarts_total{${CONTAINERS}}[15m]))`,
  },
];

export function presetSignals(preset: Preset): GoldenSignal[] {
  const signals = preset === 'kube-state-metrics' ? POD_SIGNALS : requestSignals(preset);
  return signals.map((signal) => ({ ...signal, name: `${preset}/${signal.name}` }));
}
