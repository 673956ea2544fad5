import { expect, it } from 'vitest';
import { brokenReferences } from '../../../src/core/kinds/broken-references.ts';
import {
  binding,
  configMap,
  cronJob,
  declared,
  fromKey,
  ingress,
  mounting,
  ref,
  service,
  variables,
  workload,
} from '../../support/declared.ts';

const CART = ref('Deployment', 'cart');
const cart = (pod) => workload('cart', pod);
const found = (objects, isWhole = () => true, earlier = []) =>
  brokenReferences([CART], objects, isWhole, earlier).map(({ says }) => says);

const SIZE = fromKey('configMapKeyRef', 'settings', 'SIZE');
const listening = (more) =>
  cart({ container: { ports: [{ name: 'web', containerPort: 8080 }], ...more } });
const sendingTo = (...targets) =>
  service('cart', {
    ports: targets.map((targetPort, index) => ({ port: 80 + index, targetPort })),
  });
const sized = (resources) => cart({ container: { resources } });
const range = (limit) =>
  declared('LimitRange', 'sizes', { spec: { limits: [{ type: 'Container', ...limit }] } });
const quota = (hard, used, spec) =>
  declared('ResourceQuota', 'team', { spec: { hard, ...spec }, status: { hard, used } });
const withPods = (object, replicas) => ({ ...object, status: { replicas } });
const scaling = (name, target) =>
  declared('HorizontalPodAutoscaler', name, {
    spec: { scaleTargetRef: { kind: 'Deployment', name: target } },
  });
const needing = (...terms) =>
  cart({
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: terms.map((each) => ({ matchExpressions: [each] })),
        },
      },
    },
  });
const NODE = declared('Node', 'a', {}, { pool: 'web', cores: '8' });
const inPool = (...values) => ({ key: 'pool', operator: 'In', values });
const elsewhere = (name) => ({ ...service(name), metadata: { namespace: 'data', name } });
const SMALL = sized({ requests: { memory: '64Mi' } });

