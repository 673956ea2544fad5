import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { SimulatedClock } from '../src/adapters/simulated/clock.ts';
import { SimulatedCluster } from '../src/adapters/simulated/cluster.ts';
import { simulatedTelemetry } from '../src/adapters/simulated/shop.ts';
import { PACKAGE_ROOT } from '../src/commands/package.ts';
import { readConfigFiles } from '../src/commands/validate.ts';
import { UserError } from '../src/core/base/errors.ts';
import { loadConfig } from '../src/core/config/load.ts';
import { alertSignal } from '../src/core/detect/alerts.ts';
import { whyDropped } from '../src/core/detect/drops.ts';
import type { Kind } from '../src/core/kinds/kinds.ts';
import { describeRef } from '../src/core/kinds/objects.ts';
import { alertLocator } from '../src/stages/detect/locate/locator.ts';
import { labelsOf, type Labels, type Series } from './alert-labels.ts';
import type { Benchmark } from './benchmark.ts';

interface Rule {
  alert?: string;
  expr: string;
  labels?: Labels;
  annotations?: Labels;
}

const NODE = 'node-a';

/** By scrape job: the workload that is scraped, and its pod. */
const MONITORING: Record<string, [Kind, string, string]> = {
  'kube-state-metrics': ['Deployment', 'kube-state-metrics', 'kube-state-metrics-5c6d8f7b9-q2w4z'],
  'node-exporter': ['DaemonSet', 'node-exporter', 'node-exporter-x7k2p'],
  'alertmanager-main': ['StatefulSet', 'alertmanager-main', 'alertmanager-main-0'],
  'prometheus-k8s': ['StatefulSet', 'prometheus-k8s', 'prometheus-k8s-0'],
  'prometheus-operator': [
    'Deployment',
    'prometheus-operator',
    'prometheus-operator-7f9c6b5d4-m2n8v',
  ],
  grafana: ['Deployment', 'grafana', 'grafana-6d4b8c9f7-t5r2w'],
};

/** By what a metric measures: the label that names it, its name, and whose it is. */
const MEASURED: [RegExp, string, string, string?][] = [
  [/^(kube_pod|container)_/, 'pod', 'cart-6b8d5f7c49-k4m2p', 'Deployment cart'],
  [/^kube_deployment_/, 'deployment', 'cart', 'Deployment cart'],
  [/^kube_statefulset_/, 'statefulset', 'db', 'StatefulSet db'],
  [/^kube_daemonset_/, 'daemonset', 'agent', 'DaemonSet agent'],
  [/^kube_job_/, 'job_name', 'report-29456789', 'CronJob report'],
  [/^kube_horizontalpodautoscaler_/, 'horizontalpodautoscaler', 'scaler', 'Deployment cart'],
  [/^kube_poddisruptionbudget_/, 'poddisruptionbudget', 'budget', 'Deployment cart'],
  [/^kubelet_volume_/, 'persistentvolumeclaim', 'data-db-0', 'StatefulSet db'],
  [/^kube_resourcequota/, 'resourcequota', 'quota'],
];

/**
 * `manifests`: the project's own, which drop kube-state-metrics' target labels and name nodes.
 * `chart`: as its Helm chart does, they stay unless the series has its own. `exported`: they win,
 * as without honor_labels. The rules are not written for that, so it is counted apart.
 */
const SCRAPES = ['manifests', 'chart', 'exported'] as const;

interface Setting {
  scrape: (typeof SCRAPES)[number];
  /** Of the measured objects. `monitoring` puts them beside the exporters. */
  namespace: string;
  podsGone: boolean;
}

function targetOf(job: string, { scrape }: Setting): Labels {
  const common = { job, service: job, endpoint: 'metrics', instance: '10.0.0.9:8443' };
  const pod = MONITORING[job]?.[2];
  if (job === 'kube-state-metrics' && scrape === 'manifests')
    return { job, instance: common.instance, container: 'kube-rbac-proxy-main' };
  if (job === 'apiserver') return { ...common, service: 'kubernetes', namespace: 'default' };
  if (job === 'kubelet') return { ...common, namespace: 'kube-system', node: NODE };
  if (pod === undefined) return { ...common, namespace: 'kube-system' };
  const named = job === 'node-exporter' && scrape === 'manifests';
  return {
    ...common,
    namespace: 'monitoring',
    pod,
    container: job,
    ...(named && { instance: NODE }),
  };
}

