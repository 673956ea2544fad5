import { hash } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { Refusal } from '../../../src/core/base/errors.ts';
import { describeRef } from '../../../src/core/kinds/objects.ts';
import { LONG, place, shop } from '../../support/locating.ts';
import { localWorld } from '../../support/world.ts';

const on = (labels) => ({ namespace: 'shop', ...labels });
const scrapedBy = (job, namespace, pod) => ({
  job,
  service: job,
  namespace,
  pod,
  instance: '10.0.0.9:80',
});
const NGINX = scrapedBy('nginx-metrics', 'edge', 'nginx-0');
const ARGO = { ...scrapedBy('argocd-metrics', 'argocd', 'argocd-0'), project: 'default' };
const PROBE = { job: 'probe/monitoring/site', namespace: 'monitoring' };
const RULE = 'Host(`shop.example`)';

describe.each([
  ['listed namespaces', { namespaces: ['shop', 'bank'] }],
  ['every namespace', {}],
])('an alert, with %s', (_, production) => {
  it.each([
    ['a Service', on({ service: 'cart-http' }), 'cart'],
    ['a Service with no namespace', { service: 'cart-http' }, 'cart'],
    ['a Service, not its idle namesake', on({ service: 'search' }), 'search-green'],
    ['a Service that selects nothing', on({ service: 'mail' }), 'mail'],
    ['an ExternalName', on({ service: 'alias' }), 'cart'],
    ['an ExternalName of itself', on({ service: 'loop' }), 'nothing'],
    ['an Ingress', on({ ingress: 'basket' }), 'cart'],
    ['an Ingress of several', on({ ingress: 'site' }), 'Ingress shop/site'],
    ['a budget, not its namesake', on({ poddisruptionbudget: 'mail' }), 'cart'],
    ['a budget that is gone', on({ poddisruptionbudget: 'cart' }), 'PodDisruptionBudget shop/cart'],
    ['an autoscaler', on({ horizontalpodautoscaler: 'mail' }), 'cart'],
    ['an autoscaler with no namespace', { hpa: 'mail' }, 'cart'],
    [
      'ingress-nginx',
      { ...NGINX, exported_namespace: 'shop', ingress: 'site', exported_service: 'cart-http' },
      'cart',
    ],
    [
      'ingress-nginx with honor_labels',
      { ...NGINX, namespace: 'shop', ingress: 'site', service: 'cart-http' },
      'cart',
    ],
    ['an application', { ...ARGO, name: 'basket', dest_namespace: 'shop' }, 'cart'],
    ['an application with no destination', { ...ARGO, name: 'basket' }, 'cart'],
    [
      'an application that has only a namesake',
      { ...ARGO, name: 'mail', dest_namespace: 'shop' },
      'Application shop/mail',
    ],
    [
      'a Flux object',
      on({ ...NGINX, namespace: 'shop', kind: 'HelmRelease', name: 'x' }),
      'HelmRelease shop/x',
    ],
    [
      'a probe, by the longest path',
      { ...PROBE, instance: 'https://u:p@Shop.example/cart/1?k=v' },
      'cart',
    ],
    ['a probe, by whole segments', { ...PROBE, instance: 'https://shop.example/cartoon' }, 'mail'],
    ['a probe, by a wildcard', { ...PROBE, instance: 'https://a.basket.example' }, 'cart'],
    ['a probe, by an HTTPRoute', { ...PROBE, instance: 'https://gate.example/v1/x' }, 'cart'],
    ['a probe, by a pattern', { ...PROBE, instance: 'https://1.example/cart/up' }, 'cart'],
    ['a probe, past a pattern', { ...PROBE, instance: 'https://1.example/cartoon' }, 'mail'],
    ['a probe, by a lookahead', { ...PROBE, instance: 'https://1.example/go/a' }, 'cart'],
    ['a probe, by a star', { ...PROBE, instance: 'https://1.example/find/a' }, 'search-green'],
    ['a probe, by a deep wildcard', { ...PROBE, instance: 'https://a.b.gate.example/v1' }, 'cart'],
    ['a probe, with a final dot', { ...PROBE, instance: 'https://shop.example./cart' }, 'cart'],
    ['a probe, by cluster IP', { ...PROBE, instance: '10.96.0.5:80' }, 'cart'],
    ['a probe, by a bare name', { job: 'blackbox', instance: 'cart-http:80' }, 'cart'],
    [
      'a probe of an Ingress',
      on({ ingress: 'site', instance: 'https://shop.example/cart' }),
      'cart',
    ],
    [
      'an Ingress’s rule',
      on({ ingress: 'patterns', host: '1.example', path: '/cart(/|$)(.*)' }),
      'cart',
    ],
    ['a host and a path', { host: 'shop.example', path: '/cart' }, 'cart'],
    ['a host of several', { host: 'shop.example' }, 'Address shop.example'],
    ['a probe, by DNS', { ...PROBE, instance: 'cart-http.shop.svc.cluster.local:80' }, 'cart'],
    ['a probe, by short DNS', { ...PROBE, instance: 'http://cart-http.shop:80/up' }, 'cart'],
    [
      'a probe, by its label',
      { ...PROBE, instance: 'https://cdn.example', service: 'cart' },
      'cart',
    ],
    [
      'a host that only looks like a service',
      { instance: 'https://cart.example' },
      'Address cart.example',
    ],
    [
      'a probe of a pod',
      on({ job: 'blackbox', instance: 'http://10.0.0.7:80', pod: 'db-0' }),
      'db',
    ],
    ['Sloth', { sloth_service: 'cart', sloth_id: 'cart-up' }, 'cart'],
    ['a name that two namespaces have', { sloth_service: 'ledger' }, 'Service ledger'],
    ['Pyrra', { slo: 'basket-errors', job: 'cart-http', long: '1h', short: '5m' }, 'cart'],
    [
      'Istio, by Service',
      {
        ...NGINX,
        destination_workload: 'unknown',
        destination_service_name: 'cart-http',
        destination_service_namespace: 'shop',
      },
      'cart',
    ],
    [
      'Istio, by host',
      { ...NGINX, destination_service: 'cart-http.shop.svc.cluster.local' },
      'cart',
    ],
    [
      'Istio, by canonical service',
      on({ app: 'mail', destination_canonical_service: 'trolley' }),
      'cart',
    ],
    ['Traefik, by port', { ...NGINX, exported_service: 'shop-cart-http-80@kubernetes' }, 'cart'],
    ['Traefik, by port name', { service: 'shop-cart-http-web@kubernetescrd' }, 'cart'],
    [
      'Traefik, by a rule',
      { service: `shop-front-${hash('sha256', RULE).slice(0, 20)}@kubernetescrd` },
      'cart',
    ],
    [
      'Traefik, by an HTTPRoute',
      { service: 'httproute-shop-gate-gw-a-b-ep-web-0-svc-shop-cart-http-0@kubernetesgateway' },
      'cart',
    ],
    [
      'Traefik, for a port that is not there',
      { service: 'shop-mail-merge-80@kubernetes' },
      'Traefik service shop-mail-merge-80',
    ],
    ['a pod whose name was cut', on({ pod: `${`${LONG}-7c9d5f6b84`.slice(0, 58)}zz9wq` }), LONG],
    [
      'an app that is called an exporter',
      scrapedBy('pdf-exporter', 'shop', 'pdf-exporter-7c9d5f6b84-zz9wq'),
      'pdf-exporter',
    ],
    [
      'an exporter that is called something else',
      scrapedBy('stats', 'shop', 'stats-7c9d5f6b84-zz9wq'),
      'nothing',
    ],
    ['the exporter’s own crash', on({ pod: 'stats-7c9d5f6b84-zz9wq' }), 'stats'],
  ])('that names %s', async (_name, labels, expected) => {
    expect(place(await shop({ production }).find(labels))).toBe(expected);
  });
});