it.each(
  [
    [
      [cart(SIZE)],
      'ConfigMap settings does not exist, and spec.template.spec.containers[app].env[SIZE].valueFrom.configMapKeyRef of Deployment cart names it',
    ],
    [[cart(SIZE), configMap('settings', { size: '1' })], 'ConfigMap settings lacks the key SIZE'],
    [
      [
        cart(mounting({ configMap: { name: 'flags' } }, { subPath: 'a.json' })),
        configMap('flags', { 'b.json': '' }),
      ],
      'lacks the key a.json',
    ],
    [[cart(mounting({ secret: { secretName: 'tls' } }))], 'Secret tls does not exist'],
    [
      [cart(mounting({ persistentVolumeClaim: { claimName: 'data' } }))],
      'PersistentVolumeClaim data does not exist',
    ],
    [[cart({ serviceAccountName: 'cart' })], 'ServiceAccount cart does not exist'],
    [
      [cart(), service('cart', { selector: { name: 'x' } })],
      'Service cart selects no pod, since spec.selector asks for name=x and the pods of cart have no label name',
    ],
    [
      [cart(), service('basket', { selector: { app: 'cart', tier: 'web' } })],
      'Service basket selects no pod',
    ],
    [
      [cart(), service('basket', { selector: { app: 'cart-v2' } })],
      'the pods of cart have app=cart',
    ],
    [
      [listening(), sendingTo('http')],
      'Service cart has http in spec.ports[0].targetPort, which no container of cart declares',
    ],
    [[listening(), sendingTo(8090)], 'while nothing leads to its port 8080'],
    [
      [cart(variables({ STOCK_URL: 'http://stock/items' }))],
      'Service stock does not exist, and spec.template.spec.containers[app].env[STOCK_URL]',
    ],
    [[cart(variables({ DB_HOST: 'db' }))], 'Service db does not exist'],
    [
      [cart(variables({ STOCK_URL: 'http://stock.shop:81' })), service('stock')],
      'Service stock lacks the port 81',
    ],
    [
      [
        cart(variables({ STOCK_URL: 'http://stock' })),
        service('stock', { ports: [{ port: 8080 }] }),
      ],
      'lacks the port 80',
    ],
    [[cart(variables({ DB_HOST: 'db', DB_PORT: '5432' })), service('db')], 'lacks the port 5432'],
    [
      [cart(variables({ DB_URL: 'pg://db.data.svc' })), elsewhere('cache')],
      'Service db does not exist',
    ],
    [
      [
        cart(mounting({ configMap: { name: 'flags' } })),
        configMap('flags', { 'a.yaml': 'stockUrl: http://stock:81' }),
        service('stock'),
      ],
      'which data.a.yaml of ConfigMap flags names',
    ],
    [
      [cart(), service('cart'), ingress('front', ['cart', 8080], ['blog', 80])],
      'Service cart lacks the port 8080, which spec.rules[0].http.paths[0].backend of Ingress front names',
    ],
    [[cart(), service('cart'), ingress('front', ['carts', 80])], 'Service carts does not exist'],
    [
      [cart(), service('cart'), cronJob('sync', variables({ URL: 'http://cart:81' }))],
      'of CronJob sync names',
    ],
    [[cart(), scaling('cart', 'basket')], 'Deployment basket does not exist'],
    [
      [
        cart(),
        binding('RoleBinding', 'reads', 'Role', { kind: 'ServiceAccount', name: 'default' }),
      ],
      'Role reader does not exist, and roleRef of RoleBinding reads names it',
    ],
    [
      [cart({ nodeSelector: { pool: 'big' } }), NODE],
      'no node has the labels pool=big, which spec.template.spec.nodeSelector',
    ],
    [[needing(inPool('a'), inPool('b', 'c')), NODE], 'pool In (a) or pool In (b, c)'],
    [
      [withPods(SMALL, 0), quota({ 'requests.memory': '100Mi' }, { 'requests.memory': '96Mi' })],
      'ResourceQuota team refuses new pods of cart, since its spec.hard.requests.memory is 100Mi and 96Mi is in use',
    ],
    [[SMALL, quota({ 'limits.cpu': '4' })], 'container app has no limits.cpu'],
    [
      [SMALL, range({ min: { memory: '128Mi' } })],
      'spec.limits[0].min.memory is 128Mi and container app requests 64Mi',
    ],
    [[SMALL, range({ default: { memory: '32Mi' } })], 'default.memory is 32Mi'],
    [[sized({ limits: { cpu: '2' } }), range({ max: { cpu: '500m' } })], 'has a limit of 2'],
    [
      [sized({ limits: { cpu: '2' } }), range({ type: 'Pod', max: { cpu: '1' } })],
      'add up to more',
    ],
    [
      [
        sized({ limits: { cpu: '1' }, requests: { cpu: '100m' } }),
        range({ maxLimitRequestRatio: { cpu: '4' } }),
      ],
      'requests 100m with a limit of 1',
    ],
  ].map((row) => row.toReversed()),
)('says "%s"', (says, objects) => {
  expect(found(objects)).toEqual([expect.stringContaining(says)]);
});

