import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { surveyCluster } from '../../src/adapters/kubernetes/survey.ts';
import { localForge } from '../../src/adapters/local/forge.ts';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { memorySpool } from '../../src/adapters/memory/spool.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { discover } from '../../src/commands/discover/discover.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { UNLIMITED } from '../../src/core/base/budget.ts';
import { parseNotification } from '../../src/core/detect/notification.ts';
import { startApp } from '../../src/entry/app.ts';
import { findIncident } from '../../src/store/find.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { commitFiles, OPERATOR } from '../support/world.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
  setting,
} from './support/cluster.ts';

const RULES = {
  'policies/default.yaml':
    'tiers: { standard: { floor: 0.1 } }\nsingleOperator: true\nlive: { production: all }\n',
  'policies/kill-switch.yaml': 'engaged: false\n',
  'catalogs/actions.yaml': `failureClasses:
  - name: stale-cache
    description: It serves old data.
    requires: [{ alert: [StaleCache] }, { workload: healthy }]
actions:
  - name: restart
    description: Replace its pods.
    failureClasses: [stale-cache]
    tiers: [standard]
    blast: medium
    steps: [{ verb: restart }]
    success: { workload: healthy, window: 2m, sustain: 2s }
    forecast: { within: 2m }\n`,
};

/** web is ready only while it can reach cart, whose one pod is recreated. search has nothing to do with either. */
async function deploy(namespace) {
  const one = (name, script, probe, env = undefined) =>
    deployment({
      namespace,
      name,
      container: {
        command: ['sh', '-c', script],
        env,
        resources: { requests: { cpu: '10m' } },
        readinessProbe: {
          exec: { command: ['sh', '-c', probe] },
          periodSeconds: 1,
          timeoutSeconds: 5,
          failureThreshold: 2,
        },
      },
    });
  const cart = one(
    'cart',
    'sleep 5; mkdir -p /tmp/w; touch /tmp/w/index.html; httpd -f -p 8080 -h /tmp/w',
    'wget -qO- http://127.0.0.1:8080',
  );
  Object.assign(cart.spec, { strategy: { type: 'Recreate' } });
  const object = (apiVersion, kind, spec) => ({
    apiVersion,
    kind,
    metadata: { namespace, name: 'cart' },
    spec,
  });
  await createNamespace(namespace);
  await apply(
    object('v1', 'Service', { selector: { app: 'cart' }, ports: [{ port: 8080 }] }),
    object('policy/v1', 'PodDisruptionBudget', { minAvailable: 1, selector: cart.spec.selector }),
    cart,
    one('web', 'sleep 999', 'timeout 2 wget -qO- $CART_URL', [
      { name: 'CART_URL', value: 'http://cart:8080' },
    ]),
    one('search', 'sleep 999', 'test ! -e /tmp/broken'),
  );
  await kubectl(
    '-n',
    namespace,
    'wait',
    'deployment',
    '--all',
    '--for=condition=Available',
    '--timeout=120s',
  );
  await apply(object('v1', 'ResourceQuota', { hard: { pods: '9', 'requests.cpu': '50m' } }));
  await eventually(
    async () =>
      (await kubectl('-n', namespace, 'get', 'quota', '-o', 'jsonpath={..used.pods}')) === '3',
  );
}