function jobOf(metric: string, { job }: Labels): string {
  if (job !== undefined) return job;
  if (/kubelet/.test(metric)) return 'kubelet';
  if (/^(kube_|namespace_)/.test(metric)) return 'kube-state-metrics';
  if (/^(apiserver|kubernetes_)/.test(metric)) return 'apiserver';
  if (/^node_/.test(metric)) return 'node-exporter';
  return metric.includes('grafana') ? 'grafana' : 'prometheus-k8s';
}

function seriesIn(setting: Setting): Series {
  return (metric, pinned) => {
    const job = jobOf(metric, pinned);
    const [, label, name] = MEASURED.find(([pattern]) => pattern.test(metric)) ?? [];
    const own: Labels = {
      ...(label && { namespace: setting.namespace, [label]: name }),
      ...(metric.startsWith('kube_pod_') && { uid: '5f0c', container: 'app' }),
      ...(metric.startsWith('kube_node_') && { node: NODE }),
      ...(metric.startsWith('kube_persistentvolume_') && { persistentvolume: 'pv-1' }),
    };
    const target = targetOf(job, setting);
    const renames = setting.scrape === 'exported' && job === 'kube-state-metrics';
    const kept = Object.entries(own).map(([key, value]) => [
      renames && key in target ? `exported_${key}` : key,
      value,
    ]);
    return { ...target, ...Object.fromEntries(kept), ...pinned };
  };
}

/** From what the rule measures and what its text speaks of, never from the alert's labels. */
function truthOf({ expr, annotations }: Rule, { namespace }: Setting): string | undefined {
  const speaksOf = (label: string): boolean =>
    JSON.stringify(annotations).includes(`$labels.${label} `) ||
    JSON.stringify(annotations).includes(`$labels.${label}}`);
  let first: [string, Labels] | undefined;
  labelsOf(expr, (...selected) => ((first ??= selected), {}));
  if (!first) return undefined;
  const [metric, job] = [first[0], jobOf(...first)];
  const [, label = '', , owner] = MEASURED.find(([pattern]) => pattern.test(metric)) ?? [];
  if (speaksOf(label)) return owner?.replace(' ', ` ${namespace}/`);
  if (speaksOf('node') || job === 'node-exporter' || job === 'kubelet') return `Node ${NODE}`;
  const [kind, name] = MONITORING[job] ?? [];
  const aboutOthers = job === 'kube-state-metrics' && !metric.startsWith('kube_state_metrics');
  return kind && !aboutOthers ? `${kind} monitoring/${name}` : undefined;
}

function clusterIn({ namespace: shop, podsGone }: Setting): SimulatedCluster {
  const cluster = new SimulatedCluster(new SimulatedClock(0));
  function put(kind: Kind, namespace: string, name: string, owner?: string[], spec = {}): void {
    const ownerReferences = owner && [{ kind: owner[0], name: owner[1], controller: true }];
    const metadata = { namespace, name, ownerReferences };
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { containers: [{ name, image: name }] } };
    const own = { template, selector: { matchLabels: labels }, ...spec };
    cluster.put(kind, { metadata, spec: own } as never);
  }
  function run(kind: Kind, namespace: string, name: string, pod: string, spec = {}): void {
    put(kind, namespace, name, undefined, {
      volumeClaimTemplates: [{ metadata: { name: 'data' } }],
    });
    if (podsGone) return;
    const owner = kind === 'Deployment' ? ['ReplicaSet', pod.slice(0, -6)] : [kind, name];
    if (kind === 'Deployment') put('ReplicaSet', namespace, pod.slice(0, -6), [kind, name]);
    put('Pod', namespace, pod, owner, { nodeName: NODE, ...spec });
  }
  for (const [kind, name, pod] of Object.values(MONITORING)) run(kind, 'monitoring', name, pod);
  run('Deployment', shop, 'cart', 'cart-6b8d5f7c49-k4m2p');
  run('DaemonSet', shop, 'agent', 'agent-p8z4q');
  const volumes = [{ persistentVolumeClaim: { claimName: 'data-db-0' } }];
  run('StatefulSet', shop, 'db', 'db-0', { volumes });
  put('CronJob', shop, 'report');
  if (!podsGone) put('Job', shop, 'report-29456789', ['CronJob', 'report']);
  const scaleTargetRef = { kind: 'Deployment', name: 'cart' };
  put('HorizontalPodAutoscaler', shop, 'scaler', undefined, { scaleTargetRef });
  const selector = { matchLabels: { app: 'cart' } };
  put('PodDisruptionBudget', shop, 'budget', undefined, { selector });
  // Namesakes, which a match by name alone would fall for.
  for (const name of ['report', 'scaler', 'data', 'budget', 'quota']) put('Deployment', shop, name);
  for (const name of ['apiserver', 'kubernetes']) put('Deployment', 'default', name);
  put('Deployment', 'kube-system', 'kubelet');
  return cluster;
}

