import { expect, it } from 'vitest';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { MINUTE } from '../../../src/core/base/time.ts';
import { claimOf, identified } from '../../support/claim.ts';
import { TestCluster } from '../../support/cluster.ts';

const DB = { kind: 'StatefulSet', namespace: 'shop', name: 'db' };
const readiness = (ready) => ({
  conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
});

/** Each pod is given as its revision, and whether it is ready. The StatefulSet wants `good`. */
async function scene(pods, { observedGeneration = 2, partition } = {}) {
  const clock = new SimulatedClock(Date.parse('2026-03-10T03:00:00Z'));
  const cluster = new TestCluster(clock);
  const labels = { app: 'db' };
  cluster.put('StatefulSet', {
    metadata: { ...DB, generation: 2 },
    spec: {
      selector: { matchLabels: labels },
      updateStrategy: { rollingUpdate: { partition } },
      replicas: pods.length,
      template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db:1' }] } },
    },
    status: { observedGeneration, updateRevision: 'good' },
  });
  const target = await identified(cluster, DB);
  for (const [ordinal, [revision, ready]] of pods.entries())
    cluster.put('Pod', {
      metadata: {
        ...{ namespace: 'shop', name: `db-${ordinal}`, ownerReferences: [target] },
        labels: { ...labels, 'controller-revision-hash': revision },
      },
      status: readiness(ready),
    });
  const [executor] = claimOf([{ verb: 'rollback', target, pods: 'stuck' }], { cluster, clock })();
  const left = async () => (await cluster.list('Pod', 'shop')).map(({ metadata }) => metadata.name);
  return { clock, cluster, executor, left };
}

const STUCK = ['bad', false];

it('deletes only pods that are unready, outdated and above the partition', async () => {
  const pods = [STUCK, ['bad', true], ['good', false], STUCK];
  const { executor, left } = await scene(pods, { partition: 1 });
  await executor.write('do', { dryRun: true });
  expect(await left()).toHaveLength(4);
  expect(await executor.write('do')).toEqual({ kind: 'written' });
  expect(await left()).toEqual(['db-0', 'db-1', 'db-2']);
});

it('waits until the controller has seen the template, but not for ever', async () => {
  const { clock, executor, left } = await scene([STUCK], { observedGeneration: 1 });
  expect(await executor.write('do')).toMatchObject({ kind: 'pending' });
  clock.advanceTo(clock.now() + 2 * MINUTE);
  expect(await executor.write('do')).toMatchObject({ kind: 'denied' });
  expect(await left()).toEqual(['db-0']);
});

it('spares a pod that becomes ready at the last moment', async () => {
  const { cluster, executor, left } = await scene([STUCK]);
  const real = cluster.delete.bind(cluster);
  cluster.delete = (deletion) => {
    cluster.edit(deletion.target, (pod) => (pod.status = readiness(true)));
    return real(deletion);
  };
  expect(await executor.write('do')).toMatchObject({ kind: 'pending' });
  expect(await executor.write('do')).toEqual({ kind: 'written' });
  expect(await left()).toEqual(['db-0']);
});

it('deletes nothing once it has been called off', async () => {
  const { executor, left } = await scene([STUCK]);
  await executor.cancel('do');
  expect(await executor.write('do')).toMatchObject({ kind: 'changed' });
  expect(await left()).toEqual(['db-0']);
});
