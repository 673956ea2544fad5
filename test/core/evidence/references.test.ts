import { expect, it } from 'vitest';
import { Refusal } from '../../../src/core/base/errors.ts';
import { toolsOver } from '../../../src/core/evidence/observe.ts';
import { targetOf } from '../../../src/core/evidence/tools/references.ts';
import { sameRef, selects } from '../../../src/core/kinds/objects.ts';
import { refOf } from '../../../src/core/kinds/reference.ts';
import {
  configMap,
  declared,
  fromKey,
  mounting,
  ref,
  service,
  variables,
  workload,
} from '../../support/declared.ts';

const CART = ref('Deployment', 'cart');
const WELL = { replicas: 1, updatedReplicas: 1, readyReplicas: 1 };
const TOKEN = fromKey('secretKeyRef', 'cart-api', 'API_TOKEN');

function around(objects, { refused = [], journal } = {}) {
  const asked = [];
  const read = async (kind, pick) => {
    asked.push(kind);
    if (refused.includes(kind)) throw new Refusal('forbidden');
    return objects.filter((each) => each.kind === kind && pick(each));
  };
  const cluster = {
    get: async (wanted) => (await read(wanted.kind, (each) => sameRef(refOf(each), wanted)))[0],
    list: (kind, namespace, matchLabels) =>
      read(
        kind,
        ({ metadata }) =>
          metadata.namespace === namespace && selects({ matchLabels }, metadata.labels),
      ),
  };
  const tools = toolsOver({ cluster, journal, config: { redact: [] } }, { now: () => 0 });
  const call = async (args = CART) => (await tools.call('references', args)).result.data;
  return { call, asked };
}

const waiting = (reason, message) =>
  declared('Pod', 'cart-7d9c6b5f4-x7k2p', {
    status: { phase: 'Pending', containerStatuses: [{ state: { waiting: { reason, message } } }] },
  });
const saysOf = ({ broken }) => broken.map(({ says }) => says);

it('says what it could not read, and takes none of that for missing', async () => {
  const pod = { ...mounting({ configMap: { name: 'flags' } }), serviceAccountName: 'cart' };
  const { call } = around([workload('cart', pod)], { refused: ['ConfigMap', 'ServiceAccount'] });
  expect(await call()).toEqual({
    broken: [],
    calls: [],
    unread: ['ConfigMap flags', 'serviceaccounts'],
  });
});

it.each([
  [
    'secret "cart-api" not found',
    'Secret cart-api does not exist, and spec.template.spec.containers[app].env[API_TOKEN].valueFrom.secretKeyRef of Deployment cart names it',
  ],
  [
    "couldn't find key API_TOKEN in Secret shop/cart-api",
    'Secret cart-api lacks the key API_TOKEN, which spec.template.spec.containers[app].env[API_TOKEN].valueFrom.secretKeyRef of Deployment cart names',
  ],
])('learns from a pod that says %s, and reads no Secret', async (message, says) => {
  const { call, asked } = around([
    workload('cart', TOKEN),
    waiting('CreateContainerConfigError', message),
  ]);
  expect(saysOf(await call())).toEqual([says]);
  expect(asked).not.toContain('Secret');
});

it('passes over an event about a mount once the pod is past mounting', async () => {
  const cart = workload('cart', mounting({ secret: { secretName: 'tls' } }));
  const involvedObject = { kind: 'Pod', name: waiting().metadata.name };
  const event = declared('Event', 'e', {
    involvedObject,
    reason: 'FailedMount',
    message: 'secret "tls" not found',
  });
  expect((await around([cart, event, waiting('ContainerCreating')]).call()).broken).toHaveLength(1);
  expect((await around([cart, event, waiting('CrashLoopBackOff')]).call()).broken).toEqual([]);
});

it('learns of a missing Secret from the journal only if that sees Secrets', async () => {
  const seeing = (blind) => ({
    coverage: async () => ({ since: 0, blind }),
    objects: async () => [],
    entries: async () => [],
  });
  const call = (blind) => around([workload('cart', TOKEN)], { journal: seeing(blind) }).call();
  expect(await call([])).toMatchObject({ broken: [{ to: ref('Secret', 'cart-api') }], unread: [] });
  expect(await call([{ kind: 'Secret' }])).toMatchObject({ broken: [], unread: ['secrets'] });
});

it('resolves each host to workloads or to the outside, and keeps no password', async () => {
  const inData = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'data' } });
  const addresses = {
    STOCK_URL: 'http://stock',
    DB_URL: 'postgres://cart:open.sesame@db.data:80/cart',
    PAY_URL: 'https://pay.example.com/charge?key=sesame',
    MAIL_ADDR: '192.0.2.7:25',
    CACHE_HOST: 'cache',
    SELF_URL: 'http://cart',
  };
  const { calls } = await around([
    ...[
      workload('cart', variables(addresses)),
      service('cart'),
      workload('stock'),
      service('stock', { clusterIP: '192.0.2.9' }),
    ],
    ...[workload('db', {}, 'StatefulSet'), service('db')].map(inData),
    declared('Service', 'cache', { spec: { externalName: 'cache.example.com' } }),
  ]).call();
  expect(
    calls.map(({ via, host, workloads, outside }) => [via, host, outside ?? workloads]),
  ).toEqual([
    ['STOCK_URL', 'stock', [ref('Deployment', 'stock')]],
    ['DB_URL', 'db.data', [{ kind: 'StatefulSet', namespace: 'data', name: 'db' }]],
    ['PAY_URL', 'pay.example.com', true],
    ['MAIL_ADDR', '192.0.2.7', true],
    ['CACHE_HOST', 'cache', true],
  ]);
  expect(calls[0].address).toBe('192.0.2.9');
  expect(JSON.stringify(calls)).not.toContain('sesame');
});

it('lists each kind once for many suspects, and no pods, events or nodes while they are well', async () => {
  const pod = { serviceAccountName: 'app', nodeSelector: { pool: 'web' } };
  const all = ['a', 'b', 'c'].map((name) => ({ ...workload(name, pod), status: WELL }));
  const { call, asked } = around(all);
  await Promise.all(all.map((each) => call(refOf(each))));
  expect(asked).toEqual([...new Set(asked)]);
  expect(asked.filter((kind) => ['Pod', 'Event', 'Node', 'Service'].includes(kind))).toEqual([
    'Service',
  ]);
});

it('names the object and the field that are at fault', async () => {
  const data = await around([
    workload('cart', fromKey('configMapKeyRef', 'settings', 'SIZE')),
    configMap('settings', {}),
    service('cart', { selector: { app: 'other' } }),
  ]).call();
  expect(data.broken.map((each) => targetOf(each, CART))).toEqual([
    { ...ref('ConfigMap', 'settings'), field: 'data.SIZE' },
    { ...ref('Service', 'cart'), field: 'spec.selector' },
  ]);
});
