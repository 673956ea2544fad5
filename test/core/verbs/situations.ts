import fc from 'fast-check';
import { stringify } from 'yaml';
import { z } from 'zod';
import { planInGit } from '../../../src/core/edit/manifests/plan.ts';
import { readField } from '../../../src/core/edit/swap.ts';
import { toolNamed } from '../../../src/core/evidence/list.ts';
import { draftSteps } from '../../../src/core/verbs/draft.ts';

// Authored steps beside live states and manifests, in every combination.

const oneOf = fc.constantFrom;
const maybe = (...values) => oneOf(undefined, ...values);
const verb = (name, fields = {}) => fc.record({ verb: fc.constant(name), ...fields });
const container = maybe('app', 'proxy');

const step = fc.oneof(
  verb('scale', { by: oneOf(2, -1, '$n'), limit: maybe(6) }),
  verb('scale', { to: oneOf(0, 1, 5, '$n'), limit: maybe(6) }),
  verb('restart'),
  { arbitrary: verb('rollback'), weight: 3 },
  verb('setResources', {
    container,
    resource: oneOf('memory'),
    of: oneOf('limits'),
    byPercent: oneOf(33, -25, '$n'),
    limit: maybe('1400M'),
  }),
  verb('setResources', { container, resource: oneOf('cpu'), of: oneOf('limits'), to: oneOf('2') }),
  verb('setEnv', { container, name: oneOf('MODE', 'NEW'), value: oneOf('lean', '$n') }),
  verb('setConfig', {
    configMap: oneOf('cart-settings'),
    key: oneOf('flags.json'),
    path: maybe(['rate'], ['name']),
    value: oneOf(false, 0.5, 'off', '$n'),
  }),
  verb('cordon', { node: maybe('node-2') }),
  verb('exec', {
    container,
    argv: oneOf(['pause', 'all']),
    timeout: oneOf(30_000),
    reverse: maybe(['resume']),
  }),
);

export const situation = fc.record({
  steps: fc.uniqueArray(step, {
    minLength: 1,
    maxLength: 3,
    selector: ({ verb, name }) => `${verb} ${name}`,
  }),
  n: fc.integer({ min: 1, max: 5 }),
  wanted: fc.integer({ min: 0, max: 5 }),
  autoscaler: maybe({ min: 1, max: 3 }, { min: 2, max: 8 }),
  layout: oneOf('cluster', 'cluster', 'plain', 'bare', 'overlay', 'patched', 'values', 'tags'),
  previous: oneOf('shop/cart:1', 'shop/cart:1@sha256:ab', 'mirror/cart:1'),
  chart: oneOf('cart-2.0.0', 'cart-1.0.0'),
});

const WORKLOAD = { kind: 'Deployment', namespace: 'shop', name: 'cart-web' };
const IMAGE = 'shop/cart:2';
const RESOURCES = { limits: { memory: '1Gi', cpu: '500m' } };
const ENV = [{ name: 'MODE', value: 'full' }];
const DATA = { 'flags.json': '{ "rate": 1, "name": "on" }' };

function objectsOf({ wanted, autoscaler }, name = WORKLOAD.name) {
  const containers = ['app', 'proxy'].map((each) => ({
    name: each,
    image: each === 'app' ? IMAGE : 'proxy:1',
    resources: RESOURCES,
    env: ENV,
  }));
  const limits = { minReplicas: autoscaler?.min, maxReplicas: autoscaler?.max };
  return [
    ['Deployment', name, { spec: { replicas: wanted, template: { spec: { containers } } } }],
    ['HorizontalPodAutoscaler', name, { spec: limits }],
    ['ConfigMap', 'cart-settings', { data: DATA }],
  ].map(([kind, name, rest]) => ({ kind, metadata: { name }, ...rest }));
}

