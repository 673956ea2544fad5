import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { applySwaps } from '../../../src/core/edit/manifests/apply.ts';
import { planInGit } from '../../../src/core/edit/manifests/plan.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { calm, CATALOG, overloaded, putSettings, SETTINGS } from '../../support/actions.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles } from '../../support/world.ts';

const DEPLOYMENT = `# The catalog.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
spec:
  replicas: 2 # enough, usually
  template:
    spec:
      containers:
        - name: catalog
          image: shop/catalog:2.0
`;

const inContainer = (...path) => [
  'spec',
  'template',
  'spec',
  'containers',
  { name: 'catalog' },
  ...path,
];
const change = (verb, path, before, after, target = CATALOG) => ({
  verb,
  target: { ...target, uid: 'u' },
  path,
  before,
  after,
});
const SCALE = change('scale', ['spec', 'replicas'], 2, 4);
const IMAGE = change('rollback', inContainer('image'), 'shop/catalog:2.0', 'shop/catalog:1.10');
const ENV = change('setEnv', inContainer('env', { name: 'MODE' }, 'value'), null, 'lean');
const MEMORY = change('setResources', inContainer('resources', 'limits', 'memory'), '1Gi', '2Gi');
const CHART = change(
  'rollback',
  ['spec', 'template', 'metadata', 'labels', 'helm.sh/chart'],
  'web-app-2.0.0',
  'web-app-1.9.0-rc.1',
);

function diff(files, source, ...changes) {
  const texts = new Map(Object.entries(files));
  const plan = planInGit(texts, { path: 'app', ...source }, changes);
  if (!plan.files) return plan;
  const edited = new Map([...texts, ...applySwaps(texts, plan.files, 'do')]);
  expect(new Map([...edited, ...applySwaps(edited, plan.files, 'undo')])).toEqual(texts);
  return plan.diff.map(({ sign, text }) => (sign + text).trim());
}

