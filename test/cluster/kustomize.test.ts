import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import jsonPatch from 'fast-json-patch';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { operationsToSet, valueAt } from '../../src/core/base/path.ts';
import { applySwaps } from '../../src/core/edit/manifests/apply.ts';
import { planInGit } from '../../src/core/edit/manifests/plan.ts';
import { scratch } from '../support/command-line.ts';
import { program } from './support/cluster.ts';

const DIGEST = `sha256:${'ab'.repeat(32)}`;

const deployment = (name, spec = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, namespace: 'shop' },
  spec: {
    replicas: 2,
    template: {
      spec: {
        containers: [
          { name: 'proxy', image: 'shop/proxy:1' },
          {
            name: 'app',
            image: 'shop/cart:2.0',
            env: [
              { name: 'HOST', value: 'db' },
              { name: 'POOL', value: '5' },
            ],
            resources: { limits: { cpu: '1', memory: '1Gi' } },
          },
        ],
      },
    },
    ...spec,
  },
});

/** The worker shares the cart's image, and the autoscaler is written in an older API version. */
const OBJECTS = [
  deployment('cart'),
  deployment('cart-worker'),
  {
    apiVersion: 'autoscaling/v1',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'cart', namespace: 'shop' },
    spec: { scaleTargetRef: { kind: 'Deployment', name: 'cart' }, maxReplicas: 4 },
  },
  {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'cart', namespace: 'shop' },
    data: { mode: 'full', other: 'kept' },
  },
];
const ALL = OBJECTS.map((object) => stringify(object)).join('---\n');
const BASE = { 'base/kustomization.yaml': 'resources: [all.yaml]\n', 'base/all.yaml': ALL };
const PATCH = `apiVersion: apps/v1
kind: Deployment
metadata: { name: cart, namespace: shop }
spec:
  replicas: 3
  template: { spec: { containers: [{ name: app, resources: { limits: { memory: 3Gi } } }] } }
`;
const ALONE = { 'app/cart.yaml': stringify(deployment('cart')) };

const inApp = (...path) => ['spec', 'template', 'spec', 'containers', { name: 'app' }, ...path];
const image = (after) => ['rollback', 'Deployment', inApp('image'), after];
const SCALE = ['scale', 'Deployment', ['spec', 'replicas'], 6];
const MEMORY = ['setResources', 'Deployment', inApp('resources', 'limits', 'memory'), '2Gi'];
const EVERY_EDIT = [
  SCALE,
  MEMORY,
  image('shop/cart:1.10'),
  ['setResources', 'Deployment', inApp('resources', 'requests', 'cpu'), '500m'],
  ['setEnv', 'Deployment', inApp('env', { name: 'POOL' }, 'value'), '10'],
  ['setEnv', 'Deployment', inApp('env', { name: 'CACHE' }, 'value'), 'off'],
  ['scale', 'HorizontalPodAutoscaler', ['spec', 'maxReplicas'], 8],
  ['scale', 'HorizontalPodAutoscaler', ['spec', 'minReplicas'], 3],
  ['setConfig', 'ConfigMap', ['data', 'mode'], 'on'],
];
const IMAGES = [
  'shop/cart:1.10',
  'old/cart:1.10',
  `shop/cart@${DIGEST}`,
  `shop/cart:2.0@${DIGEST}`,
];

async function build(texts) {
  const root = scratch();
  for (const [path, text] of texts) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const { stdout } = await promisify(execFile)(program('kustomize'), ['build', join(root, 'app')]);
  return parseAllDocuments(stdout, { version: '1.1' }).map((document) => document.toJS());
}

/** Kustomize moves an item that a patch names to the front of its list. */
const inAnyOrder = (objects) =>
  JSON.parse(JSON.stringify(objects), (_, value) =>
    value?.[0]?.name ? value.toSorted((a, b) => a.name.localeCompare(b.name)) : value,
  );

describe('an edit to a kustomization, built by kustomize, changes one field and is undone', () => {
  it.each([
    ['in its own resources', 'resources: [all.yaml]\n', { 'app/all.yaml': ALL }, EVERY_EDIT],
    ['over a base', 'resources:\n- ../base\n', {}, EVERY_EDIT],
    [
      'over a base that it renames and moves',
      'namespace: live\nnamePrefix: prod-\nnameSuffix: -eu\nresources: [../base]\npatches: []\n',
      {},
      EVERY_EDIT,
    ],
    [
      'in a patch file',
      'resources: [../base]\npatches:\n  - path: cart.yaml\n',
      { 'app/cart.yaml': PATCH },
      [SCALE, MEMORY],
    ],
    [
      'after a patch file that other workloads get too',
      'resources: [../base]\npatches:\n  - path: cart.yaml\n    target: { kind: Deployment }\n',
      { 'app/cart.yaml': PATCH },
      [SCALE, MEMORY],
    ],
    [
      'after an inline patch that repeats its own value',
      `resources: [cart.yaml]
patches:
  - target: { kind: Deployment }
    patch: |
      - { op: replace, path: /spec/replicas, value: 2 }
`,
      ALONE,
      [SCALE],
    ],
    [
      'in an entry of replicas',
      'namePrefix: prod-\nresources: [../base]\nreplicas: [{ name: prod-cart, count: 3 }]\n',
      {},
      [SCALE],
    ],
    ...['newTag: "3.0"', 'newName: shop/cart', `digest: ${DIGEST.replaceAll('a', 'c')}`].map(
      (field) => [
        `in an entry of images with ${field.split(':')[0]}`,
        `resources: [cart.yaml]\nimages:\n  - name: shop/cart\n    ${field}\n`,
        ALONE,
        IMAGES.map(image),
      ],
    ),
  ])('%s', async (_, kustomization, files, edits) => {
    const texts = new Map(
      Object.entries({ ...BASE, ...files, 'app/kustomization.yaml': kustomization }),
    );
    const original = await build(texts);
    for (const [verb, kind, path, after] of edits) {
      const expected = structuredClone(original);
      const object = expected.find(
        (found) => found.kind === kind && !found.metadata.name.includes('worker'),
      );
      const target = { kind, uid: 'u', ...object.metadata };
      const change = { verb, target, path, before: valueAt(object, path), after };
      jsonPatch.applyPatch(object, operationsToSet(object, path, after));

      const own = new Map([...texts].filter(([file]) => file.startsWith('app/')));
      const plan = planInGit(own, { path: 'app' }, [change]);
      expect(plan).toHaveProperty('files');
      const edited = new Map([...texts, ...applySwaps(texts, plan.files, 'do')]);
      expect(inAnyOrder(await build(edited))).toEqual(inAnyOrder(expected));
      expect(new Map([...edited, ...applySwaps(edited, plan.files, 'undo')])).toEqual(texts);
    }
  });
});
