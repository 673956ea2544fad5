import { afterAll, describe, expect, it, vi } from 'vitest';
import { defineWorkload } from '../../../src/core/kinds/define-workload.ts';
import { DEFINITIONS } from '../../../src/core/kinds/list.ts';

// What a contributor would write: one definition, and one more line in the list.
const cloneSet = defineWorkload({
  kind: 'CloneSet',
  description: "OpenKruise's workload, which can update pods in place.",
  api: { group: 'apps.kruise.io', version: 'v1alpha1', plural: 'clonesets' },
  custom: true,
  podNames: 'random',
  workload: {
    scalable: true,
    revisions: 'ControllerRevision',
    rollout: { maxUnavailable: '20%', maxSurge: '0' },
  },
});
const LIST = '../../../src/core/kinds/list.ts';
vi.doMock(LIST, () => ({ DEFINITIONS: [...DEFINITIONS, cloneSet] }));

// Test files share their modules, so the program is loaded afresh with that list, and dropped after.
vi.resetModules();
afterAll(() => {
  vi.doUnmock(LIST);
  vi.resetModules();
});
const { rbac } = await import('../../../src/commands/rbac.ts');
const { loadConfig } = await import('../../../src/core/config/load.ts');
const { discover } = await import('../../../src/core/discover/draft.ts');
const { objectsIn } = await import('../../../src/core/discover/objects.ts');
const { localWorld, shopFiles } = await import('../../support/world.ts');

const labels = { app: 'reviews' };
const reviews = {
  metadata: { namespace: 'shop', name: 'reviews', uid: 'r', generation: 1 },
  spec: {
    replicas: 2,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'reviews:1' }] } },
  },
  status: { observedGeneration: 1, replicas: 2, updatedReplicas: 1, readyReplicas: 1 },
};
const workload = { kind: 'CloneSet', namespace: 'shop', name: 'reviews' };

describe('a new kind of workload', () => {
  const { config } = loadConfig(new Map(Object.entries(shopFiles())));

  it('gets its permissions', () => {
    const { items } = rbac({ ok: true, config }, { environment: 'production' }).data;
    expect(items.flatMap(({ rules = [] }) => rules)).toContainEqual({
      apiGroups: ['apps.kruise.io'],
      resources: ['clonesets'],
      verbs: ['get', 'list', 'patch', 'watch'],
    });
  });

  it('is discovered', () => {
    const objects = objectsIn({ kind: 'CloneSet', ...reviews });
    expect(discover({ objects, incidents: [], known: config }).draft.services).toEqual([
      { name: 'reviews', workload },
    ]);
  });

  it('is watched, found by its alert, and restarted', async () => {
    const settings = { sources: { kubernetes: { stuckAfter: '3m' } } };
    const world = await localWorld({ settings });
    await world.stop();
    const { cluster } = world.shop;
    cluster.put('CloneSet', reviews);
    const ownerReferences = [{ kind: 'CloneSet', name: 'reviews', uid: 'r', controller: true }];
    cluster.put('Pod', {
      metadata: { namespace: 'shop', name: 'reviews-x7k2p', labels, ownerReferences },
      status: { phase: 'Running' },
    });
    await world.start({ watcherFor: () => cluster });
    const { opening } = await world.until(() => world.incident('reviews'));
    expect(opening.service.workload).toEqual(workload);

    await world.merge('reviews');
    await world.until(() => cluster.writes.length > 0);
    expect((await cluster.get(workload)).spec.template.metadata.annotations).toHaveProperty([
      'kubectl.kubernetes.io/restartedAt',
    ]);
  });
});
