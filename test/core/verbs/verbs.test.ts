import { describe, expect, it } from 'vitest';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { Refusal } from '../../../src/core/base/errors.ts';
import { calm, CATALOG, overloaded, putSettings, SETTINGS } from '../../support/actions.ts';

const container = async ({ shop }) =>
  (await shop.cluster.get(CATALOG)).spec.template.spec.containers[0];
const editContainer = (fields) => (cluster) =>
  cluster.edit(CATALOG, ({ spec }) => Object.assign(spec.template.spec.containers[0], fields));
const HPA = { kind: 'HorizontalPodAutoscaler', namespace: 'shop', name: 'catalog' };
const putAutoscaler = (min, max, metadata) => (cluster) =>
  cluster.put(HPA.kind, {
    metadata: { ...HPA, ...metadata },
    spec: { scaleTargetRef: CATALOG, minReplicas: min, maxReplicas: max },
  });

/** Merges, waits until it is written, and lets the load pass so that it counts as fixed. */
async function run(world) {
  await world.merge('catalog');
  await world.phase('catalog', 'running');
  calm(world);
  return world.record('catalog', 'outcome');
}

async function revert(world) {
  await world.revert('catalog');
  return world.record('catalog', 'undo');
}

/** Why the action `fix` cannot be used, as a person who asks for it is told. */
async function declined(world) {
  await world.until(() => world.attempt('catalog'));
  const asking = sendCommand(await world.context(), undefined, 'propose', 'catalog', ['fix']);
  return asking.then(
    () => undefined,
    ({ message }) => message,
  );
}

describe('each verb, forward and undone', () => {
  it('raises a limit by a percentage, and restores how it was written', async () => {
    const world = await overloaded([{ verb: 'setResources', resource: 'memory', byPercent: 50 }], {
      prepare: editContainer({ resources: { limits: { memory: '1Gi' } } }),
    });
    await run(world);
    expect((await container(world)).resources).toEqual({ limits: { memory: '1536Mi' } });
    expect(await revert(world)).toMatchObject({ result: 'undone', verified: true });
    expect((await container(world)).resources).toEqual({ limits: { memory: '1Gi' } });
  });

  it('adds a variable, and leaves no empty list behind', async () => {
    const world = await overloaded([{ verb: 'setEnv', name: 'WORKERS', value: '$n' }], {
      action: { parameters: { n: { min: 1, max: 9, default: 8 } } },
    });
    const before = await container(world);
    await run(world);
    expect((await container(world)).env).toEqual([{ name: 'WORKERS', value: '8' }]);
    await revert(world);
    expect(await container(world)).toEqual(before);
  });

  it('flips one flag inside a ConfigMap key, keeping every other byte and a later change beside it', async () => {
    const flags = '{\n\t"rate": 1.0,\n\t"flags": { "fancy": true, "other": true }\n}\n';
    const world = await overloaded(
      [{ verb: 'setConfig', configMap: 'settings', key: 'flags.json', path: 'rate', value: 0.25 }],
      { prepare: (cluster) => putSettings(cluster, { 'flags.json': flags }) },
    );
    const text = async () => (await world.shop.cluster.get(SETTINGS)).data['flags.json'];
    await run(world);
    expect(await text()).toBe(flags.replace('1.0', '0.25'));
    world.shop.cluster.edit(
      SETTINGS,
      ({ data }) =>
        (data['flags.json'] = data['flags.json'].replace('"other": true', '"other": false')),
    );
    await revert(world);
    expect(await text()).toBe(flags.replace('"other": true', '"other": false'));
  });

  it('cordons a node, and takes the field away again', async () => {
    const world = await overloaded([{ verb: 'cordon', node: 'node-1' }], {
      prepare: (cluster) =>
        cluster.put('Node', { metadata: { name: 'node-1', namespace: '' }, spec: {} }),
    });
    const spec = async () =>
      (await world.shop.cluster.get({ kind: 'Node', namespace: '', name: 'node-1' })).spec;
    await run(world);
    expect(await spec()).toEqual({ unschedulable: true });
    await revert(world);
    expect(await spec()).toEqual({});
  });

  it('restarts at the time of the claim, and says that there is nothing to undo', async () => {
    const world = await overloaded([{ verb: 'restart' }]);
    await run(world);
    const { execution } = await world.attempt('catalog');
    expect((await world.shop.cluster.get(CATALOG)).spec.template.metadata.annotations).toEqual({
      'kubectl.kubernetes.io/restartedAt': new Date(execution.at).toISOString(),
    });
    expect(await revert(world)).toMatchObject({ result: 'nothing-to-undo' });
    expect(world.shop.cluster.writes).toHaveLength(1);
  });

  it('runs a command once, and its authored reverse once', async () => {
    const world = await overloaded([
      { verb: 'exec', argv: ['pause', '$(all)'], reverse: ['resume'] },
    ]);
    await run(world);
    expect(await revert(world)).toMatchObject({ result: 'undone' });
    expect(world.shop.cluster.commands.map(({ argv }) => argv)).toEqual([
      ['pause', '$(all)'],
      ['resume'],
    ]);
  });

  it('asks two approvals for a command with no reverse, and refuses its undo', async () => {
    const strict = await overloaded([{ verb: 'exec', argv: ['flush'] }], {
      policy: { singleOperator: false },
    });
    expect((await strict.pull('catalog')).body).toMatch(/cannot be undone[^]*2 approvals/);
    const world = await overloaded([{ verb: 'exec', argv: ['flush'] }]);
    await run(world);
    expect(await revert(world)).toMatchObject({
      result: 'refused',
      reason: 'its command has no reverse',
    });
  });

  it("moves an autoscaler's bounds, the maximum first, and leaves the count to it", async () => {
    const world = await overloaded([{ verb: 'scale', by: 2 }], { prepare: putAutoscaler(1, 3) });
    const bounds = async () => (await world.shop.cluster.get(HPA)).spec;
    await world.merge('catalog');
    expect(await bounds()).toMatchObject({ minReplicas: 4, maxReplicas: 4 });
    expect(world.shop.cluster.writes.map(({ operations }) => operations[0].path)).toEqual([
      '/spec/maxReplicas',
      '/spec/minReplicas',
    ]);
    await revert(world);
    expect(await bounds()).toMatchObject({ minReplicas: 1, maxReplicas: 3 });
  });
});

