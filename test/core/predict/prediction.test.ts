import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { SimulatedCluster } from '../../../src/adapters/simulated/cluster.ts';
import { MINUTE } from '../../../src/core/base/time.ts';
import { forecastOf, impactCall, predict } from '../../../src/core/predict/predict.ts';
import { describePrediction } from '../../../src/present/prediction.ts';
import { markdown } from '../../../src/present/style.ts';
import { configWith } from '../../support/config-files.ts';
import { callOn } from '../../support/reasoning.ts';

const config = configWith({
  'catalogs/graph.yaml': `edges:
  - { from: web, to: orders }
  - { from: orders, to: cart }
  - { from: batch, to: cart, source: incidents }
  - { from: cart, to: db }
ties: [{ service: web, kind: Ingress, name: shop/www }]\n`,
});
const workload = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const service = { name: 'cart', workload };
const success = {
  unit: 'ratio',
  comparison: 'at-least',
  threshold: 1,
  window: MINUTE,
  sustain: MINUTE,
};

const restart = { verb: 'restart', target: workload, path: ['spec', 'template', 'metadata'] };
const scale = (after, field = 'replicas', before = 4) => ({
  verb: 'scale',
  target: workload,
  path: ['spec', field],
  before,
  after,
});
const named = (name) => ({ name, namespace: 'shop' });
const quota = (hard, used) => [
  'ResourceQuota',
  { metadata: named('team'), status: { hard, used } },
];

/** Predicts from what the tools read in a cluster where cart has four pods. */
async function foreseen(steps, { spec = {}, objects = [], refuse = undefined } = {}) {
  const cluster = new SimulatedCluster(new SimulatedClock(10 * MINUTE));
  cluster.deploy({ ...named('cart'), image: 'cart', replicas: 4, since: 0 });
  for (const [kind, object] of objects) cluster.put(kind, object);
  const reader = {
    get: async (ref) => {
      const found = await cluster.get(ref);
      return { ...found, spec: { ...found.spec, ...spec } };
    },
    list: (kind, ...rest) =>
      kind === refuse ? Promise.reject(new Error('no')) : cluster.list(kind, ...rest),
  };
  const { args } = impactCall(service, steps);
  const prediction = predict({ action: { name: 'fix', success: {} }, service, steps }, config, [
    await callOn(cluster, 0, 'workload', workload, config),
    await callOn(reader, 0, 'impact', args, config),
  ]);
  const text = describePrediction({ action: 'fix', service, success, prediction }, markdown);
  return { ...prediction, text, names: prediction.disturbed.map((each) => each.service).join(' ') };
}