it.each([
  [{ namespace: 'monitoring', exported_namespace: 'shop', exported_pod: 'db-0' }, 'db'],
  [on({ deployment: 'cart' }), 'cart'],
  [on({ persistentvolumeclaim: 'data' }), 'PersistentVolumeClaim shop/data'],
  [on({ pod: '../secrets/db' }), 'nothing'],
  [{ pod: 'db-0' }, 'nothing'],
  [on({ pod: 'db-7', uid: '5f0c' }), 'db'],
  [on({ pod: 'cart-worker-zz9wq', uid: '5f0c' }), 'nothing'],
])('takes %j from kube-state-metrics to be about %s', async (labels, expected) => {
  const exporter = scrapedBy('kube-state-metrics', undefined, 'kube-state-metrics-5c6d8f7b9-q2w4z');
  expect(place(await shop().find({ ...exporter, ...labels }))).toBe(expected);
});

describe('an alert from a namespace that is not watched', () => {
  const production = { namespaces: ['shop'] };
  it.each([
    { namespace: 'bank', service: 'cart' },
    { ...PROBE, instance: 'https://cdn.example' },
    { ...PROBE, instance: 'http://cart.bank.svc', service: 'cart' },
    { ...PROBE, namespace: 'bank', instance: 'https://cdn.example', service: 'ledger' },
    { ...PROBE, namespace: 'next', instance: 'https://cdn.example', service: 'cart' },
    { ...ARGO, name: 'basket', dest_namespace: 'bank' },
    on({ destination_workload: 'cart', destination_workload_namespace: 'bank' }),
  ])('is not this environment’s with %j', async (labels) => {
    const { find } = shop({ production, staging: { namespaces: ['next'] } });
    expect(await find(labels)).toBeUndefined();
  });
});

