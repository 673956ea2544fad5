import { ObjectName } from '../base/fields.ts';
import { labelsFor, type LabelMeanings } from '../config/alert-sources.ts';
import { KINDS } from '../kinds/kinds.ts';
import type { PodTemplate } from '../kinds/objects.ts';

/** Labels that hold a workload's or a service's name, most trusted first. */
const NAME_LABELS = [
  ...['k8s_deployment_name', 'k8s_statefulset_name', 'k8s_daemonset_name', 'sloth_service'],
  ...['workload', 'app_kubernetes_io_name', 'app', 'service_name'],
];
const NAMESPACE_LABELS = ['namespace', 'kubernetes_namespace', 'k8s_namespace_name'];
const POD_LABELS = ['pod', 'kubernetes_pod_name', 'k8s_pod_name'];
const ADDRESS_LABELS = ['instance', 'target', 'url', 'http_url', 'host'];

/** Where these report a pod, it is the one that was measured. */
const MEASURES_PODS = /kubelet|cadvisor/;

/** Others use `node` too, for a member of a database or a broker. */
const MEASURES_NODES = /kube-state-metrics|kubelet|cadvisor|node-exporter/;

/** Prometheus's exporters that report on something else. An app that merely has the word in its name is none. */
const EXPORTER = new RegExp(
  '(^|[-_/])(kube-state-metrics|kubelet|cadvisor|pushgateway|(' +
    'node|windows|blackbox|snmp|json|sql|script|process|statsd|graphite|collectd|jmx|cloudwatch|' +
    'stackdriver|azure-metrics|postgres(ql)?|pgbouncer|mysqld?|mongodb|redis|memcached|kafka(-lag)?|' +
    'rabbitmq|nats|elasticsearch|consul|haproxy|apache|nginx(-prometheus)?|certificate|ssl|dcgm' +
    ')[-_]exporter)($|[-_:@/])',
);

/** One thing that an alert names, which may lead to a workload. */
export interface Candidate {
  /**
   * A Kubernetes kind, or else: a `workload` or a `service` by a name that may be either's, a `url`,
   * an Argo CD `application`, a `traefik` service, or Istio's `canonical` service.
   */
  kind: string;
  name: string;
  namespace?: string;
  /** The namespace may be only the reporter's, so the others are searched if it has no such thing. */
  roams?: boolean;
  /** It may be what Prometheus scraped, and then counts only if that is no exporter. */
  scraped?: boolean;
}

export interface Subject {
  /** In the order that they are tried. */
  candidates: Candidate[];
  /** Where an alert belongs when no candidate leads anywhere. Left out for what is about the whole cluster. */
  namespace?: string;
  /** Failing the candidates, the node: by name, or as the one that its exporter's pod is on. */
  node?: { name?: string; exporter?: { kind: 'Pod'; namespace: string; name: string } };
}

/** An alert's labels, as they were before the scrape target's were laid over them. */
class Labels {
  readonly raw: Record<string, string>;
  readonly namespace: string | undefined;
  readonly pod: string | undefined;
  /** The job and the Service that it was scraped by. */
  readonly scraper: string[];

  constructor(raw: Record<string, string>, meanings: LabelMeanings) {
    this.raw = raw;
    this.namespace = this.first([...labelsFor(meanings, 'namespace'), ...NAMESPACE_LABELS]);
    this.pod = this.first(POD_LABELS);
    this.scraper = [raw.job, raw.service].filter((name) => name !== undefined);
  }

  /** Where a series' own label clashes with the target's, Prometheus keeps it as `exported_…`. */
  text(label: string): string | undefined {
    const key = [`exported_${label}`, label].find((each) => Object.hasOwn(this.raw, each));
    // Istio writes `unknown` where it has no value.
    return key === undefined || this.raw[key] === 'unknown'
      ? undefined
      : this.raw[key] || undefined;
  }

  name(label: string): string | undefined {
    return asName(this.text(label));
  }

  first(labels: string[]): string | undefined {
    return labels.map((label) => this.name(label)).find(Boolean);
  }

  /** The label's value as a candidate in the alert's namespace, if it has one. */
  candidate(kind: string, label: string, more: Partial<Candidate> = {}): Candidate[] {
    const name = this.name(label);
    return name === undefined ? [] : [{ kind, name, namespace: this.namespace, ...more }];
  }

  /** The first object that a label names, of the kinds that count before or after the pod. */
  object(when: 'before-pod' | 'after-pod'): Candidate[] {
    return KINDS.filter(({ alerts }) => Boolean(alerts?.afterPod) === (when === 'after-pod'))
      .flatMap(
        ({ kind, alerts }) => alerts?.labels?.flatMap((label) => this.candidate(kind, label)) ?? [],
      )
      .slice(0, 1);
  }

