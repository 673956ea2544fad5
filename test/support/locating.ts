import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { Settings } from '../../src/core/config/settings.ts';
import { describeRef } from '../../src/core/kinds/objects.ts';
import { alertLocator } from '../../src/stages/detect/locate/locator.ts';
import { TestCluster } from './cluster.ts';

/** Its pods' names lose the end of their hash. */
export const LONG = 'recommendations-for-returning-customers-of-the-shop';

export const place = (found) =>
  found?.service?.name ?? (found?.about ? describeRef(found.about) : found && 'nothing');

const backend = (name) => ({ service: { name } });
const path = (path, name) => ({ path, pathType: 'Prefix', backend: backend(name) });

/** A cluster in which few things have the name of the workload that they lead to. */
export function shop(environments: object = { production: {} }, settings = {}) {
  const clock = new SimulatedClock(Date.parse('2026-03-10T03:00:00Z'));
  const cluster = new TestCluster(clock);
  const put = (kind, name, spec, { metadata = {}, ...rest } = {}) =>
    cluster.put(kind, { metadata: { namespace: 'shop', name, ...metadata }, spec, ...rest });
  const ownedBy = (kind, name) => [{ kind, name, controller: true }];
  const podOf = (name) => `${`${name}-5b8c6d7f9-`.slice(0, 58)}k4m2p`;

  function deploy(
    name,
    { image = name, replicas = 1, labels = {}, metadata = {}, status = {} } = {},
  ) {
    const [matchLabels, set] = [{ app: name }, `${name}-5b8c6d7f9`];
    const all = { ...matchLabels, ...labels };
    const template = { metadata: { labels: all }, spec: { containers: [{ name, image }] } };
    const spec = { replicas, selector: { matchLabels }, template };
    put('Deployment', name, spec, { metadata, status: { readyReplicas: replicas } });
    const under = (kind, owner) => ({
      ...metadata,
      labels: all,
      ownerReferences: ownedBy(kind, owner),
    });
    put('ReplicaSet', set, { template }, { metadata: under('Deployment', name) });
    if (replicas > 0)
      put('Pod', podOf(name), template.spec, { metadata: under('ReplicaSet', set), status });
  }
  const cart = {
    labels: { 'app.kubernetes.io/name': 'trolley' },
    metadata: {
      annotations: { 'argocd.argoproj.io/tracking-id': 'basket:apps/Deployment:shop/cart' },
    },
  };
  deploy('cart', cart);
  for (const name of ['mail', 'search-green', 'pdf-exporter', 'ledger', LONG]) deploy(name);
  deploy('search', { replicas: 0 });
  deploy('stats', { image: 'prometheuscommunity/postgres-exporter:v1' });
  deploy('ledger', { metadata: { namespace: 'bank' } });
  const template = { metadata: { labels: { app: 'db' } }, spec: { containers: [] } };
  put('StatefulSet', 'db', { selector: {}, template }, { status: { readyReplicas: 1 } });
  put(
    'Pod',
    'db-0',
    {},
    { metadata: { uid: 'ours', ownerReferences: ownedBy('StatefulSet', 'db') } },
  );
  for (const [namespace, name] of [
    ['edge', 'nginx'],
    ['argocd', 'argocd'],
  ])
    put(
      'Pod',
      `${name}-0`,
      {},
      { metadata: { namespace, ownerReferences: ownedBy('StatefulSet', name) } },
    );

  const ports = [{ name: 'web', port: 80 }];
  const selected = { 'cart-http': 'cart', post: 'mail', search: 'search-green', mail: 'typo' };
  for (const [name, app] of Object.entries(selected))
    put('Service', name, { selector: { app }, ports });
  put('Service', 'alias', { externalName: 'cart-http.shop.svc.cluster.local.' });
  put('Service', 'loop', { externalName: 'loop.shop.svc' });
  const rule = (host, ...paths) => ({ host, http: { paths } });
  put('Ingress', 'site', {
    rules: [rule('shop.example', path('/', 'post'), path('/cart', 'cart-http'))],
  });
  put('Ingress', 'basket', {
    rules: [{ host: '*.basket.example' }],
    defaultBackend: backend('cart-http'),
  });
  const patterns = {
    '/*': 'post',
    '/cart(/|$)(.*)': 'cart-http',
    '/find/*': 'search',
    '/go/(?!x)': 'cart-http',
  };
  put('Ingress', 'patterns', {
    rules: [rule('1.example', ...Object.entries(patterns).map(([at, name]) => path(at, name)))],
  });
  put('Service', 'pinned', { selector: { app: 'cart' }, clusterIP: '10.96.0.5' });
  const backendRefs = [{ name: 'cart-http' }, { name: 'post', weight: 0 }];
  put('HTTPRoute', 'gate', {
    hostnames: ['gate.example', '*.gate.example'],
    rules: [{ matches: [{ path: { type: 'PathPrefix', value: '/v1' } }], backendRefs }],
  });
  put('IngressRoute', 'front', {
    routes: [{ match: 'Host(`shop.example`)', services: [{ name: 'cart-http' }] }],
  });
  const matchExpressions = [{ key: 'app', operator: 'In', values: ['cart'] }];
  put('PodDisruptionBudget', 'mail', { selector: { matchExpressions } });
  put('HorizontalPodAutoscaler', 'mail', { scaleTargetRef: { kind: 'Deployment', name: 'cart' } });

  /** By the first word of a query, the labels of the series that answer it. */
  const series = {};
  const telemetry = {
    range: async (query) => (series[/\w+/.exec(query)[0]] ?? []).map((labels) => ({ labels })),
  };
  const config = {
    services: [],
    settings: Settings.parse({ environments, defaultTier: 'standard', ...settings }),
  };
  const locator = alertLocator(cluster, telemetry, clock);
  const search = () => locator(config, 'production');
  const containerStatuses = [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }];
  return {
    ...{ clock, cluster, config, telemetry, series, put, deploy, podOf, search },
    find: (labels) => search().find(labels),
    crash: (name) => deploy(name, { ...cart, status: { containerStatuses } }),
  };
}