it('takes the one that fails, of several behind an Ingress, and otherwise names them all', async () => {
  const { find, crash } = shop();
  expect((await find(on({ ingress: 'site' }))).affects).toEqual(['cart', 'mail']);
  crash('cart');
  expect(place(await find(on({ ingress: 'site' })))).toBe('cart');
});

it('says that nothing mounts a volume claim, and does not give a shared one to the user that fails', async () => {
  const { find, crash, cluster, podOf } = shop();
  const alert = on({ persistentvolumeclaim: 'data' });
  expect((await find(alert)).unmatched).toBe('no workload mounts PersistentVolumeClaim shop/data');
  crash('cart');
  for (const name of ['cart', 'mail'])
    cluster.edit({ kind: 'Pod', namespace: 'shop', name: podOf(name) }, ({ spec }) => {
      spec.volumes = [{ persistentVolumeClaim: { claimName: 'data' } }];
    });
  expect((await find(alert)).affects).toEqual(['cart', 'mail']);
});

it('does not choose between two workloads whose pods’ names are cut to the same', async () => {
  const { find, deploy } = shop();
  const stem = 'a'.repeat(58);
  for (const end of ['-blue', '-green']) deploy(stem + end);
  const found = await find(on({ pod: `${stem}zz9wq` }));
  expect([found.service, found.affects]).toEqual([undefined, [`${stem}-blue`, `${stem}-green`]]);
});

it('follows the labels that a setting adds', async () => {
  const labels = { backend: 'Service', tenant: 'namespace', site: 'url', part: 'service' };
  const { find } = shop({ production: {} }, { detection: { labels } });
  expect(place(await find({ backend: 'cart-http', tenant: 'shop', app: 'mail' }))).toBe('cart');
  expect(place(await find({ site: 'shop.example/cart' }))).toBe('cart');
  expect(describeRef((await find({ part: 'ledger', tenant: 'bank' })).service.workload)).toBe(
    'Deployment bank/ledger',
  );
});

describe('with the permissions of an older install', () => {
  function older() {
    const world = shop();
    const list = world.cluster.list.bind(world.cluster);
    vi.spyOn(world.cluster, 'list').mockImplementation((kind, ...rest) =>
      /Service|Ingress|Route|Job/.test(kind)
        ? Promise.reject(new Refusal(`may not list ${kind}`))
        : list(kind, ...rest),
    );
    return world;
  }
  it.each([
    on({ service: 'cart' }),
    on({ ingress: 'site', service: 'cart' }),
    on({ pod: 'cart-7c9d5f6b84-zz9wq' }),
  ])('still finds %j', async (labels) => {
    expect(place(await older().find(labels))).toBe('cart');
  });

  it('says which permission it lacks', async () => {
    expect((await older().find(on({ service: 'cart-http' }))).unmatched).toBe(
      'the cluster could not be read: may not list Service. Apply what pullcord rbac prints',
    );
  });
});

it.each([{ namespaces: ['shop'] }, {}])(
  'reads no more for a larger storm, with %j',
  async (production) => {
    async function readsFor(size) {
      const { cluster, search } = shop({ production });
      const spies = ['get', 'list'].map((method) => vi.spyOn(cluster, method));
      const batch = search();
      for (let n = 0; n < size; n++)
        for (const labels of [
          on({ pod: `web-${n}`, cluster: `c${n}` }),
          on({ deployment: 'cart', cluster: `c${n}` }),
          { namespace: `team${n}`, service: `s${n}` },
          { node: `node${n}` },
          { instance: `https://h${n}.example` },
        ])
          await batch.find(labels);
      return spies.reduce((sum, spy) => sum + spy.mock.calls.length, 0);
    }
    expect(await readsFor(300)).toBe(await readsFor(30));
  },
);