describe('who may be disturbed', () => {
  const strategy = (rollingUpdate) => ({ spec: { strategy: { rollingUpdate } } });

  it('is the direct callers, when a rollout keeps its capacity', async () => {
    const { names, pods, exposed, text } = await foreseen(
      [restart],
      strategy({ maxUnavailable: 0 }),
    );
    expect([names, exposed]).toEqual(['batch orders', []]);
    expect(pods).toMatchObject({ replaced: 4, least: 4, waves: 4 });
    expect(text).toContain('Capacity holds meanwhile');
  });

  it('is every caller, with its path, when pods go missing', async () => {
    const selector = { matchExpressions: [{ key: 'app', operator: 'In', values: ['cart'] }] };
    const budget = (name, spec) => ['PodDisruptionBudget', { metadata: named(name), spec }];
    const objects = [
      budget('keep', { selector, maxUnavailable: '25%' }),
      budget('other', { selector: { matchLabels: { app: 'db' } }, minAvailable: 9 }),
    ];
    expect((await foreseen([restart], { objects })).text).toContain(
      'Within disruption budget `keep`',
    );
    const { text } = await foreseen([restart], {
      spec: { strategy: { type: 'Recreate' } },
      objects,
    });
    await expect(`${text}\n`).toMatchFileSnapshot('expected/outage-prediction.md');
  });

  it('is what the service calls, when it grows', async () => {
    expect((await foreseen([scale(6)])).names).toBe('db');
    expect((await foreseen([scale(2)])).names).toBe('batch orders web');
    const bounds = await foreseen([scale(9, 'maxReplicas', 5), scale(6, 'minReplicas', 2)]);
    expect(bounds.pods).toMatchObject({ before: 4, after: 6, replaced: 0 });
  });

  it('includes other users of an edited ConfigMap or a cordoned node', async () => {
    const pod = (name, kind, spec) => [
      'Pod',
      {
        metadata: { ...named(`${name}-0`), ownerReferences: [{ kind, name, controller: true }] },
        spec,
      },
    ];
    const containers = [{ name: 'mail', envFrom: [{ configMapRef: { name: 'flags' } }] }];
    const objects = [
      ['StatefulSet', { metadata: named('mail'), spec: { template: { spec: { containers } } } }],
      pod('queue', 'StatefulSet', { nodeName: 'n1' }),
      pod('agent', 'DaemonSet', { nodeName: 'n1' }),
    ];
    const edit = (verb, target) => foreseen([{ verb, target, path: ['data', 'x'] }], { objects });
    const flags = await edit('setConfig', { kind: 'ConfigMap', ...named('flags') });
    expect(flags.names).toBe('batch orders mail');
    expect(flags.text).toContain('**mail** (shares ConfigMap flags)');
    expect((await edit('cordon', { kind: 'Node', namespace: '', name: 'n1' })).names).toBe('queue');
  });

  it('comes with the pods that a quota has no room for', async () => {
    const objects = [quota({ pods: '5', 'requests.cpu': '1' }, { pods: '4' })];
    expect((await foreseen([scale(7)], { objects })).text).toContain(
      'room for 1 more pod (pods), so **2 pods will not start**',
    );
    const full = {
      ...strategy({ maxUnavailable: 0 }),
      objects: [quota({ pods: '4' }, { pods: '4' })],
    };
    expect((await foreseen([restart], full)).pods).toMatchObject({ blocked: 4, least: 4 });
  });

  it('says what could not be read, and never calls it fine', async () => {
    const { text, forecast, record } = await foreseen([restart], { refuse: 'ResourceQuota' });
    expect(text).toContain('could not be read: quotas');
    expect([forecast, record]).toEqual([null, null]);
  });
});

describe('the forecast', () => {
  const pods = { before: 2, after: 4, replaced: 0, ready: 2, least: 2, waves: 0, blocked: 0 };
  const authored = { change: -0.5, within: 2 * MINUTE };
  const forecast = (more) =>
    forecastOf({ authored, baseline: 1, pods, unhealthyDependency: false, runs: [], ...more });

  it('is the authored one until something speaks against it', () => {
    expect(forecast()).toMatchObject({ within: 2 * MINUTE, value: 0.5, adjustedFor: [] });
    expect(forecast({ baseline: null }).value).toBeUndefined();
    expect(forecast({ pods: { ...pods, waves: 4, blocked: 1 } })).toMatchObject({
      within: 160_000,
      value: 0.75,
      adjustedFor: ['rollout', 'quota'],
    });
    expect(forecast({ unhealthyDependency: true }).value).toBe(0.625);
    expect(forecast({ runs: [{ took: 4 * MINUTE, change: -0.1 }] })).toMatchObject({
      within: 165_000,
      value: 0.6,
      adjustedFor: ['track-record'],
    });
  });

  it('never leaves its bounds', () => {
    const run = fc.record({
      took: fc.nat(1e8),
      change: fc.double({ min: -1, max: 50, noNaN: true }),
    });
    const property = fc.property(fc.array(run), fc.nat(99), fc.nat(9), (runs, waves, blocked) => {
      const { within, value } = forecast({ runs, pods: { ...pods, waves, blocked } });
      return within >= MINUTE && within <= 4 * MINUTE && value >= 0.25 && value <= 0.75;
    });
    fc.assert(property, { seed: 7 });
  });
});
