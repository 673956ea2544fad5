import { describe, expect, it } from 'vitest';
import { describeRef } from '../../../src/core/kinds/objects.ts';
import { namedBy } from '../../../src/core/kinds/pod-references.ts';
import { Ties } from '../../../src/core/kinds/ties.ts';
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
const FLAGS = { configMap: { name: 'flags' } };
const tieOf = (objects, kind, name) => new Ties(objects).of(CART).get(describeRef(ref(kind, name)));

describe('a ConfigMap', () => {
  const inInit = (restartPolicy) => ({
    volumes: mounting(FLAGS).volumes,
    initContainers: [{ name: 'first', restartPolicy, ...mounting(FLAGS).container }],
  });
  it.each([
    ['a variable', fromKey('configMapKeyRef', 'flags', 'SIZE'), ['SIZE'], true],
    ['envFrom', { container: { envFrom: [{ configMapRef: { name: 'flags' } }] } }, undefined, true],
    ['a volume', mounting(FLAGS), undefined, undefined],
    [
      'some items',
      mounting({ configMap: { name: 'flags', items: [{ key: 'a' }] } }),
      ['a'],
      undefined,
    ],
    ['a projected volume', mounting({ projected: { sources: [FLAGS] } }), undefined, undefined],
    ['a subPath', mounting(FLAGS, { subPath: 'app.json' }), ['app.json'], true],
    ['an init container', inInit(undefined), undefined, true],
    ['a native sidecar', inInit('Always'), undefined, undefined],
  ])(
    'that is read through %s has its keys, and says when they are read',
    (_, pod, keys, atStart) => {
      const tie = tieOf([workload('cart', pod)], 'ConfigMap', 'flags');
      expect(tie).toEqual({ how: expect.stringMatching(/ cart$/), keys, atStart });
    },
  );

  it('that is both a variable and a volume keeps the two ways apart', () => {
    const pod = mounting(FLAGS);
    Object.assign(pod.container, fromKey('configMapKeyRef', 'flags', 'SIZE').container);
    const objects = [workload('cart', pod)];
    expect(tieOf(objects, 'ConfigMap', 'flags')).toEqual({ how: 'sets variables of cart' });
    expect(new Ties(objects).waysOf(CART, ref('ConfigMap', 'flags'))).toEqual([
      { how: 'sets variables of cart', keys: ['SIZE'], atStart: true },
      { how: 'is mounted by cart' },
    ]);
  });
});