  /** A host alone counts too. Unless it is known to be one, it must look like a domain name. */
  address(label: string, isHost = false): Candidate[] {
    const text = this.text(label) ?? '';
    const isBare = isHost || /^[\w-]+\.[\w.-]*[a-z]/i.test(text);
    const whole = text.includes('://') ? text : isBare ? `tcp://${text}` : '';
    if (whole.length > 2000 || !URL.canParse(whole)) return [];
    // Without a password or a query, which a record must not repeat.
    const { hostname, pathname } = new URL(whole);
    // A proxy's `host` counts the requests for every path, unless it has a `path` beside it.
    const path =
      pathname || (label === 'host' ? (/^\/.{0,2000}/.exec(this.raw.path ?? '')?.[0] ?? '') : '/');
    const name = hostname.toLowerCase().replace(/\.$/, '') + path;
    return hostname ? [{ kind: 'url', name, namespace: this.namespace, roams: true }] : [];
  }
}

function asName(text: string | undefined): string | undefined {
  return text !== undefined && ObjectName.safeParse(text).success ? text : undefined;
}

function configured(labels: Labels, meanings: LabelMeanings): Candidate[] {
  return Object.entries(meanings).flatMap(([label, kind]) => {
    if (kind === 'namespace' || kind === 'cluster') return [];
    if (kind === 'url') return labels.address(label);
    return labels.candidate(kind, label, kind === 'application' ? { roams: true } : {});
  });
}

/** `name` is too common a label to count alone. */
function argoCd(labels: Labels): Candidate[] {
  const own = ['dest_namespace', 'dest_server', 'health_status', 'sync_status', 'autosync_enabled'];
  const isArgo =
    own.some((label) => label in labels.raw) ||
    ('project' in labels.raw && labels.scraper.some((name) => name.includes('argocd')));
  const namespace = labels.name('dest_namespace');
  return isArgo ? labels.candidate('application', 'name', { namespace, roams: !namespace }) : [];
}

/** The proxy that reports a request may be its caller's, and so may the alert's `namespace`. */
function istio(labels: Labels): Candidate[] {
  const [ofWorkload, ofService] = ['workload', 'service'].map((what) =>
    labels.name(`destination_${what}_namespace`),
  );
  const within = (namespace: string | undefined): Partial<Candidate> =>
    namespace === undefined ? { roams: true } : { namespace };
  return [
    ...labels.candidate('workload', 'destination_workload', within(ofWorkload ?? ofService)),
    ...labels.candidate('Service', 'destination_service_name', within(ofService ?? ofWorkload)),
    ...labels.address('destination_service'),
    ...['destination_canonical_service', 'destination_app'].flatMap((label) =>
      labels.candidate('canonical', label, within(ofWorkload ?? ofService)),
    ),
  ];
}

function traefik(labels: Labels): Candidate[] {
  const [, name] = /^([\w-]{1,600})@kubernetes[a-z]*$/.exec(labels.text('service') ?? '') ?? [];
  return name === undefined ? [] : [{ kind: 'traefik', name, roams: true }];
}

/** ingress-nginx names the Service that took the request, and kube-state-metrics only the Ingress. */
function ingress(labels: Labels): Candidate[] {
  const route = labels.candidate('Ingress', 'ingress');
  if (route.length === 0) return [];
  return [
    ...labels.candidate('Service', 'service_name'),
    ...labels.candidate('Service', 'service', { scraped: true }),
    // The host and path tell an Ingress's backends apart.
    ...['host', ...(labels.text('instance')?.includes('://') ? ['instance'] : [])]
      .flatMap((label) => labels.address(label))
      .map((candidate) => ({ ...candidate, scraped: true, roams: labels.namespace === undefined })),
    ...route,
    ...names(labels, {}),
  ];
}

/** As Flux reports on its objects, and kube-state-metrics on custom ones. */
function kindAndName(labels: Labels): Candidate[] {
  const flux = /^(Kustomization|Helm(Release|Chart|Repository)|(Git|OCI)Repository)$/;
  const [kind] =
    /^[A-Z][A-Za-z]{0,62}$/.exec(labels.text('customresource_kind') ?? '') ??
    flux.exec(labels.text('kind') ?? '') ??
    [];
  return kind && labels.namespace ? labels.candidate(kind, 'name') : [];
}

/** `job` is often a Service's name, or NAMESPACE/NAME from OpenTelemetry or a PodMonitor. */
function names(labels: Labels, more: Partial<Candidate>): Candidate[] {
  const [, ofJob] = /^[a-z\d-]{1,63}\/([a-z\d-]{1,63})$/.exec(labels.text('job') ?? '') ?? [];
  const job = labels.name('job') ?? asName(ofJob);
  const common = { namespace: labels.namespace, scraped: true, ...more };
  return [
    ...NAME_LABELS.flatMap((label) => labels.candidate('workload', label, common)),
    ...['service', 'kubernetes_name'].flatMap((label) =>
      labels.candidate('service', label, common),
    ),
    ...(job === undefined ? [] : [{ kind: 'workload', name: job, ...common }]),
  ].filter(({ name }) => !EXPORTER.test(name));
}

