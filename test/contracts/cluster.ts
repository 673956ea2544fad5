import { beforeAll, describe, expect, it } from 'vitest';
import { Refusal } from '../../src/core/base/errors.ts';
import { EVERY_NAMESPACE } from '../../src/core/kinds/cluster-reader.ts';

const REVISION = 'deployment.kubernetes.io/revision';

/**
 * What every cluster adapter must do. `connect` gives:
 * - `cluster`, the adapter;
 * - `create(name)`, which makes a Deployment of one replica labelled `app: name`, and gives its ref;
 * - `remove(ref)`, and `missingImage`, which cannot be pulled;
 * - `eventually(check)`, which lets time pass until `check` stops throwing.
 */
export function clusterContract(connect) {
  describe('the cluster contract', () => {
    let world;
    let cluster;
    let shared;

    beforeAll(async () => {
      world = await connect();
      cluster = world.cluster;
      shared = await create('shared');
    });

    async function create(name) {
      const ref = await world.create(name);
      await rolledOut(ref);
      return ref;
    }

    function rolledOut(ref) {
      return world.eventually(async () => {
        const { metadata, spec, status } = await cluster.get(ref);
        expect(status).toMatchObject({
          observedGeneration: metadata.generation,
          replicas: spec.replicas,
          updatedReplicas: spec.replicas,
          readyReplicas: spec.replicas,
        });
      });
    }

    async function patch(target, operations, { dryRun = false, ...stale } = {}) {
      const { uid, resourceVersion } = (await cluster.get(target)).metadata;
      const expected = { uid, resourceVersion, ...stale };
      return cluster.patch({ target, expect: expected, operations, dryRun });
    }

    /** Tries again when a controller's status update gets in between the read and the write. */
    function change(target, operations) {
      return world.eventually(async () => expect(await patch(target, operations)).toBe('applied'));
    }

    const scaleTo = (value) => ({ op: 'replace', path: '/spec/replicas', value });
    const owned = (kind, ref) => cluster.list(kind, ref.namespace, { app: ref.name });

    it('gives a Deployment as plain JSON, with its identity and version', async () => {
      const deployment = await cluster.get(shared);
      expect(deployment.metadata).toMatchObject({
        name: 'shared',
        namespace: shared.namespace,
        uid: expect.stringMatching(/^[0-9a-f-]{36}$/),
        resourceVersion: expect.stringMatching(/^\d+$/),
        creationTimestamp: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
        generation: 1,
        annotations: { [REVISION]: '1' },
      });
    });

    it('gives a log for a running container, and none for a run or a pod that does not exist', async () => {
      const [{ metadata, spec }] = await owned('Pod', shared);
      const pod = { kind: 'Pod', namespace: shared.namespace, name: metadata.name };
      const request = { pod, container: spec.containers[0].name, limitBytes: 100 };
      expect(await cluster.logs(request)).toEqual(expect.any(String));
      expect(await cluster.logs({ ...request, previous: true })).toBeUndefined();
      expect(await cluster.logs({ ...request, pod: { ...pod, name: 'gone' } })).toBeUndefined();
    });

    it('gives nothing for an object or a namespace that does not exist', async () => {
      expect(await cluster.get({ ...shared, name: 'absent' })).toBeUndefined();
      expect(await cluster.get({ ...shared, namespace: 'absent' })).toBeUndefined();
      expect(await cluster.list('Pod', 'absent')).toEqual([]);
    });

    it('takes a name as a name, never as part of a URL', async () => {
      expect(await cluster.get({ ...shared, name: 'shared?pretty=true' })).toBeUndefined();
    });

    it.each(['StatefulSet', 'DaemonSet', 'ControllerRevision', 'HorizontalPodAutoscaler'])(
      'lists no %s where there is none',
      async (kind) => {
        expect(await cluster.list(kind, shared.namespace)).toEqual([]);
      },
    );

    it('lists across every namespace', async () => {
      const { metadata } = await cluster.get(shared);
      const all = await cluster.list('Deployment', EVERY_NAMESPACE);
      expect(all.map((found) => found.metadata.uid)).toContain(metadata.uid);
    });

    it('lists only what has every label', async () => {
      expect(await owned('Pod', shared)).toHaveLength(1);
      expect(await cluster.list('Pod', shared.namespace, { app: 'shared', a: 'b' })).toEqual([]);
    });

    it('links a ready pod to its ReplicaSet, and that to its Deployment', async () => {
      const { metadata } = await cluster.get(shared);
      const [set] = await owned('ReplicaSet', shared);
      const [pod] = await owned('Pod', shared);
      const hash = set.spec.template.metadata.labels['pod-template-hash'];

      expect(set.metadata.ownerReferences).toMatchObject([
        { kind: 'Deployment', name: 'shared', uid: metadata.uid, controller: true },
      ]);
      expect(pod.metadata.ownerReferences).toMatchObject([
        { kind: 'ReplicaSet', name: `shared-${hash}`, uid: set.metadata.uid, controller: true },
      ]);
      expect(pod.metadata.name).toMatch(new RegExp(`^shared-${hash}-\\w{5}$`));
      expect(pod.status.conditions).toContainEqual(
        expect.objectContaining({ type: 'Ready', status: 'True' }),
      );
      expect(pod.status.containerStatuses).toMatchObject([{ ready: true, restartCount: 0 }]);
    });

    it('is not changed by changing what it returned', async () => {
      (await cluster.get(shared)).spec.replicas = 9;
      expect((await cluster.get(shared)).spec.replicas).toBe(1);
    });

    it('stores nothing on a dry run', async () => {
      const before = await cluster.get(shared);
      expect(await patch(shared, [scaleTo(3)], { dryRun: true })).toBe('applied');
      expect(await cluster.get(shared)).toEqual(before);
    });

    it('keeps the generation when a patch changes nothing', async () => {
      const before = await cluster.get(shared);
      expect(await patch(shared, [scaleTo(1)])).toBe('applied');
      expect((await cluster.get(shared)).metadata.generation).toBe(before.metadata.generation);
    });

    describe.each([{ dryRun: false }, { dryRun: true }])('with dryRun $dryRun', ({ dryRun }) => {
      it.each([{ resourceVersion: '1' }, { uid: '00000000-0000-0000-0000-000000000000' }])(
        'reports a conflict, and writes nothing, when it expected %o',
        async (stale) => {
          expect(await patch(shared, [scaleTo(3)], { dryRun, ...stale })).toBe('conflict');
          expect((await cluster.get(shared)).spec.replicas).toBe(1);
        },
      );

      it('refuses an invalid value, and says why', async () => {
        const result = patch(shared, [scaleTo(-1)], { dryRun });
        await expect(result).rejects.toBeInstanceOf(Refusal);
        await expect(result).rejects.toThrow(/spec\.replicas.*greater than or equal to 0/);
      });

      it.each([
        ['a value of the wrong type', scaleTo('many')],
        ['removing what is not there', { op: 'remove', path: '/spec/paused' }],
        ['adding under what is not there', { op: 'add', path: '/spec/absent/key', value: 1 }],
        ['a new selector', { op: 'add', path: '/spec/selector/matchLabels/a', value: 'b' }],
      ])('refuses the whole of a patch with %s', async (_, operation) => {
        const result = patch(shared, [scaleTo(3), operation], { dryRun });
        await expect(result).rejects.toBeInstanceOf(Refusal);
        expect((await cluster.get(shared)).spec.replicas).toBe(1);
      });
    });

    it('reads no Secret', async () => {
      const refusal = 'Pullcord reads no Secret.';
      await expect(cluster.get({ ...shared, kind: 'Secret' })).rejects.toThrow(refusal);
      await expect(cluster.list('Secret', shared.namespace)).rejects.toThrow(refusal);
    });

    describe('for a whole object', () => {
      const named = (name) => ({ kind: 'ConfigMap', namespace: shared.namespace, name });
      const make = (target, { data = { mode: 'full' }, dryRun = false } = {}) => {
        const { kind, ...metadata } = target;
        const object = { apiVersion: 'v1', kind, metadata, data };
        return cluster.create({ target, object, dryRun });
      };
      const identityOf = async (target) => {
        const { uid, resourceVersion } = (await cluster.get(target)).metadata;
        return { uid, resourceVersion };
      };

      it('creates it once, deletes it once, and gives its successor another uid', async () => {
        const target = named('once');
        expect(await make(target)).toBe('applied');
        expect(await make(target, { data: { mode: 'lean' } })).toBe('conflict');
        expect((await cluster.get(target)).data).toEqual({ mode: 'full' });

        const deletion = { target, expect: await identityOf(target), dryRun: false };
        expect(await cluster.delete(deletion)).toBe('applied');
        expect(await cluster.get(target)).toBeUndefined();
        expect(await cluster.delete(deletion)).toBe('conflict');
        await make(target);
        expect(await cluster.delete(deletion)).toBe('conflict');
        expect((await identityOf(target)).uid).not.toBe(deletion.expect.uid);
      });

      it('does not delete it once it has changed', async () => {
        const target = named('changed');
        await make(target);
        const seen = await identityOf(target);
        await patch(target, [{ op: 'replace', path: '/data/mode', value: 'lean' }]);
        expect(await cluster.delete({ target, expect: seen, dryRun: false })).toBe('conflict');
        expect(await cluster.get(target)).toBeDefined();
      });

      it('neither creates nor deletes it on a dry run', async () => {
        const target = named('rehearsed');
        expect(await make(target, { dryRun: true })).toBe('applied');
        expect(await cluster.get(target)).toBeUndefined();
        await make(target);
        const seen = await identityOf(target);
        expect(await cluster.delete({ target, expect: seen, dryRun: true })).toBe('applied');
        expect(await identityOf(target)).toEqual(seen);
      });

      it('refuses an invalid one', async () => {
        const invalid = make(named('invalid'), { data: { mode: 1 } });
        await expect(invalid).rejects.toBeInstanceOf(Refusal);
      });

      it.each(['Secret', 'PersistentVolumeClaim', 'StatefulSet', 'Namespace'])(
        'neither creates nor deletes a %s',
        async (kind) => {
          const target = { ...named('absent'), kind };
          const deletion = { target, expect: await identityOf(shared), dryRun: true };
          await expect(make(target, { dryRun: true })).rejects.toThrow('never creates or deletes');
          await expect(cluster.delete(deletion)).rejects.toThrow('never creates or deletes');
        },
      );
    });

    it('reports a conflict when the object has gone', async () => {
      const target = await create('doomed');
      const { uid, resourceVersion } = (await cluster.get(target)).metadata;
      await world.remove(target);
      const late = { target, expect: { uid, resourceVersion }, operations: [scaleTo(2)] };
      expect(await cluster.patch({ ...late, dryRun: false })).toBe('conflict');
    });

    it('applies only one of two patches made against the same version', async () => {
      const target = await create('raced');
      const { uid, resourceVersion } = (await cluster.get(target)).metadata;
      const base = { target, expect: { uid, resourceVersion }, dryRun: false };
      const results = await Promise.all(
        [2, 0].map((count) => cluster.patch({ ...base, operations: [scaleTo(count)] })),
      );
      expect(results.toSorted()).toEqual(['applied', 'conflict']);
    });

    it('scales without a new revision, and leaves out counts of zero', async () => {
      const ref = await create('scaled');
      await change(ref, [scaleTo(2)]);
      await rolledOut(ref);
      expect(await owned('Pod', ref)).toHaveLength(2);
      expect(await owned('ReplicaSet', ref)).toHaveLength(1);

      await change(ref, [scaleTo(0)]);
      await world.eventually(async () => {
        expect((await cluster.get(ref)).status).not.toHaveProperty('readyReplicas');
      });
    });

    it("counts an annotation as a generation, and copies it to the Deployment's ReplicaSet", async () => {
      const ref = await create('stamped');
      await change(ref, [{ op: 'add', path: '/metadata/annotations/a.example~1b', value: 'c' }]);
      await rolledOut(ref);
      expect((await cluster.get(ref)).metadata.generation).toBe(2);
      expect(await owned('ReplicaSet', ref)).toMatchObject([
        { metadata: { annotations: { 'a.example/b': 'c', [REVISION]: '1' } } },
      ]);
    });

    it('reuses a ReplicaSet, under a new revision, when its template returns', async () => {
      const ref = await create('returned');
      const [first] = await owned('ReplicaSet', ref);
      const path = '/spec/template/metadata/annotations';
      await change(ref, [{ op: 'add', path, value: { release: 'two' } }]);
      await rolledOut(ref);
      await change(ref, [{ op: 'remove', path: `${path}/release` }]);
      await rolledOut(ref);

      const sets = await owned('ReplicaSet', ref);
      const revisions = sets.map(({ metadata }) => [metadata.annotations[REVISION], metadata.uid]);
      expect(revisions.toSorted()).toEqual([
        ['2', expect.any(String)],
        ['3', first.metadata.uid],
      ]);
      expect((await cluster.get(ref)).spec.template.metadata).not.toHaveProperty('annotations');
    });

    it('keeps the old pod while the new one cannot start, and warns about it', async () => {
      const ref = await create('stuck');
      const container = '/spec/template/spec/containers/0';
      await change(ref, [
        { op: 'replace', path: `${container}/image`, value: world.missingImage },
        // So that the test asks no registry.
        { op: 'add', path: `${container}/imagePullPolicy`, value: 'Never' },
      ]);

      await world.eventually(async () => {
        const pod = (await owned('Pod', ref)).find(({ status }) => status.phase === 'Pending');
        expect(pod.status.containerStatuses[0].state.waiting.reason).toMatch(/Image/);
        expect(await cluster.list('Event', ref.namespace)).toContainEqual(
          expect.objectContaining({
            type: 'Warning',
            reason: 'Failed',
            involvedObject: expect.objectContaining({ kind: 'Pod', uid: pod.metadata.uid }),
          }),
        );
      });
      const { status } = await cluster.get(ref);
      expect(status).toMatchObject({ replicas: 2, updatedReplicas: 1, readyReplicas: 1 });
    });
  });
}