describe('finding the line to change', () => {
  it('in plain YAML, among other files', () => {
    const files = {
      'app/all.yaml': `kind: Service\nmetadata: { name: catalog }\n---\n${DEPLOYMENT}`,
      'app/chart.yaml': '{{ not yaml',
    };
    expect(diff(files, {}, SCALE)).toEqual([
      'app/all.yaml',
      '-  replicas: 2 # enough, usually',
      '+  replicas: 4 # enough, usually',
    ]);
    expect(diff(files, {}, ENV)).toEqual([
      'app/all.yaml',
      '+          env:',
      '+            - name: MODE',
      '+              value: lean',
    ]);
  });

  it('declines where git and the cluster disagree, or two files describe the object', () => {
    expect(diff({ 'app/a.yaml': DEPLOYMENT }, {}, { ...SCALE, before: 3 }).cannot).toContain(
      'not what the cluster runs',
    );
    expect(
      diff({ 'app/a.yaml': DEPLOYMENT, 'app/b.yaml': DEPLOYMENT }, {}, SCALE).cannot,
    ).toContain('2 files describe');
  });

  it('leaves to the cluster a replica count that git does not set', () => {
    expect(diff({ 'app/a.yaml': DEPLOYMENT.replace(/ +replicas.*\n/, '') }, {}, SCALE)).toEqual({
      undeclared: true,
    });
  });

  it("in a kustomization's transformers, before its own files", () => {
    const kustomization =
      'resources: [web.yaml]\nimages:\n  - name: web\n    newName: shop/catalog\n    newTag: "2.0"\n';
    const files = { 'app/kustomization.yaml': kustomization, 'app/web.yaml': DEPLOYMENT };
    expect(diff(files, {}, IMAGE)).toEqual([
      'app/kustomization.yaml',
      '-    newTag: "2.0"',
      '+    newTag: "1.10"',
    ]);
    expect(diff(files, {}, SCALE)[0]).toBe('app/web.yaml');
  });

  it('in an overlay, and never in the base that other environments share', () => {
    const files = {
      'app/kustomization.yaml': 'namePrefix: prod-\nresources:\n- ../base\n',
      'base/web.yaml': DEPLOYMENT,
    };
    const prefixed = (edit) => ({ ...edit, target: { ...edit.target, name: 'prod-catalog' } });
    for (const edit of [SCALE, IMAGE, MEMORY]) {
      expect(diff(files, {}, prefixed(edit)).join('\n')).toMatch(
        new RegExp(`^app/kustomization.yaml\n\\+patches:[^]*: ${edit.after}\n[^]*name: catalog$`),
      );
    }
  });

  it("never on top of someone's change that has yet to arrive", () => {
    const files = { 'app/kustomization.yaml': 'resources: [a.yaml]', 'app/a.yaml': DEPLOYMENT };
    expect(diff(files, {}, { ...SCALE, before: 3 }).cannot).toContain('not what the cluster runs');
  });

  it('never where an undo could not bring back what the cluster has (promise 6)', () => {
    expect(diff({ 'app/a.yaml': DEPLOYMENT }, {}, MEMORY).cannot).toContain('from elsewhere');
  });

  it('in Helm values, by the keys that the catalog gives', () => {
    const files = {
      app: 'replicaCount: 2\nimage:\n  tag: "2.0"\nenv: {}\nresources:\n  limits:\n    memory: 1024Mi\n',
    };
    const keys = {
      replicas: ['replicaCount'],
      imageTag: ['image', 'tag'],
      env: ['env'],
      resources: ['resources'],
    };
    expect([SCALE, IMAGE, ENV, MEMORY].map((edit) => diff(files, { keys }, edit).at(-1))).toEqual([
      '+replicaCount: 4',
      '+  tag: "1.10"',
      '+env: {"MODE": "lean"}',
      '+    memory: 2Gi',
    ]);
    expect(diff(files, { keys: {} }, SCALE).cannot).toBe('its manifests give no key for replicas');
  });

  const INIT = { ...IMAGE, path: IMAGE.path.with(3, 'initContainers') };
  const patch = (value) =>
    `[{ target: { name: catalog }, patch: '[{ op: replace, path: /spec/replicas, value: ${value} }]' }]`;
  const entry = (name) => `{ name: ${name}, newName: shop/catalog, newTag: "2.0" }`;
  // prettier-ignore
  it.each([
    [`images: [${entry('a')}, ${entry('b')}]`, IMAGE, 'several entries'],
    ['bases: [../canary]', SCALE, 'reach a namesake'],
    ['', INIT, 'the order in which the init containers run'],
    ['', { ...ENV, after: 'at $(HOST)' }, 'before those that it refers to'],
    [`patchesJson6902: ${patch(2)}`, SCALE, 'runs after every other patch'],
    [`patches: ${patch(10)}`, SCALE, 'not what the cluster runs'],
  ])('never in an overlay with %j, where it would do other than it shows', (rest, edit, why) => {
    const files = { 'app/kustomization.yaml': `resources: [../base]\n${rest}\n` };
    expect(diff(files, {}, edit).cannot).toContain(why);
  });

  it.each([
    ['resources: [../base/catalog, ../base/cart]', SCALE],
    [`resources: [../base]\npatches: ${patch(10).replace('catalog', 'cart')}`, SCALE],
    ['resources: [../base]\nimages: [{ name: catalog, newName: shop/catalog }]', IMAGE],
  ])('in a patch of its own, in an overlay with %j', (text, edit) => {
    const lines = diff({ 'app/kustomization.yaml': `${text}\n` }, {}, edit);
    expect(lines.join('\n')).toContain(`: ${edit.after}`);
    expect(lines.join('\n')).not.toContain('newTag');
  });

  it('never in Helm values that leave its shape or its neighbours to the chart', () => {
    const keys = { env: ['env'], resources: ['resources'] };
    expect(diff({ app: 'resources: {}\n' }, { keys }, ENV).cannot).toContain('as [] or {}');
    expect(diff({ app: 'resources: {}\n' }, { keys }, MEMORY).cannot).toContain('Copy them');
  });

  it('in a tag that pins its digest', () => {
    const pinned = {
      ...IMAGE,
      before: `${IMAGE.before}@sha256:aa`,
      after: `${IMAGE.after}@sha256:bb`,
    };
    const lines = diff({ app: 'tag: 2.0@sha256:aa\n' }, { keys: { imageTag: ['tag'] } }, pinned);
    expect(lines.at(-1)).toBe('+tag: 1.10@sha256:bb');
  });

  it("in the workload's own HelmRelease, among several in a file", () => {
    const release = (name) =>
      `kind: HelmRelease\nmetadata: { name: ${name} }\ncount: 2 # ${name}\n`;
    const among = (...names) =>
      diff({ app: names.map(release).join('---\n') }, { keys: { replicas: ['count'] } }, SCALE);
    expect(among('redis', 'catalog').at(-1)).toBe('+count: 4 # catalog');
    expect(among('redis', 'shop').cannot).toContain('several HelmReleases');
  });

  it('in a block that stays one, or not at all', () => {
    const flag = (within, before) => ({
      ...change('setConfig', ['data', 'f'], before, false, SETTINGS),
      within,
    });
    const files = (style) => ({
      'app/c.yaml': `kind: ConfigMap\nmetadata: { name: settings }\ndata:\n  f: ${style}\n    a: true\n`,
    });
    expect(diff(files('|'), {}, flag(['b'], null))).toEqual(['app/c.yaml', '+    b: false']);
    expect(diff(files('>'), {}, flag(['a'], true)).cannot).toContain('could not restore');
  });

  it("in a HelmRelease, where the chart's version brings the image with it", () => {
    const app =
      'kind: HelmRepository\nmetadata: { name: charts }\n---\nkind: HelmRelease\nmetadata: { name: web }\nspec:\n  chart:\n    spec:\n      version: 2.0.0\n';
    expect(
      diff({ app }, { keys: { chartVersion: ['spec', 'chart', 'spec', 'version'] } }, CHART, IMAGE),
    ).toEqual(['app', '-      version: 2.0.0', '+      version: 1.9.0-rc.1']);
  });
});