function probe(labels: Labels): Candidate[] {
  const isProbe =
    labels.text('instance')?.includes('://') === true ||
    labels.scraper.some((name) => /blackbox|^probe\//.test(name));
  const addresses = isProbe
    ? ADDRESS_LABELS.flatMap((label) => labels.address(label, label === 'instance'))
    : [];
  // Prometheus can have each pod probed at its own IP address, and then the pod is the subject.
  const isOfPod = /^(\w+:\/\/)?(\d+\.|\[)/.test(labels.text('instance') ?? '');
  const pod = isOfPod && labels.namespace ? labels.candidate('Pod', 'pod', { scraped: true }) : [];
  // A Probe's namespace is where it was written down, which is often beside Prometheus.
  return addresses.length > 0 || (isProbe && 'instance' in labels.raw)
    ? [...addresses, ...pod, ...names(labels, { roams: true })]
    : [];
}

/** Whoever reports these speaks of something else, so the alert's `pod` is not taken for its subject. */
const REPORTS = [argoCd, istio, traefik, ingress, probe, kindAndName];

function nodeOf(labels: Labels, candidates: Candidate[]): Subject | undefined {
  const { namespace, pod, scraper, raw } = labels;
  const name = labels.name('node');
  // An exporter's own `app` label is no service, but on another series it is.
  if (name !== undefined && scraper.length === 0)
    return { namespace: candidates.length > 0 ? namespace : undefined, candidates, node: { name } };
  if (name !== undefined && MEASURES_NODES.test(scraper.join()))
    return { candidates: candidates.filter(({ kind }) => kind === 'Pod'), node: { name } };
  if (!scraper.join().includes('node-exporter') || raw.instance === undefined) return undefined;
  const exporter = pod && namespace ? ({ kind: 'Pod', namespace, name: pod } as const) : undefined;
  return { candidates: [], node: { name: labels.name('instance'), exporter } };
}

function builtIn(labels: Labels): Subject {
  const { namespace, pod: name, raw, scraper } = labels;
  const object = labels.object('before-pod');
  if (object.length > 0) return { namespace, candidates: object };
  const reported = REPORTS.map((read) => read(labels)).find((candidates) => candidates.length > 0);
  if (reported) return { namespace, candidates: reported };

  const isReporter = 'exported_namespace' in raw && !('exported_pod' in raw);
  const pod: Candidate[] =
    name && namespace && !isReporter ? [{ kind: 'Pod', name, namespace }] : [];
  // Only a scrape target's labels come with these, and only a measured pod's with a `uid`.
  const scraped =
    ['instance', 'endpoint', 'service'].some((label) => label in raw) &&
    !('uid' in raw || 'exported_pod' in raw || MEASURES_PODS.test(scraper.join()));
  if (pod.length > 0 && !scraped) return { namespace, candidates: pod };
  const lesser = labels.object('after-pod');
  if (lesser.length > 0) return { namespace, candidates: lesser };

  const isApiServer = raw.job === 'apiserver' && (namespace ?? 'default') === 'default';
  if (isApiServer || 'persistentvolume' in raw) return { candidates: [] };
  const candidates = [
    ...pod.map((candidate) => ({ ...candidate, scraped })),
    ...names(labels, {}),
    ...ADDRESS_LABELS.flatMap((label) => labels.address(label)).map((candidate) => ({
      ...candidate,
      scraped: true,
      roams: namespace === undefined,
    })),
  ];
  return nodeOf(labels, candidates) ?? { namespace, candidates };
}

/** What an alert's labels say it is about. */
export function subjectOf(raw: Record<string, string>, meanings: LabelMeanings = {}): Subject {
  const labels = new Labels(raw, meanings);
  const subject = builtIn(labels);
  return { ...subject, candidates: [...configured(labels, meanings), ...subject.candidates] };
}

/** Whether it is about a watched namespace, or about none. With `roaming`, whether it may turn out to be. */
export function isWithin(
  { candidates, namespace, node }: Subject,
  watched: string[] | undefined,
  roaming: boolean,
): boolean {
  if (!watched || (node && namespace === undefined)) return true;
  if (roaming && candidates.some(({ roams }) => roams)) return true;
  const places =
    candidates.length > 0
      ? candidates.map((candidate) => candidate.namespace ?? namespace)
      : [namespace];
  return places.some((place) => place === undefined || watched.includes(place));
}

/** By the main container, which comes first: an exporter beside a database reports on its own pod. */
export function runsExporter({ metadata, spec }: PodTemplate): boolean {
  const { app = '', 'app.kubernetes.io/name': product = app } = metadata?.labels ?? {};
  return [product, spec.containers[0]?.image.split('/').at(-1) ?? ''].some((text) =>
    EXPORTER.test(text),
  );
}