/** The files of a layout, and its keys if it is Helm's. */
function manifestsOf(situation) {
  const { layout, wanted, autoscaler } = situation;
  const yaml = (...documents) =>
    documents.map((each) => stringify(each, { aliasDuplicateObjects: false })).join('---\n');
  const values = {
    ...{ replicas: wanted, minReplicas: autoscaler?.min, maxReplicas: autoscaler?.max },
    ...{ chartVersion: '2.0.0', resources: RESOURCES, config: DATA },
    ...(layout === 'tags' ? { imageTag: '2', env: { MODE: 'full' } } : { image: IMAGE, env: ENV }),
  };
  if (layout === 'values' || layout === 'tags') {
    const release = { kind: 'HelmRelease', metadata: { name: 'cart' }, spec: values };
    const keys = Object.fromEntries(Object.keys(values).map((key) => [key, ['spec', key]]));
    return { keys, files: { 'apps/cart/release.yaml': yaml(release) } };
  }
  const kustomization = (fields) => ({ 'apps/cart/kustomization.yaml': yaml(fields) });
  const files = {
    plain: { 'apps/cart/all.yaml': yaml(...objectsOf(situation)) },
    bare: { 'apps/cart/all.yaml': yaml(...objectsOf({ autoscaler })) },
    patched: kustomization({ resources: ['../base'] }),
    overlay: {
      'apps/cart/all.yaml': yaml(...objectsOf(situation, 'web')),
      ...kustomization({
        namePrefix: 'cart-',
        resources: ['all.yaml'],
        replicas: [{ name: 'web', count: wanted }],
        images: [{ name: 'shop/cart', newTag: '2' }],
      }),
    },
  }[layout];
  return { files };
}

/** Drafts the steps, and answers each call that drafting asks for. */
export function draftIn(situation) {
  const { steps, n, wanted, autoscaler, layout, previous, chart } = situation;
  const owner = layout === 'cluster' ? undefined : { kind: 'flux', name: 'Flux' };
  const { files, keys } = manifestsOf(situation);
  const source = { service: 'cart', repository: 'shop/deploy', path: 'apps/cart', syncWithin: 9e5 };
  const config = { manifests: owner ? [{ ...source, keys }] : [] };
  const revision = (number, app, chart) => ({
    ...{ number, digest: `d${number}`, release: `r${number}`, shape: 's', changed: [] },
    ...{
      createdAt: number * 1000,
      rolledOutAt: number * 1000,
      images: { app, proxy: 'proxy:1' },
      chart,
    },
  });
  const tools = {
    workload: () => ({
      ...{ uid: 'u', template: 'd2', restartedAt: null, problems: [], owner },
      ...{ containers: ['app', 'proxy'], defaultContainer: 'app', troubledNodes: ['node-1'] },
      replicas: { wanted, ready: wanted, rolledOut: true },
      autoscaler: autoscaler && { name: WORKLOAD.name, uid: 'h', owner, ...autoscaler },
    }),
    rollouts: () => [revision(2, IMAGE, 'cart-2.0.0'), revision(1, previous, chart)],
    changes: () => ({ blind: [], changes: [] }),
    field({ field }) {
      const object = objectsOf(situation).find(({ kind }) => kind === field.object.kind);
      const { before, creates, spelling } = readField(object ?? {}, field);
      return { uid: 'u', owner, before, creates, spelling };
    },
    manifests: ({ plan }) => planInGit(new Map(Object.entries(files)), plan, plan.changes),
  };

  const action = { name: 'fix', steps, parameters: { n: { min: 1, max: 5 } } };
  const service = { name: 'cart', workload: WORKLOAD };
  const request = { action, service, parameters: { n }, environment: 'production' };
  const observations = [];
  for (;;) {
    const { needs, ...drafted } = draftSteps(request, config, observations);
    if (!needs)
      return {
        ...request,
        ...drafted,
        config,
        observations,
        prediction: { pods: { before: wanted } },
      };
    const data = z.encode(toolNamed(needs.tool).result, tools[needs.tool](needs.args));
    const result = { status: 'ok', data };
    observations.push({ tool: needs.tool, arguments: needs.args, result });
  }
}
