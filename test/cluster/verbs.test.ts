import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectLease } from '../../src/adapters/kubernetes/lease.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import { askedFiles, policyFile, runStages } from './support/asking.ts';
import { apply, createNamespace, deleteNamespace } from './support/cluster.ts';
import { eventually, kubectl, setting } from './support/cluster.ts';
import { authored, deploy, idler, read, settled, stampsOn } from './support/workloads.ts';

const namespace = `verbs-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];
const containerOf = ({ spec }) => spec.template.spec.containers[0];
const nameOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

beforeAll(() => createNamespace(namespace));
afterAll(() => deleteNamespace(namespace));

async function incidentOn(context, workload, steps, options = {}) {
  const files = askedFiles(workload.metadata.namespace, { fix: steps }, options);
  const stages = await runStages(context, files, options);
  return { ...stages, ...(await stages.alertOn(workload)) };
}

/** Merges, and lets the alert clear once `written` stops throwing. */
async function fix({ ask, clear }, written) {
  const attempt = await ask('fix');
  await attempt.merge();
  await eventually(written, { timeout: 30_000 });
  await clear();
  expect(await attempt.record('outcome')).toMatchObject({ result: 'fixed' });
  return attempt;
}

/** A dry run that leaves no trace, and then a live one that does what `change` does to `target` and no more. */
async function dryThenLive(context, { workload, target = workload, steps, change }) {
  const incident = await incidentOn(context, workload, steps, { live: false });
  const before = await authored(target);
  const dry = await incident.ask('fix');
  await dry.merge();
  expect(await dry.record('outcome')).toMatchObject({ result: 'dry-run', written: 0 });
  expect([await authored(target), await stampsOn(target)]).toEqual([before, []]);

  await incident.commit(policyFile(true));
  const after = structuredClone(before);
  change(after);
  const attempt = await fix(incident, async () => expect(await authored(target)).toEqual(after));
  expect(await authored(target)).toEqual(after);
  await attempt.revert();
  return { before, after, undo: await attempt.record('undo') };
}

async function thereAndBack(context, scene) {
  const { before, undo } = await dryThenLive(context, scene);
  expect(undo).toMatchObject({ result: 'undone', verified: true });
  expect(await authored(scene.target ?? scene.workload)).toEqual(before);
}

/** Each workload goes with its test, since the one node has room for only so many pods. */
async function start({ onTestFinished }, kind, name, ...others) {
  const workload = idler(kind, namespace, `${name}-${kind.toLowerCase()}`);
  onTestFinished(() => inShop('delete', nameOf(workload), '--wait=false'));
  await deploy(workload, ...others);
  return workload;
}

describe.concurrent('each verb, dry, live and undone, leaves every other field as it was', () => {
  it.for(['Deployment', 'StatefulSet'])('scale, on a %s', async (kind, context) => {
    await thereAndBack(context, {
      workload: await start(context, kind, 'scale'),
      steps: [{ verb: 'scale', by: 1 }],
      change: ({ spec }) => (spec.replicas = 2),
    });
  });

  it.for(KINDS)('setEnv and setResources, on a %s', async (kind, context) => {
    await thereAndBack(context, {
      workload: await start(context, kind, 'set'),
      steps: [
        { verb: 'setEnv', name: 'RELEASE', value: '1.10' },
        { verb: 'setEnv', name: 'MODE', value: 'lean' },
        { verb: 'setResources', resource: 'memory', byPercent: 50 },
        { verb: 'setResources', resource: 'cpu', of: 'requests', to: 0.002 },
      ],
      change: (after) =>
        Object.assign(containerOf(after), {
          env: [
            { name: 'RELEASE', value: '1.10' },
            { name: 'MODE', value: 'lean' },
          ],
          resources: { limits: { memory: '96Mi' }, requests: { memory: '8Mi', cpu: '2m' } },
        }),
    });
  });

  it.for(KINDS)('rollback, on a %s', async (kind, context) => {
    const workload = await start(context, kind, 'rollback');
    const good = await authored(workload);
    await inShop('set', 'env', nameOf(workload), 'RELEASE=2', 'NEW=1');
    await settled(workload);
    await thereAndBack(context, {
      workload,
      steps: [{ verb: 'rollback' }],
      change: ({ spec }) => (spec.template = good.spec.template),
    });
  });

  it.for(KINDS)('restart, on a %s', async (kind, context) => {
    const workload = await start(context, kind, 'restart');
    const pods = () =>
      inShop(
        'get',
        'pods',
        `-lapp=${workload.metadata.name}`,
        '-ojsonpath={.items[*].metadata.uid}',
      );
    const old = await pods();
    const annotations = { 'kubectl.kubernetes.io/restartedAt': expect.stringMatching(/^20.*Z$/) };
    const { after, undo } = await dryThenLive(context, {
      workload,
      steps: [{ verb: 'restart' }],
      change: ({ spec }) => (spec.template.metadata.annotations = annotations),
    });
    expect([undo.result, await authored(workload)]).toEqual(['nothing-to-undo', after]);
    await eventually(async () => expect(await pods()).not.toContain(old));
  });

  it.for(KINDS)('exec, on a %s', async (kind, context) => {
    const workload = await start(context, kind, 'exec');
    const note = (word) => ['sh', '-c', 'echo "$0" >>/tmp/ran', word];
    const incident = await incidentOn(
      context,
      workload,
      [{ verb: 'exec', argv: note('do; $HOME'), reverse: note('undo') }],
      { live: false },
    );
    const before = await authored(workload);
    const dry = await incident.ask('fix');
    await dry.merge();
    expect(await dry.record('outcome')).toMatchObject({ result: 'dry-run' });
    await incident.commit(policyFile(true));
    const attempt = await fix(incident, async () =>
      expect(await stampsOn(workload)).toContain('1.do'),
    );
    await attempt.revert();
    expect(await attempt.record('undo')).toMatchObject({ result: 'undone' });
    expect(await inShop('exec', nameOf(workload), '--', 'cat', '/tmp/ran')).toBe('do; $HOME\nundo');
    expect(await authored(workload)).toEqual(before);
  });

  it('setConfig, on a whole key and on one value inside a key', async (context) => {
    const flags = '{\n\t"fancy": true,\n\t"pool":  5\n}\n';
    const target = {
      ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'flags' } },
      data: { 'flags.json': flags, mode: 'full' },
    };
    const set = { verb: 'setConfig', configMap: 'flags' };
    await thereAndBack(context, {
      workload: await start(context, 'Deployment', 'config', target),
      target,
      steps: [
        { ...set, key: 'flags.json', path: 'fancy', value: false },
        { ...set, key: 'mode', value: 'lean' },
        { ...set, key: 'added', value: 7 },
      ],
      change: (after) =>
        (after.data = { 'flags.json': flags.replace('true', 'false'), mode: 'lean', added: '7' }),
    });
  });

  it('cordon, on a node that no kubelet stands behind', async (context) => {
    // The taint keeps every DaemonSet off it.
    const taints = [{ key: 'pullcord/test', effect: 'NoSchedule' }];
    const target = {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: namespace },
      spec: { taints },
    };
    context.onTestFinished(() => kubectl('delete', nameOf(target)));
    const workload = await start(context, 'Deployment', 'cordon', target);
    const incident = await incidentOn(context, workload, [{ verb: 'cordon', node: namespace }], {
      live: false,
    });
    // Controllers give a node its address range, and taints that follow its conditions.
    const state = async () => {
      const { spec, ...rest } = await authored(target);
      const own = spec.taints.filter(({ key }) => !key.startsWith('node.'));
      return { ...rest, annotations: {}, taints: own, unschedulable: spec.unschedulable };
    };
    const before = await state();
    const dry = await incident.ask('fix');
    await dry.merge();
    expect([(await dry.record('outcome')).result, await state()]).toEqual(['dry-run', before]);
    await incident.commit(policyFile(true));
    const attempt = await fix(incident, async () =>
      expect(await state()).toEqual({ ...before, unschedulable: true }),
    );
    await attempt.revert();
    expect([(await attempt.record('undo')).result, await state()]).toEqual(['undone', before]);
  });

  it('scale, under a real autoscaler, which then moves the count', async (context) => {
    const workload = await start(context, 'Deployment', 'hpa');
    const { name } = workload.metadata;
    const target = {
      ...{ apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' },
      metadata: { namespace, name },
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, maxReplicas: 1 },
    };
    await apply(target);
    const { before, undo } = await dryThenLive(context, {
      workload,
      target,
      steps: [{ verb: 'scale', to: 2 }],
      change: ({ spec }) => Object.assign(spec, { minReplicas: 2, maxReplicas: 2 }),
    });
    expect([undo.result, await authored(target)]).toEqual(['undone', before]);
    expect(await stampsOn(workload)).toEqual([]);
    expect(await inShop('get', 'events', '--field-selector=reason=SuccessfulRescale')).toContain(
      'New size: 2',
    );
  });
});

describe.concurrent('what must not be written', () => {
  const SET_MODE = [{ verb: 'setEnv', name: 'MODE', value: 'lean' }];
  const modeOf = async (workload) =>
    containerOf(await read(workload)).env.find(({ name }) => name === 'MODE')?.value;

  it("an undo over someone's later change (promise 6)", async (context) => {
    const workload = await start(context, 'Deployment', 'later');
    const attempt = await fix(await incidentOn(context, workload, SET_MODE), async () =>
      expect(await modeOf(workload)).toBe('lean'),
    );
    await inShop('set', 'env', nameOf(workload), 'MODE=mine');
    await attempt.revert();
    expect(await attempt.record('undo')).toMatchObject({
      result: 'refused',
      reason: expect.stringContaining('someone has since changed env[MODE]'),
    });
    expect(await modeOf(workload)).toBe('mine');
  });

  it('what RBAC denies, which is reported with the right that is missing', async (context) => {
    const workload = await start(context, 'Deployment', 'denied');
    const home = mkdtempSync(join(tmpdir(), 'pullcord-test-'));
    context.onTestFinished(() => rmSync(home, { recursive: true }));
    async function outcomeAs(name, rules, steps, live) {
      const kubeconfig = join(home, name);
      const resources = ['deployments', 'replicasets', 'pods', 'events', 'configmaps'];
      const reads = {
        ...{ apiGroups: ['', 'apps', 'autoscaling'], verbs: ['get', 'list'] },
        resources: [...resources, 'horizontalpodautoscalers'],
      };
      writeFileSync(
        kubeconfig,
        kubeconfigFor(await createAccount(namespace, name, [reads, ...rules])),
      );
      const attempt = await (
        await incidentOn(context, workload, steps, { kubeconfig, live })
      ).ask('fix');
      await attempt.merge();
      return { ...(await attempt.record('outcome')), undo: () => attempt.record('undo') };
    }

    for (const live of [false, true]) {
      expect(await outcomeAs('reader', [], SET_MODE, live)).toMatchObject({
        result: 'failed',
        written: 0,
        reason: expect.stringMatching(
          /refused to change Deployment .*reader" cannot patch resource "deployments"/,
        ),
      });
    }
    const patch = { apiGroups: ['apps'], resources: ['deployments'], verbs: ['patch'] };
    const steps = [
      { verb: 'scale', by: 1 },
      { verb: 'exec', argv: ['true'] },
    ];
    const outcome = await outcomeAs('patcher', [patch], steps, true);
    expect(outcome).toMatchObject({
      result: 'failed',
      written: 1,
      reason: expect.stringMatching(
        /^step 2 failed: .*needs the rights to get and create pods\/exec/,
      ),
    });
    expect([(await outcome.undo()).result, (await read(workload)).spec.replicas]).toEqual([
      'undone',
      1,
    ]);
  });

  it('a rollback of a StatefulSet, whether or not it waits for its broken pod', async (context) => {
    async function broken(podManagementPolicy) {
      const workload = idler('StatefulSet', namespace, podManagementPolicy.toLowerCase());
      workload.spec.podManagementPolicy = podManagementPolicy;
      containerOf(workload).imagePullPolicy = 'Never';
      await deploy(workload);
      await inShop('set', 'image', nameOf(workload), '*=missing.invalid/app:2');
      await eventually(async () => {
        const pod = { kind: 'Pod', metadata: { namespace, name: `${workload.metadata.name}-0` } };
        return containerOf({ spec: { template: await read(pod) } }).image.startsWith('missing');
      });
      return incidentOn(context, workload, [{ verb: 'rollback', replaceStuckPods: true }]);
    }
    const rollBack = async (policy) =>
      fix(await broken(policy), async () => {
        const pod = await inShop('get', 'pod', `${policy.toLowerCase()}-0`, '-ojson');
        expect(pod).not.toContain('missing.invalid');
      });
    await Promise.all(['OrderedReady', 'Parallel'].map(rollBack));
  });

  it('a rollback to a release that never took over', async (context) => {
    const workload = idler('Deployment', namespace, 'twice-broken');
    containerOf(workload).imagePullPolicy = 'Never';
    const good = await deploy(workload);
    for (const release of [2, 3]) {
      await inShop('set', 'image', nameOf(workload), `*=missing.invalid/app:${release}`);
      await eventually(async () =>
        expect(await inShop('get', 'pods', '-lapp=twice-broken', '-ojson')).toContain(
          `app:${release}`,
        ),
      );
    }
    await fix(await incidentOn(context, workload, [{ verb: 'rollback' }]), async () =>
      expect((await read(workload)).spec.template).toEqual(good.spec.template),
    );
  });

  it("anything, an undo included, while the cluster's kill switch is there (promise 11)", async (context) => {
    // The switch stops its whole namespace.
    const own = `${namespace}-switch`;
    await createNamespace(own);
    context.onTestFinished(() => deleteNamespace(own));
    const workload = idler('Deployment', own, 'cart');
    await deploy(workload);
    const { app, ask, clear } = await incidentOn(context, workload, SET_MODE);
    async function whileEngaged(act, mode) {
      await kubectl('-n', own, 'create', 'configmap', 'pullcord-kill-switch');
      await act();
      await eventually(() =>
        expect(app.stalled()).toContainEqual(
          expect.objectContaining({
            controller: 'reconcile',
            reason: expect.stringContaining(`engaged by the ConfigMap ${own}/pullcord-kill-switch`),
          }),
        ),
      );
      expect(await modeOf(workload)).toBe(mode);
      await kubectl('-n', own, 'delete', 'configmap', 'pullcord-kill-switch');
    }
    const blocked = await ask('fix');
    await kubectl('-n', own, 'create', 'configmap', 'pullcord-kill-switch');
    await blocked.merge();
    expect((await blocked.record('outcome')).result).toBe('blocked');
    await kubectl('-n', own, 'delete', 'configmap', 'pullcord-kill-switch');
    expect(await modeOf(workload)).toBeUndefined();

    const attempt = await ask('fix');
    await attempt.merge();
    await eventually(async () => expect(await modeOf(workload)).toBe('lean'));
    await clear();
    await attempt.record('outcome');
    await whileEngaged(attempt.revert, 'lean');
    expect([(await attempt.record('undo')).result, await modeOf(workload)]).toEqual([
      'undone',
      undefined,
    ]);
  });

  it('a second holder of the Lease, until the first lapses or lets go', async () => {
    let now = Date.now();
    const [a, b] = ['a', 'b'].map((identity) =>
      connectLease(
        { kubeconfig: setting('TEST_KUBECONFIG'), namespace, name: 'pullcord', identity },
        { now: () => now },
      ),
    );
    const race = await Promise.all([a.hold(30_000), b.hold(30_000)]);
    expect(race.toSorted()).toEqual([false, true]);
    const [first, second] = race[0] ? [a, b] : [b, a];
    for (let renewals = 0; renewals < 3; renewals++) {
      now += 20_000;
      expect([await first.hold(30_000), await second.hold(30_000)]).toEqual([true, false]);
    }
    now += 30_000;
    expect([await second.hold(30_000), await first.hold(30_000)]).toEqual([true, false]);
    await first.release();
    expect(await first.hold(30_000)).toBe(false);
    await second.release();
    expect(await first.hold(30_000)).toBe(true);
  });
});
