import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { checkWorkloads } from '../../../src/commands/doctor/environment.ts';
import { faults } from '../../support/operator.ts';
import { gist, refOf, stack } from '../../support/reasoning.ts';

const FLUX = { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } };
const ARGO = { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/api' } };
const ownedBy = (kind) => ({ ownerReferences: [{ kind, name: 'main', controller: true }] });

const mark = (world, name, metadata) =>
  world.cluster.edit(refOf(name), (workload) => Object.assign(workload.metadata, metadata));
const examine = async ({ cluster, config }) =>
  faults(await checkWorkloads(() => cluster, config, 'production'));

describe('a workload that something else owns', () => {
  it.each([
    [FLUX, 'Flux Kustomization apps'],
    [{ labels: { 'helm.toolkit.fluxcd.io/name': 'api' } }, 'Flux HelmRelease api'],
    [ARGO, 'Argo CD application shop'],
  ])('fails the doctor until its manifests are declared: %j', async (metadata, owner) => {
    const without = await stack();
    expect(await examine(without)).toEqual([]);
    mark(without, 'api', metadata);
    expect(await examine(without)).toEqual([
      expect.stringMatching(`^fail .*where the manifests are: api in shop \\(${owner}\\)`),
    ]);
    const declared = await stack({ 'catalogs/git.yaml': 'manifests: [{ service: api, path: a }]' });
    mark(declared, 'api', metadata);
    expect(await examine(declared)).toEqual([]);
  });

  it('is a warning where nobody has asked for it to be fixed, or nothing can be declared', async () => {
    const world = await stack({ 'catalogs/services.yaml': '' });
    mark(world, 'api', FLUX);
    mark(world, 'db', ownedBy('Postgres'));
    world.cluster.put('HorizontalPodAutoscaler', {
      metadata: { name: 'web', namespace: 'shop', ...ownedBy('ScaledObject') },
      spec: { scaleTargetRef: refOf('web'), maxReplicas: 3 },
    });
    const [gitOps, operators] = await examine(world);
    expect(gitOps).toMatch(/^warn .*api in shop/);
    expect(operators).toMatch(/^warn .*db in shop \(Postgres main\)/);
    expect(operators).toContain('web in shop (scaling only: KEDA ScaledObject main)');
  });
});

describe("a workload that only Backstage's label ties to its Component", () => {
  async function labelled(name, tier) {
    const annotations = { 'backstage.io/kubernetes-id': 'orders' };
    const metadata = { name, annotations, labels: { 'pullcord/tier': tier } };
    const entity = { apiVersion: 'backstage.io/v1alpha1', kind: 'Component', metadata };
    const world = await stack({ 'catalogs/services.yaml': stringify(entity) });
    mark(world, 'api', { labels: annotations });
    world.release('api', 'crash');
    world.pass('5m');
    return { world, answer: await (await world.on('api', 'KubePodCrashLooping')).ask() };
  }

  it('is not fixed under a tier that is not its own', async () => {
    const { world, answer } = await labelled('orders', 'critical');
    expect(answer.declined.reason).toContain('"pullcord/workload: Deployment/api"');
    expect(await examine(world)).toEqual([expect.stringMatching(/^fail .*api to orders/)]);
  });

  it.each([
    ['the rules are the same', 'orders', 'standard'],
    ['the Component has a workload of its own', 'web', 'critical'],
  ])('is fixed where %s', async (_, name, tier) => {
    expect(gist((await labelled(name, tier)).answer)).toBe('bad-deploy in api: roll-back');
  });
});