describe('an alert that says which cluster it is from', () => {
  const from = (cluster, labels = { deployment: 'cart' }) =>
    on({ alertname: 'Slow', cluster, ...labels });

  it.each([
    { deployment: 'cart' },
    { service: 'cart-http' },
    { pod: 'cart-66f8b9c7d5-zz9wq' },
    { pod: 'db-0' },
    { pod: 'db-0', uid: 'theirs' },
  ])('has no service on the strength of %j alone', async (labels) => {
    const found = await shop().find(from('east', labels));
    expect(found).toEqual({
      unmatched: expect.stringMatching(/cluster="east".*production\.match/),
    });
  });

  it.each([
    [{ env: 'staging' }, 'nothing'],
    [{ deployment_environment: 'eu-dev2' }, 'nothing'],
    [{ clusterName: 'east' }, 'nothing'],
    [{ 'k8s.cluster.name': 'east' }, 'nothing'],
    [{ env: 'prod' }, 'cart'],
    [{ env: 'latest' }, 'cart'],
    [{ env: 'staging', cluster: 'production' }, 'cart'],
    [{ env: 'staging', pod: 'cart-5b8c6d7f9-k4m2p' }, 'cart'],
  ])('may say so with %j', async (labels, expected) => {
    expect(place(await shop().find(on({ app: 'cart', ...labels })))).toBe(expected);
  });

  it('is this one’s by the environment’s name, its context, or its matchers', async () => {
    expect(place(await shop().find(from('production')))).toBe('cart');
    expect(place(await shop({ production: { context: 'east' } }).find(from('east')))).toBe('cart');
    const production = { match: ['cluster="east"'] };
    expect(place(await shop({ production }).find(from('east')))).toBe('cart');
  });

  it('is this one’s once the name has come with one of its pods, and then no other name is', async () => {
    const { find, podOf, crash } = shop();
    expect(place(await find(from('east', { pod: podOf('mail') })))).toBe('mail');
    expect(place(await find(from('east')))).toBe('cart');
    crash('cart');
    expect(place(await find(from('west')))).toBe('nothing');
  });

  it('knows a pod that is gone by its events, and a numbered one by its uid', async () => {
    const { find, put } = shop();
    const pod = 'cart-66f8b9c7d5-zz9wq';
    put('Event', 'killed', undefined, { involvedObject: { kind: 'Pod', name: pod } });
    expect(place(await find(from('east', { pod })))).toBe('cart');
    expect(place(await shop().find(from('east', { pod: 'db-0', uid: 'ours' })))).toBe('db');
  });

  it('counts where this cluster fails too, unless it is plainly another’s', async () => {
    const { find, crash } = shop({ production: {}, staging: { context: 'west' } });
    crash('cart');
    expect(place(await find(from('east')))).toBe('cart');
    for (const labels of [
      from('staging'),
      from('west'),
      from('east', { pod: 'cart-66f8b9c7d5-zz9wq' }),
      on({ deployment: 'cart', env: 'staging' }),
    ])
      expect(place(await find(labels))).toBe('nothing');
  });

  it('does not take a pod that is being replaced for a failure', async () => {
    const { find, cluster } = shop();
    const cart = await cluster.get({ kind: 'Deployment', namespace: 'shop', name: 'cart' });
    cluster.put('Deployment', { ...cart, status: { readyReplicas: 0 } });
    expect(place(await find(from('east')))).toBe('nothing');
    const conditions = [{ type: 'ReplicaFailure', status: 'True' }];
    cluster.put('Deployment', { ...cart, status: { conditions } });
    expect(place(await find(from('east')))).toBe('cart');
  });

  it('counts when this cluster’s Prometheus is raising it', async () => {
    const { find, series } = shop();
    series.ALERTS = [on({ alertname: 'Slow', deployment: 'cart', alertstate: 'firing' })];
    expect(place(await find(from('east')))).toBe('cart');
    expect(place(await find(from('east', { deployment: 'mail' })))).toBe('nothing');
  });

  it('learns its name from a store that holds several clusters', async () => {
    const { find, series } = shop();
    series.ALERTS = [from('east'), from('west')];
    series.group = [{ cluster: 'east' }];
    expect(place(await find(from('west')))).toBe('nothing');
    expect(place(await find(from('east')))).toBe('cart');
  });

  it('does not wait again for a Prometheus that failed', async () => {
    const { find, telemetry } = shop();
    const range = vi.spyOn(telemetry, 'range').mockRejectedValue(new Error('timed out'));
    for (const name of ['east', 'west']) expect(place(await find(from(name)))).toBe('nothing');
    expect(range).toHaveBeenCalledTimes(1);
  });

  it('does not take an application that Argo CD deploys elsewhere for its namesake here', async () => {
    const app = (dest_server) => ({ ...ARGO, name: 'basket', dest_namespace: 'shop', dest_server });
    expect(place(await shop().find(app('https://kubernetes.default.svc')))).toBe('cart');
    expect(place(await shop().find(app('https://west.example:6443')))).toBe('nothing');
  });
});

it('files a probe from a namespace that is not watched, and drops what an environment’s match leaves out', async () => {
  const production = { namespaces: ['shop'], match: ['cluster="east"'] };
  const world = await localWorld({ settings: { environments: { production } } });
  const probe = { ...PROBE, alertname: 'Down', instance: 'https://cdn.example' };
  await world.alert({ ...probe, service: 'cart', cluster: 'east' });
  await world.alert({ ...probe, service: 'search', cluster: 'west' });
  expect(await world.incidents()).toMatchObject([{ opening: { service: { name: 'cart' } } }]);
});