describe('in a namespace', () => {
  const selector = { matchLabels: { app: 'cart' } };
  const objects = [
    workload('cart', {
      serviceAccountName: 'cart',
      nodeSelector: { pool: 'web' },
      ...mounting({ persistentVolumeClaim: { claimName: 'baskets' } }),
    }),
    workload('search', {
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      ...variables({ CART_URL: 'http://cart', DB_URL: 'postgres://db' }),
    }),
    service('cart'),
    service('search'),
    declared('Service', 'db', { spec: { externalName: 'db.example.com' } }),
    ingress('front', ['cart', 80]),
    declared('HTTPRoute', 'find', {
      spec: { rules: [{ backendRefs: [{ name: 'search' }, { name: 'cart', weight: 0 }] }] },
    }),
    declared('HorizontalPodAutoscaler', 'cart', {
      spec: { scaleTargetRef: { kind: 'Deployment', name: 'cart' } },
    }),
    declared('PodDisruptionBudget', 'cart', { spec: { selector } }),
    declared('NetworkPolicy', 'deny', { spec: { podSelector: {} } }),
    declared('ResourceQuota', 'team'),
    declared('LimitRange', 'sizes'),
    declared('Namespace', 'shop'),
    declared('Namespace', 'other'),
    declared('Node', 'a', {}, { pool: 'web', 'kubernetes.io/os': 'linux' }),
    declared('Node', 'b', {}, { pool: 'batch' }),
    declared('ServiceAccount', 'cart', { imagePullSecrets: [{ name: 'registry' }] }),
    binding('RoleBinding', 'one', 'Role', { kind: 'ServiceAccount', name: 'cart' }),
    binding('ClusterRoleBinding', 'all', 'ClusterRole', {
      kind: 'Group',
      name: 'system:serviceaccounts:shop',
    }),
    binding('RoleBinding', 'user', 'Role', {
      kind: 'User',
      name: 'system:serviceaccount:shop:cart',
    }),
    binding('RoleBinding', 'elsewhere', 'Role', {
      kind: 'Group',
      name: 'system:serviceaccounts:other',
    }),
    cronJob('sync', {
      labels: { app: 'search' },
      container: { envFrom: [{ configMapRef: { name: 'sync' } }] },
    }),
    configMap('sync', { TARGET_URL: 'http://cart/refresh' }),
    cronJob('prune', mounting({ persistentVolumeClaim: { claimName: 'baskets' } })),
  ];
  const ties = new Ties(objects);

  it.each([
    ['Service', 'cart', 'cart'],
    ['Service', 'db', 'search'],
    ['Ingress', 'front', 'cart'],
    ['HTTPRoute', 'find', 'search'],
    ['HorizontalPodAutoscaler', 'cart', 'cart'],
    ['PodDisruptionBudget', 'cart', 'cart'],
    ['NetworkPolicy', 'deny', 'cart search'],
    ['ResourceQuota', 'team', 'cart search'],
    ['LimitRange', 'sizes', 'cart search'],
    ['Namespace', 'shop', 'cart search'],
    ['Namespace', 'other', ''],
    ['Node', 'a', 'cart'],
    ['Node', 'b', ''],
    ['Secret', 'registry', 'cart'],
    ['Role', 'reader', 'cart'],
    ['RoleBinding', 'user', 'cart'],
    ['RoleBinding', 'elsewhere', ''],
    ['ClusterRole', 'reader', 'cart search'],
    ['CronJob', 'sync', 'cart'],
    ['ConfigMap', 'sync', 'cart'],
    ['CronJob', 'prune', 'cart'],
  ])('%s %s bears on "%s", seen from either end', (kind, name, expected) => {
    const object = ref(kind, name);
    const borne = ['cart', 'search'].filter((each) =>
      ties.of(ref('Deployment', each)).has(describeRef(object)),
    );
    expect(borne.join(' ')).toBe(expected);
    expect(
      ties
        .reachOf(object)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(borne);
  });

  it('a tie names each hop, and is at start only if every hop is', () => {
    expect(tieOf(objects, 'ConfigMap', 'sync')).toEqual({
      how: 'sets variables of CronJob sync, which calls Service cart, which selects the pods of cart',
    });
    expect(tieOf(objects, 'Node', 'a')).toMatchObject({ keys: ['pool'], atStart: true });
  });
});

it("counts an object's earlier states", () => {
  const now = [workload('cart'), service('cart', { selector: { app: 'gone' } })];
  expect(tieOf(now, 'Service', 'cart')).toBeUndefined();
  expect(tieOf([...now, service('cart')], 'Service', 'cart')).toBeDefined();
});

it('gives a workload that reaches itself as a plain reference', () => {
  expect(new Ties([workload('cart')]).reachOf({ ...CART, uid: '1' })).toEqual([CART]);
});

it('ties a Service of one pod to its StatefulSet alone', () => {
  const one = service('leader', { selector: { 'statefulset.kubernetes.io/pod-name': 'db-0' } });
  const ties = new Ties([one, workload('db', {}, 'StatefulSet'), workload('cart')]);
  expect(ties.reachOf(ref('Service', 'leader'))).toEqual([ref('StatefulSet', 'db')]);
});

it('finds the Secrets that a pod names, in whatever way', () => {
  const { spec } = workload('cart', {
    ...fromKey('secretKeyRef', 'a', 'TOKEN'),
    imagePullSecrets: [{ name: 'b' }],
    volumes: [
      { secret: { secretName: 'c' } },
      { projected: { sources: [{ secret: { name: 'd' } }, FLAGS] } },
      { csi: { nodePublishSecretRef: { name: 'e' } } },
      { azureFile: { secretName: 'f' } },
    ],
  }).spec.template;
  expect(namedBy(spec, 'Secret').sort()).toEqual([...'abcdef']);
});