async function readRules(folder: string): Promise<Rule[]> {
  const files = (await readdir(folder)).filter((name) => name.endsWith('.yaml'));
  const texts = await Promise.all(files.map((name) => readFile(join(folder, name), 'utf8')));
  const rules = texts
    .flatMap((text) => (parse(text)?.spec?.groups ?? []) as { rules: Rule[] }[])
    .flatMap((group) => group.rules.filter(({ alert }) => alert));
  if (rules.length === 0) throw new UserError(`${folder} holds no PrometheusRule with an alert.`);
  return rules;
}

export const benchmark: Benchmark = {
  description: "Whether each of kube-prometheus's alerts is put down to the right thing.",
  data: {
    folder: 'kube-prometheus',
    source: 'the manifests of prometheus-operator/kube-prometheus',
  },
  async run(folder) {
    const rules = await readRules(folder);
    const loaded = loadConfig(await readConfigFiles(PACKAGE_ROOT));
    if (!loaded.ok) throw new UserError('The starter config is not valid.');
    const dropOf = whyDropped(loaded.config, 'production');
    const settings = SCRAPES.flatMap((scrape) =>
      ['shop', 'monitoring'].flatMap((namespace) =>
        [false, true].map((podsGone) => ({ scrape, namespace, podsGone })),
      ),
    );
    const [details, wrong, missed] = [[] as Labels[], new Set<string>(), new Set<string>()];
    const total = { right: 0, unmatched: 0, dropped: 0, wrong: 0 };
    let wrongIfRenamed = 0;
    for (const setting of settings) {
      const clock = new SimulatedClock(0);
      const locator = alertLocator(clusterIn(setting), simulatedTelemetry(clock, {}), clock);
      const search = locator(loaded.config, 'production');
      const tally = { right: 0, unmatched: 0, dropped: 0, wrong: 0 };
      for (const rule of rules) {
        const alertname = rule.alert ?? '';
        const labels = { ...labelsOf(rule.expr, seriesIn(setting)), ...rule.labels, alertname };
        const place = await search.find(labels);
        const ref = place?.service?.workload ?? place?.about;
        const [found, truth] = [ref && describeRef(ref), truthOf(rule, setting)];
        const counted = !dropOf(alertSignal('alertmanager', { labels, startedAt: 0 }));
        const verdict = !counted
          ? 'dropped'
          : !found
            ? 'unmatched'
            : found === truth
              ? 'right'
              : 'wrong';
        tally[verdict]++;
        if (setting.scrape !== 'exported') total[verdict]++;
        else if (verdict === 'wrong') wrongIfRenamed++;
        if (verdict === 'wrong')
          wrong.add(
            `Wrong: ${alertname} (${setting.scrape}) is put down to ${found}, not ${truth ?? 'nothing'}.`,
          );
        if (verdict === 'unmatched' && truth && setting === settings[0]) missed.add(alertname);
      }
      const { scrape, namespace, podsGone } = setting;
      details.push({ scrape, namespace, pods: podsGone ? 'gone' : 'there', ...tally } as never);
    }
    return {
      details,
      figures: [
        { name: 'alert rules', value: rules.length, digits: 0 },
        { name: 'right', value: total.right, digits: 0 },
        { name: 'unmatched', value: total.unmatched, digits: 0 },
        { name: 'wrong', value: total.wrong, digits: 0, target: { atMost: 0 } },
        { name: 'wrong without honor_labels', value: wrongIfRenamed, digits: 0 },
      ],
      notes: [
        ...wrong,
        `Unmatched in the first row, though they are about one thing: ${[...missed].join(', ')}.`,
        'Labels are derived from each expression. The right answers are model-labelled, by kind of metric.',
      ],
    };
  },
};
