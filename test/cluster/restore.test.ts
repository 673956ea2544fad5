import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { git, pullcord as command, scratch } from '../support/command-line.ts';
import { apply, createNamespace, deleteNamespace, deployment } from './support/cluster.ts';
import { eventually, kubectl, setting } from './support/cluster.ts';
import { startPullcord } from './support/pullcord.ts';

const GOOD = { DB_PASSWORD: 'correct-horse-7', SIZE: '5' };
const BAD = { DB_PASSWORD: 'wrong-horse-8', SIZE: '5' };

const SCRIPT = `if (!process.env.DB_PASSWORD.endsWith('7')) {
  console.error('ERROR the database refused DB_PASSWORD');
  process.exit(1);
}
setInterval(() => {}, 1e6)`;

/** A running Pullcord with the starter catalog, which watches one namespace and may change it. */
async function watching(namespace) {
  const cwd = scratch();
  async function pullcord(...args) {
    const env = { KUBECONFIG: setting('TEST_KUBECONFIG') };
    const { code, stdout, stderr } = await command(args, { cwd, env });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  }
  await pullcord('init', '--local');
  for (const [path, from, to] of [
    ['pullcord.yaml', '# namespaces: [shop]', `namespaces: [${namespace}]`],
    ['policies/default.yaml', 'live: {}', 'live: { production: all }'],
    ['catalogs/actions.yaml', 'window: 10m }', 'window: 10m, sustain: 2s }'],
  ]) {
    const text = await readFile(join(cwd, path), 'utf8');
    expect(text).toContain(from);
    await writeFile(join(cwd, path), text.replaceAll(from, to));
  }
  await git(cwd, 'commit', '--all', '--message', 'Watch one namespace');
  await git(cwd, 'push');
  const history = async () =>
    git(join(cwd, await git(cwd, 'remote', 'get-url', 'origin')), 'log', '--all', '--patch');
  return { pullcord, history, running: await startPullcord({ cwd }) };
}

describe('restore, on a real cluster with the starter catalog', () => {
  it('puts back a ConfigMap whose password was edited and that was then deleted, and a revert deletes it again', async () => {
    const namespace = `restore-${Date.now().toString(36)}`;
    const inShop = (...args) => kubectl('-n', namespace, ...args);
    const read = async (...args) => JSON.parse(await inShop('get', ...args, '-o', 'json'));
    const settings = (data) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name: 'settings' },
      data,
    });
    const container = {
      command: ['node', '-e', SCRIPT],
      envFrom: [{ configMapRef: { name: 'settings' } }],
    };
    await createNamespace(namespace);
    onTestFinished(() => deleteNamespace(namespace));
    await apply(settings(GOOD), deployment({ namespace, name: 'cart', container }));
    const [{ pullcord, history, running }] = await Promise.all([
      watching(namespace),
      inShop('rollout', 'status', 'deployment/cart', '--timeout=120s'),
    ]);
    const { labels } = (await read('deployment', 'cart')).metadata;

    await apply(settings(BAD));
    await inShop('delete', 'pods', '--all');
    const pod = await eventually(async () => {
      const { items } = await read('pods');
      return items.find(({ status }) => status.containerStatuses?.[0].restartCount > 0) ?? false;
    });
    await inShop('delete', 'configmap', 'settings');
    const { name, creationTimestamp: startsAt } = pod.metadata;
    const about = { alertname: 'KubePodCrashLooping', severity: 'warning', namespace, pod: name };
    await running.alert(about, { startsAt });

    await eventually(() => running.logs.some(({ msg }) => msg === 'opened a pull request'));
    await pullcord('merge', '1');
    await eventually(() => running.logs.some(({ step }) => step === 2));
    await running.alert(about, { startsAt, status: 'resolved', endsAt: new Date().toISOString() });
    await eventually(async () => expect(await history()).toContain('result: fixed'));
    expect((await read('configmap', 'settings')).data).toEqual(GOOD);
    expect((await read('deployment', 'cart')).metadata.labels).toEqual(labels);

    await pullcord('revert', '1');
    await eventually(
      async () => (await inShop('get', 'configmap', 'settings', '--ignore-not-found')) === '',
    );
    expect(await running.stop()).toBe(0);
    expect(running.errors()).toEqual([]);
    expect(await history()).toContain('$sealed');
    expect((await history()) + JSON.stringify(running.logs)).not.toContain('horse');
  });
});
