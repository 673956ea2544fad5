import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectAlertmanager } from '../../src/adapters/alertmanager/api.ts';
import { connectCluster, connectWatcher } from '../../src/adapters/kubernetes/cluster.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { status } from '../../src/commands/status.ts';
import { permissionsNeeded } from '../../src/core/config/permissions.ts';
import { firing } from '../../src/core/incident/status.ts';
import { configWith } from '../support/config-files.ts';
import { localWorld } from '../support/world.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
  program,
  setting,
} from './support/cluster.ts';

const namespace = `sources-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
beforeAll(() => createNamespace(namespace));
const folder = mkdtempSync(join(tmpdir(), 'pullcord-sources-'));
afterAll(() => (rmSync(folder, { recursive: true }), deleteNamespace(namespace)));

/** The detect stage on the real clock, with its records in memory. */
async function detecting({ environment, sources, ports, onTestFinished }) {
  const production = { namespaces: [namespace], controlNamespace: namespace, ...environment };
  const world = await localWorld({
    settings: { environments: { production }, sources },
    ports: { clock, only: ['detect'], ...ports },
    atEnd: onTestFinished,
  });
  const signals = async () => (await world.incidents()).flatMap(firing);
  return { world, signals };
}

async function accountWith(name, rights) {
  const rules = rights.map(({ group, resource, verb }) => ({
    apiGroups: [group],
    resources: [resource],
    verbs: [verb],
  }));
  const kubeconfig = join(folder, name);
  writeFileSync(kubeconfig, kubeconfigFor(await createAccount(namespace, name, rules)));
  return {
    cluster: connectCluster({ kubeconfig }),
    watcherFor: () => connectWatcher({ kubeconfig }),
  };
}

describe.concurrent('the sources, against the real programs', () => {
  const { read } = permissionsNeeded(configWith());
  const kubernetes = { every: '1s', for: '3s', pendingFor: '3s' };

  it('find a crash loop, a bad image and a stuck rollout, and no normal one', async ({
    onTestFinished,
  }) => {
    const ports = await accountWith('watcher', read);
    const { signals } = await detecting({ sources: { kubernetes }, ports, onTestFinished });
    const make = (name, container) =>
      deployment({ namespace, name, container: { command: ['sleep', '999'], ...container } });
    const stuck = make('stuck', { readinessProbe: { tcpSocket: { port: 1 }, periodSeconds: 5 } });
    stuck.spec.progressDeadlineSeconds = 5;
    await apply(
      make('crashing', { command: ['sh', '-c', 'exit 1'] }),
      // The kubelet refuses it without asking any registry.
      make('missing', { image: 'missing:1', imagePullPolicy: 'Never' }),
      make('huge', { resources: { requests: { cpu: '9000' } } }),
      make('fine'),
      stuck,
    );
    await inShop('rollout', 'status', 'deployment/fine', '--timeout=120s');
    await inShop('rollout', 'restart', 'deployment/fine');
    await inShop('rollout', 'status', 'deployment/fine', '--timeout=120s');

    const found = async () =>
      (await signals()).map(({ name, service }) => `${service?.name} ${name}`).sort();
    const lasting = ['crashing CrashLooping', 'huge Unschedulable', 'stuck RolloutStuck'];
    const all = [...lasting, 'missing ImagePullFailing'].sort();
    await eventually(async () => expect(await found()).toEqual(all), { timeout: 120_000 });
    await inShop('set', 'image', 'deployment/missing', `missing=${setting('TEST_NODE_IMAGE')}`);
    await eventually(async () => expect(await found()).toEqual(lasting));
  });

  it('show the lack of a right to watch as a sick source', async ({ onTestFinished }) => {
    const ports = await accountWith(
      'lister',
      read.filter(({ verb }) => verb !== 'watch'),
    );
    const { world } = await detecting({ sources: { kubernetes }, ports, onTestFinished });
    await eventually(async () => {
      const { text } = await status({ ...(await world.context()), clock }, world);
      expect(text).toMatch(/kubernetes Failing.*refused to watch each Pod/);
    });
  });

  it('follow a silence, an inhibition, a restart and a recovery in Alertmanager', async ({
    onTestFinished,
  }) => {
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const address = `127.0.0.1:${probe.address().port}`;
    await once(probe.close(), 'close');
    const config = {
      // It sends nothing, so every message is lost.
      route: { receiver: 'pullcord' },
      receivers: [{ name: 'pullcord' }],
      inhibit_rules: [{ source_matchers: ['alertname=Down'], target_matchers: ['alertname=Slow'] }],
    };
    writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
    let child;
    onTestFinished(() => child.kill('SIGKILL'));
    async function start() {
      const flags = [`--config.file=${join(folder, 'config.json')}`, `--storage.path=${folder}`];
      const listen = [`--web.listen-address=${address}`, '--cluster.listen-address='];
      child = spawn(program('prometheus-alertmanager'), [...flags, ...listen], { stdio: 'ignore' });
      await eventually(() => connectAlertmanager(`http://${address}`).read());
    }
    async function post(path, body) {
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(`http://${address}/api/v2/${path}`, {
        method: 'POST',
        headers,
        body: JSON.stringify(body),
      });
      expect(response.status).toBe(200);
    }
    const fire = (...names) =>
      post(
        'alerts',
        names.map((alertname) => ({ labels: { alertname, team: 'é' } })),
      );

    await start();
    const { world, signals } = await detecting({
      environment: { alertmanager: `http://${address}` },
      sources: { alertmanager: { every: '1s', warmUp: '12s' } },
      ports: { alertmanagerAt: connectAlertmanager },
      onTestFinished,
    });
    const states = async () =>
      (await signals()).map(({ name, silenced }) => (silenced ? `(${name})` : name)).sort();
    const shows = (...expected) => eventually(async () => expect(await states()).toEqual(expected));
    const hour = { startsAt: new Date(), endsAt: new Date(Date.now() + 3_600_000) };
    const silence = (value) =>
      post('silences', {
        ...hour,
        matchers: [{ name: 'alertname', value, isRegex: false }],
        createdBy: 'oncall',
        comment: 'known',
      });

    await silence('Noisy');
    await fire('Slow', 'Noisy');
    await shows('Slow');
    await fire('Down');
    await shows('(Slow)', 'Down');
    await silence('Down');
    await shows('(Down)', '(Slow)');

    child.kill('SIGKILL');
    await once(child, 'close');
    await start();
    await fire('Slow');
    await shows('(Down)', 'Slow');
    await sleep(3000);
    expect(await states()).toEqual(['(Down)', 'Slow']);
    await shows('Slow');
    expect(await world.incidents()).toHaveLength(2);
  });
});