describe('a workload that Argo CD owns', () => {
  const CONFIG = 'kind: ConfigMap\nmetadata: { name: settings }\ndata:\n  mode: full\n';
  const tracked = (kind, name) => ({
    'argocd.argoproj.io/tracking-id': `shop:apps/${kind}:shop/${name}`,
  });

  async function owned(steps, beforeMerge = undefined) {
    const gitops = memoryRepository();
    await commitFiles(gitops, { 'app/catalog.yaml': DEPLOYMENT, 'app/settings.yaml': CONFIG });
    const world = await overloaded(steps, {
      repositories: { gitops },
      manifests: [{ service: 'catalog', repository: 'gitops', path: 'app' }],
      prepare(cluster) {
        cluster.edit(CATALOG, ({ metadata }) =>
          Object.assign(metadata.annotations, tracked('Deployment', 'catalog')),
        );
        putSettings(cluster, { mode: 'full' });
        cluster.edit(
          SETTINGS,
          ({ metadata }) => (metadata.annotations = tracked('ConfigMap', 'settings')),
        );
      },
    });
    const read = async (file = 'app/catalog.yaml') =>
      new Snapshot(gitops, await gitops.fetch(gitops.main)).read(file);
    async function sync() {
      const [deployment, config] = await Promise.all(
        ['catalog', 'settings'].map(async (name) =>
          parseAllDocuments(await read(`app/${name}.yaml`))[0].toJS(),
        ),
      );
      world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = deployment.spec.replicas));
      world.shop.cluster.edit(SETTINGS, (object) => (object.data = config.data));
    }
    await world.pull('catalog');
    beforeMerge?.(world.shop.cluster);
    await world.merge('catalog');
    return Object.assign(world, { gitops, read, sync });
  }

  it('is changed in git, timed from when that is live, and undone in git', async () => {
    const world = await owned([{ verb: 'scale', by: 2 }]);
    expect(await world.read()).toBe(DEPLOYMENT.replace('2 #', '4 #'));
    await world.pass('12m');
    await world.sync();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });

    calm(world);
    await world.revert('catalog');
    await world.pass('1m');
    expect([await world.read(), (await world.attempt('catalog')).undo]).toEqual([
      DEPLOYMENT,
      undefined,
    ]);
    await world.sync();
    expect(await world.record('catalog', 'undo')).toMatchObject({
      result: 'undone',
      verified: true,
    });
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('has a commit that never arrives taken back', async () => {
    const world = await owned([{ verb: 'scale', by: 2 }]);
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'failed',
      reason: 'its commit had not reached the cluster after 15m',
    });
    expect(await world.read()).toBe(DEPLOYMENT);
  });

  it('is left alone once an autoscaler has taken over the count', async () => {
    const world = await owned([{ verb: 'scale', by: 2 }], (cluster) =>
      cluster.put('HorizontalPodAutoscaler', {
        metadata: CATALOG,
        spec: { scaleTargetRef: CATALOG, maxReplicas: 2 },
      }),
    );
    expect((await world.record('catalog', 'outcome')).reason).toContain('catalog now owns');
    expect(await world.read()).toBe(DEPLOYMENT);
  });

  it('is overridden when someone changes the line again', async () => {
    const world = await owned([{ verb: 'scale', by: 2 }]);
    await commitFiles(world.gitops, { 'app/catalog.yaml': DEPLOYMENT }, world.clock.now());
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'overridden' });
    expect(await world.read()).toBe(DEPLOYMENT);
  });

  it.each(['{}', '{ A: a }'])(
    "is declined where a Helm key that holds %s might be another container's",
    async (env) => {
      const gitops = memoryRepository();
      await commitFiles(gitops, { 'values.yaml': `env: ${env}\n` });
      const world = await overloaded(
        [{ verb: 'setEnv', container: 'proxy', name: 'A', value: 'b' }],
        {
          repositories: { gitops },
          manifests: [
            { service: 'catalog', repository: 'gitops', path: 'values.yaml', keys: { env: 'env' } },
          ],
          prepare: (cluster) =>
            cluster.edit(CATALOG, ({ metadata, spec }) => {
              Object.assign(metadata.annotations, tracked('Deployment', 'catalog'));
              spec.template.spec.containers.push({
                name: 'proxy',
                image: 'shop/proxy:1',
                env: [{ name: 'A', value: 'a' }],
              });
            }),
        },
      );
      expect((await world.record('catalog', 'diagnosis')).declined.reason).toContain(
        'nothing shows that its keys are for the container proxy',
      );
    },
  );

  it('is restarted only once its new config has arrived', async () => {
    const world = await owned([
      { verb: 'setConfig', configMap: 'settings', key: 'mode', value: 'lean' },
      { verb: 'restart' },
    ]);
    await world.pass('3m');
    expect([await world.read('app/settings.yaml'), world.shop.cluster.writes]).toEqual([
      CONFIG.replace('full', 'lean'),
      [],
    ]);
    await world.sync();
    await world.pass('10s');
    expect(world.shop.cluster.writes).toHaveLength(1);
  });
});