describe('an action with several steps', () => {
  const steps = [
    { verb: 'scale', by: 2 },
    { verb: 'setEnv', name: 'MODE', value: 'lean' },
    { verb: 'exec', argv: ['warm'], reverse: ['cool'] },
  ];

  it('undoes the earlier ones, last first, when one fails', async () => {
    const world = await overloaded(steps);
    world.shop.cluster.onCommand = () => ({
      exitCode: 3,
      output: `no cache, pass${'word=hunter2hunter2'}\n`,
    });
    await world.merge('catalog');
    const undo = await world.record('catalog', 'undo');
    const { outcome, merged } = await world.attempt('catalog');
    expect(outcome).toMatchObject({
      result: 'failed',
      written: 2,
      reason: expect.stringMatching(
        /step 3 failed.*exited with 3.*no cache, password=\[redacted\]/,
      ),
    });
    expect(undo.steps.map(({ verb }) => verb)).toEqual(['setEnv', 'scale']);
    expect([merged, await world.replicas('catalog'), (await container(world)).env]).toEqual([
      undefined,
      2,
      undefined,
    ]);
  });

  it("keeps the user's own patterns out of a command's output too", async () => {
    const world = await overloaded(steps, { settings: { redact: ['CUST-\\d+'] } });
    world.shop.cluster.onCommand = () => ({ exitCode: 1, output: 'CUST-4711 is locked' });
    await world.merge('catalog');
    expect((await world.record('catalog', 'outcome')).reason).toMatch(/: \[redacted\] is locked$/);
  });

  it('takes nothing back around a command whose end nobody saw', async () => {
    const world = await overloaded(steps);
    world.shop.cluster.onCommand = () => {
      throw new Error('the connection was lost before it ended');
    };
    await world.merge('catalog');
    await world.pass('10m');
    expect((await world.attempt('catalog')).outcome).toMatchObject({
      result: 'unknown',
      written: 2,
    });
    expect([world.shop.cluster.commands.length, await world.replicas('catalog')]).toEqual([1, 4]);
  });

  it('in a dry run has the server try each write, and writes and runs nothing', async () => {
    const world = await overloaded(steps, { policy: { live: {} } });
    const { cluster } = world.shop;
    const [patch, tried] = [cluster.patch.bind(cluster), []];
    cluster.patch = (request) => (tried.push(request.dryRun), patch(request));
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'dry-run',
      written: 0,
    });
    expect([tried, cluster.writes, cluster.commands]).toEqual([[true, true, true], [], []]);
  });

  it('reports a write that the cluster denies', async () => {
    const world = await overloaded(steps);
    world.shop.cluster.patch = () =>
      Promise.reject(new Refusal('deployments.apps "catalog" is forbidden'));
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'failed',
      written: 0,
      reason: expect.stringContaining('is forbidden'),
    });
  });
});

