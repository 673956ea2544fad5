import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { git, pullcord as command, scratch } from '../support/command-line.ts';
import { apply, createNamespace, deleteNamespace, deployment } from './support/cluster.ts';
import { eventually, kubectl, setting } from './support/cluster.ts';
import { startPullcord } from './support/pullcord.ts';

const namespace = `local-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
const cart = async () => JSON.parse(await inShop('get', 'deployment', 'cart', '-o', 'json'));

/** Releases cart twice, and gives the pod of the second release once it is crash-looping. */
async function releaseCrashingCart() {
  await createNamespace(namespace);
  onTestFinished(() => deleteNamespace(namespace));
  const script = 'if (process.env.CRASH) process.exit(1); setInterval(() => {}, 1e6)';
  await apply(
    deployment({ namespace, name: 'cart', container: { command: ['node', '-e', script] } }),
  );
  await inShop('rollout', 'status', 'deployment/cart', '--timeout=120s');
  const good = await cart();
  await inShop('set', 'env', 'deployment/cart', 'CRASH=1');
  const pod = await eventually(async () => {
    const { items } = JSON.parse(await inShop('get', 'pods', '-o', 'json'));
    return items.find(({ status }) => status.containerStatuses?.[0].restartCount > 0) ?? false;
  });
  return { good, bad: await cart(), pod };
}

describe('the local forge, on a real cluster with the starter catalog', () => {
  it('dry-runs a rollback by default, runs it once live, and undoes it on a revert', async () => {
    const cwd = scratch();
    async function pullcord(...args) {
      const env = { KUBECONFIG: setting('TEST_KUBECONFIG') };
      const { code, stdout, stderr } = await command(args, { cwd, env });
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      return stdout;
    }
    async function edit(path, from, to) {
      await git(cwd, 'pull');
      const text = await readFile(join(cwd, path), 'utf8');
      expect(text).toContain(from);
      await writeFile(join(cwd, path), text.replace(from, to));
      await git(cwd, 'commit', '--all', '--message', `Change ${path}`);
      await eventually(() => git(cwd, 'pull').then(() => git(cwd, 'push')));
    }
    const offered = (pullRequest) =>
      eventually(async () => {
        const { incidents } = JSON.parse(await pullcord('status', '--json'));
        expect(incidents).toMatchObject([{ service: 'cart', pullRequest }]);
      });
    const recorded = (number, name) =>
      eventually(async () => {
        const { incident } = JSON.parse(await pullcord('show', 'cart', '--json'));
        return incident.attempts[number - 1]?.[name] ?? false;
      });

    const [{ good, bad, pod }] = await Promise.all([
      releaseCrashingCart(),
      pullcord('init', '--local'),
    ]);
    // The starter would watch the other tests' namespaces too.
    await edit('pullcord.yaml', '# namespaces: [shop]', `namespaces: [${namespace}]`);
    // It would also have a rollback stay healthy for a minute.
    await edit('catalogs/actions.yaml', 'window: 10m }', 'window: 10m, sustain: 2s }');
    const running = await startPullcord({ cwd });
    const alert = await running.alert({
      alertname: 'KubePodCrashLooping',
      severity: 'warning',
      namespace,
      pod: pod.metadata.name,
      uid: pod.metadata.uid,
      container: 'cart',
      reason: 'CrashLoopBackOff',
      instance: '10.244.0.9:8443',
      job: 'kube-state-metrics',
      service: 'kube-state-metrics',
    });

    await offered(1);
    expect(await pullcord('status')).toContain('KubePodCrashLooping');
    expect(await pullcord('show', 'cart')).toContain('Dry run: roll-back on cart');
    expect(await pullcord('merge', '1')).toContain('dry run');
    expect(await recorded(1, 'outcome')).toMatchObject({ result: 'dry-run', written: 0 });
    expect((await cart()).metadata.generation).toBe(bad.metadata.generation);

    await edit('policies/default.yaml', 'live: {}', 'live: { production: [cart] }');
    await offered(2);
    expect(await pullcord('approve', 'cart')).toContain('Approved pull request 2');
    expect((await cart()).metadata.generation).toBe(bad.metadata.generation);
    expect(await pullcord('merge', 'cart')).toContain('makes the change');
    await eventually(async () => expect((await cart()).spec.template).toEqual(good.spec.template));
    const endsAt = new Date().toISOString();
    await running.alert(alert.labels, { ...alert, status: 'resolved', endsAt });
    expect(await recorded(2, 'outcome')).toMatchObject({ result: 'fixed', written: 1 });

    await pullcord('revert', '2');
    // The undo's record waits for a rollout, which a crashing release may never finish.
    await eventually(async () => expect((await cart()).spec.template).toEqual(bad.spec.template));

    expect(await running.stop()).toBe(0);
    expect(running.errors()).toEqual([]);
    await git(join(cwd, await git(cwd, 'remote', 'get-url', 'origin')), 'fsck', '--strict');
  });
});