it.each([
  ['an optional key', [cart(fromKey('configMapKeyRef', 'settings', 'SIZE', true))]],
  ['a binary key', [cart(SIZE), declared('ConfigMap', 'settings', { binaryData: { SIZE: '' } })]],
  [
    "a Secret's key, which cannot be seen",
    [cart(fromKey('secretKeyRef', 'api', 'TOKEN')), declared('Secret', 'api')],
  ],
  [
    'a volume that nothing mounts',
    [cart({ volumes: [{ name: 'old', configMap: { name: 'old' } }] })],
  ],
  [
    "a canary's Service beside one that works",
    [
      cart(),
      service('cart'),
      service('cart-canary', { selector: { app: 'cart', track: 'canary' } }),
    ],
  ],
  [
    'a namesake Service that selects another workload',
    [cart(), workload('green'), service('cart', { selector: { app: 'green' } })],
  ],
  [
    "another workload's Service",
    [cart(), workload('cart-db'), service('cart-db', { selector: { app: 'cart-db2' } })],
  ],
  [
    'a label that only a pod has',
    [
      cart(),
      service('cart', { selector: { role: 'leader' } }),
      declared('Pod', 'cart-1', {}, { role: 'leader' }),
    ],
  ],
  ['a port where none is declared', [cart(), sendingTo(8090)]],
  ['an undeclared port beside the declared one', [listening(), sendingTo('web', 9100)]],
  [
    'an undeclared port that the arguments mention',
    [listening({ args: ['--listen=:8090'] }), sendingTo(8090)],
  ],
  [
    'any port of a headless Service',
    [cart(variables({ DB_URL: 'pg://db:5432' })), service('db', { clusterIP: 'None' })],
    [cart({ container: { ports: [{ name: 'metrics', containerPort: 9090 }] } }), sendingTo(8090)],
  ],
  [
    'hosts that are no Services',
    [
      cart(
        variables({
          A_URL: 'https://pay.example.com',
          B_URL: 'http://localhost:1',
          C_HOST: '0.0.0.0',
          LOG_TARGET: 'stdout',
          D_URL: 'https://kubernetes.default.svc',
        }),
      ),
    ],
  ],
  ['a Service in a namespace that was not read', [cart(variables({ DB_URL: 'pg://db.data.svc' }))]],
  [
    'a name in a file',
    [
      cart(mounting({ configMap: { name: 'flags' } })),
      configMap('flags', { 'a.yaml': 'url: http://example' }),
    ],
  ],
  [
    'a node that meets one of the terms',
    [needing(inPool('a'), { key: 'cores', operator: 'Gt', values: ['4'] }), NODE],
  ],
  [
    'a full quota while no pod is missing',
    [withPods(SMALL, 1), quota({ pods: '1' }, { pods: '1' })],
  ],
  [
    'a quota that a default satisfies',
    [SMALL, quota({ 'limits.cpu': '4' }), range({ default: { cpu: '1' } })],
  ],
  [
    'a quota of another scope',
    [SMALL, quota({ 'limits.cpu': '4' }, {}, { scopes: ['Terminating'] })],
  ],
  [
    'a limit of its own above the default',
    [sized({ limits: { memory: '1Gi' } }), range({ default: { memory: '32Mi' } })],
  ],
])('finds no fault in %s', (_, objects) => {
  expect(found(objects)).toEqual([]);
});

it('takes nothing for missing of a kind that was not read', () => {
  const pod = { ...SIZE, serviceAccountName: 'cart', nodeSelector: { pool: 'big' } };
  expect(found([cart(pod)])).toHaveLength(3);
  expect(found([cart(pod)], () => false)).toEqual([]);
});

it('knows from earlier states what a Service or a route was meant for', () => {
  const before = [
    service('basket', { selector: { app: 'cart' } }),
    ingress('front', ['basket', 80]),
  ];
  for (const [changed, says] of [
    [[service('basket', { selector: { app: 'x' } })], 'Service basket selects no pod'],
    [[before[1]], 'Service basket does not exist'],
    [[before[0], ingress('front', ['web', 80])], 'Service web does not exist'],
  ]) {
    expect(found([cart(), ...changed])).toEqual([]);
    expect(found([cart(), ...changed], () => true, before)).toEqual([
      expect.stringContaining(says),
    ]);
  }
});

it('takes a name in a file for an address if a Service once had it', () => {
  const flags = configMap('flags', { 'a.yaml': 'url: http://stock' });
  const objects = [cart(mounting({ configMap: { name: 'flags' } })), flags];
  expect(found(objects, () => true, [service('stock')])).toEqual([
    'Service stock does not exist, and data.a.yaml of ConfigMap flags names it',
  ]);
});