/** Discovers the graph from the cluster, and restarts cart. `meanwhile` runs once the restart is claimed. */
async function restartCart(name, { onTestFinished }, meanwhile = async () => {}) {
  const namespace = `${name}-${Date.now().toString(36)}`;
  const kubeconfig = setting('TEST_KUBECONFIG');
  const dir = mkdtempSync(join(tmpdir(), 'pullcord-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  onTestFinished(() => deleteNamespace(namespace));
  await deploy(namespace);
  await discover({
    dir,
    now: clock.now(),
    surveyCluster: () => surveyCluster({ kubeconfig, namespaces: [namespace] }),
  });

  const [repository, spool, cluster] = [
    memoryRepository(),
    memorySpool(),
    connectCluster({ kubeconfig }),
  ];
  const settings = `environments: { production: { namespaces: [${namespace}], controlNamespace: ${namespace} } }
defaultTier: standard
detection: { groupWait: 0s, settle: 1s }\n`;
  await commitFiles(repository, {
    ...RULES,
    ...Object.fromEntries(await readConfigFiles(dir)),
    'pullcord.yaml': settings,
  });
  const app = await startApp({
    ...{ environment: 'production', pushes: UNLIMITED, pollInterval: 1000 },
    ...{
      repository,
      spool,
      cluster,
      clock,
      state: stateInMemory(),
      forge: localForge(repository, clock),
    },
    telemetry: { range: async () => [] },
    manifests: { open: async () => ({ repository }) },
    notifier: { send: async () => {} },
    log: { info() {}, warn() {}, error: console.error },
  });
  onTestFinished(() => app.stop());

  const since = new Map();
  async function report(alertname, deployment, firing) {
    const key = `${alertname} ${deployment}`;
    if (firing === since.has(key)) return;
    const now = new Date().toISOString();
    const labels = { alertname, severity: 'warning', namespace, deployment };
    const alert = {
      labels,
      startsAt: since.get(key) ?? now,
      ...(firing ? { status: 'firing' } : { status: 'resolved', endsAt: now }),
    };
    if (!since.delete(key)) since.set(key, now);
    await spool.append(parseNotification('alertmanager', { alerts: [alert] }, clock.now()));
    app.alertsArrived();
  }

  await report('StaleCache', 'cart', true);
  const forge = localForge(repository, clock, OPERATOR);
  const pull = await eventually(async () => (await forge.openPulls())[0] ?? false);
  const incident = async () =>
    (await findIncident(app.records.latest, forge, String(pull.number))).incident;
  await forge.merge(pull);
  app.forgeChanged();
  await eventually(async () => Boolean((await incident()).attempts[0].execution));
  await meanwhile(namespace);

  // Stands in for the alert rules, and goes by nothing but what the kubelet's probes find.
  await eventually(
    async () => {
      const deployments = await cluster.list('Deployment', namespace);
      const { status } = deployments.find(({ metadata }) => metadata.name === 'cart');
      for (const { metadata, status } of deployments.filter(
        ({ metadata }) => metadata.name !== 'cart',
      ))
        await report('NotReady', metadata.name, !status.readyReplicas);
      if (status.observedGeneration > 1 && status.updatedReplicas && status.readyReplicas)
        await report('StaleCache', 'cart', false);
      return Boolean((await incident()).attempts[0].outcome);
    },
    { timeout: 120_000 },
  );
  return { pull, incident, ...(await incident()).attempts[0] };
}

describe.concurrent('a prediction, on a real cluster', () => {
  it('names the dependent that a restart then disturbs, and scores a match', async (test) => {
    const { execution, outcome, pull, incident } = await restartCart('foreseen', test);
    test.expect(execution.proposal.prediction).toMatchObject({
      disturbed: [{ service: 'web', as: 'caller', path: ['web', 'cart'] }],
      pods: { replaced: 1, ready: 1, least: 0 },
      budget: { name: 'cart', needs: 1 },
      quota: { resource: 'requests.cpu', room: 2 },
      unread: [],
    });
    test.expect(pull.body).toContain('```mermaid');
    test.expect(outcome).toMatchObject({
      result: 'fixed',
      verdict: 'match',
      observed: { troubled: [{ service: 'web' }] },
    });
    await eventually(async () => Boolean((await incident()).resolution));
  });

  it('still scores a match when an unrelated service breaks meanwhile, and closes', async (test) => {
    const { outcome, incident } = await restartCart('unforeseen', test, (namespace) =>
      kubectl('-n', namespace, 'exec', 'deployment/search', '--', 'touch', '/tmp/broken'),
    );
    test.expect(outcome).toMatchObject({ result: 'fixed', verdict: 'match' });
    test.expect(outcome.observed.troubled.map(({ service }) => service)).not.toContain('search');
    await eventually(async () => Boolean((await incident()).resolution));
  });
});