describe('a change that would not stick, or must not be kept', () => {
  const annotate = (metadata) => (cluster) =>
    cluster.edit(CATALOG, (object) => Object.assign(object.metadata, metadata));
  const scale = [{ verb: 'scale', by: 2 }];

  it.each([
    [
      'Argo CD application shop',
      annotate({
        annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/catalog' },
      }),
    ],
    [
      'Argo CD application shop',
      annotate({
        labels: { 'app.kubernetes.io/instance': 'shop' },
        managedFields: [{ manager: 'argocd-controller' }],
      }),
    ],
    [
      'Flux Kustomization apps',
      annotate({ labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }),
    ],
    [
      'Flux HelmRelease catalog',
      annotate({ labels: { 'helm.toolkit.fluxcd.io/name': 'catalog' } }),
    ],
    [
      'Kafka main',
      annotate({ ownerReferences: [{ kind: 'Kafka', name: 'main', uid: 'k', controller: true }] }),
    ],
    ['Bridge main', annotate({ ownerReferences: [{ kind: 'Bridge', name: 'main', uid: 'b' }] })],
    [
      'Argo Rollout canary',
      (cluster) =>
        cluster.put('Rollout', {
          metadata: { name: 'canary', namespace: 'shop' },
          spec: { workloadRef: CATALOG },
        }),
    ],
    [
      'KEDA ScaledObject queue',
      putAutoscaler(1, 9, {
        ownerReferences: [{ kind: 'ScaledObject', name: 'queue', uid: 'q', controller: true }],
      }),
    ],
  ])('is declined, naming %s and the change to make there', async (owner, prepare) => {
    const { declined } = await (
      await overloaded(scale, { prepare })
    ).record('catalog', 'diagnosis');
    expect(declined.reason).toMatch(new RegExp(`${owner} owns it.*eplicas \\d → 4`));
  });

  it.each([
    ["Helm's instance label", annotate({ labels: { 'app.kubernetes.io/instance': 'shop' } })],
    [
      "another object's tracking id",
      annotate({
        annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/cart' },
      }),
    ],
  ])('is not presumed from %s', async (_, prepare) => {
    expect(
      (await (await overloaded(scale, { prepare })).record('catalog', 'diagnosis')).choice.action,
    ).toBe('fix');
  });

  it('is looked for again just before writing', async () => {
    const world = await overloaded(scale);
    await world.pull('catalog');
    putAutoscaler(1, 2)(world.shop.cluster);
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'stale',
      reason: expect.stringContaining('HorizontalPodAutoscaler catalog now owns'),
    });
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('is declined at zero replicas too, where KEDA would put the count back', async () => {
    const ownerReferences = [{ kind: 'ScaledObject', name: 'queue', uid: 'q', controller: true }];
    const world = await overloaded(scale, { prepare: putAutoscaler(1, 9, { ownerReferences }) });
    await world.until(() => world.attempt('catalog'));
    world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = 0));
    expect(await declined(world)).toMatch(/KEDA ScaledObject queue owns it.*replicas 0 → 2/);
  });

  it('never rolls back a release that was annotated as unsafe after the proposal', async () => {
    const world = await overloaded(scale);
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    await world.pull('cart');
    world.shop.cluster.edit(
      { ...CATALOG, name: 'cart' },
      ({ metadata }) => (metadata.annotations['pullcord/rollback'] = 'unsafe'),
    );
    await world.merge('cart');
    expect((await world.record('cart', 'outcome')).reason).toContain('now annotated as unsafe');
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('restarts under Flux as the manager that Flux keeps, unless git sets the annotation', async () => {
    const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
    const world = await overloaded([{ verb: 'restart' }], { prepare: annotate({ labels }) });
    await run(world);
    expect(world.shop.cluster.writes).toMatchObject([{ fieldManager: 'flux-client-side-apply' }]);

    const fieldsV1 = {
      'f:spec': {
        'f:template': {
          'f:metadata': { 'f:annotations': { 'f:kubectl.kubernetes.io/restartedAt': {} } },
        },
      },
    };
    const declared = await overloaded([{ verb: 'restart' }], {
      prepare: annotate({ labels, managedFields: [{ manager: 'kustomize-controller', fieldsV1 }] }),
    });
    expect(await declined(declared)).toContain('would restart it a second time');
  });

  it.each([
    ['DB_PASSWORD', 'plain-looking'],
    ['DATABASE', `postgres://app:${'s3cr3t-pw'}@db/shop`],
  ])('keeps the value of %s out of git by declining', async (name, value) => {
    const world = await overloaded([{ verb: 'setEnv', name, value: 'x' }], {
      prepare: editContainer({ env: [{ name, value }] }),
    });
    expect(await declined(world)).toContain('may be a secret');
    expect(JSON.stringify(await world.incidents())).not.toMatch(/plain-looking|s3cr3t-pw/);
  });

  it('never rolls back a release that is annotated as unsafe, even after a restart', async () => {
    const world = await overloaded(scale);
    const cart = { ...CATALOG, name: 'cart' };
    world.shop.cluster.edit(
      cart,
      ({ metadata }) => (metadata.annotations['pullcord/rollback'] = 'unsafe'),
    );
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    world.shop.cluster.edit(
      cart,
      ({ spec }) =>
        (spec.template.metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' }),
    );
    expect((await world.record('cart', 'diagnosis')).declined.reason).toContain(
      'unsafe to roll back',
    );
  });
});

it('does not take a pod that was unready only at the claim, getting ready, for the cure', async () => {
  const action = { success: { workload: 'healthy', window: '5m' } };
  const world = await overloaded([{ verb: 'scale', by: 2 }], { action });
  world.shop.lockContention('catalog');
  await world.pull('catalog');
  world.shop.cluster.edit(CATALOG, ({ spec }) => {
    spec.template.metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
  });
  await world.merge('catalog');
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'no-effect' });
});
