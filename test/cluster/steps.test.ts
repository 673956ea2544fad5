import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { editsBetween } from '../../src/core/journal/swaps.ts';
import { authored, claimOf, edit, identified, journalWith } from '../support/claim.ts';
import { sealed, whole } from '../support/claim.ts';
import { apply, createNamespace, deleteNamespace } from './support/cluster.ts';
import { eventually, kubectl, program, setting } from './support/cluster.ts';
import { deploy, idler, settled } from './support/workloads.ts';

const namespace = `steps-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
const refOf = ({ kind, metadata: { name } }) => ({ kind, namespace, name });
const manifest = (kind, name, fields) => ({
  ...{ apiVersion: 'v1', kind, metadata: { namespace, name } },
  ...fields,
});
const WRITTEN = { kind: 'written' };

let cluster;
const claim = (...steps) => claimOf(steps, { cluster, clock: Date });

beforeAll(async () => {
  cluster = connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });
  await createNamespace(namespace);
});
afterAll(() => deleteNamespace(namespace));

/** Each test has its own, since only one claim at a time holds a workload. */
async function anchorFor({ name }) {
  const workload = idler('Deployment', namespace, `anchor-${name}`);
  workload.spec.replicas = 0;
  await apply(workload);
  return identified(cluster, refOf(workload));
}

/** Applies it, and gives what the journal would hold of it. */
async function applied(object) {
  await apply(object);
  const target = await identified(cluster, refOf(object));
  return { target, was: await authored(cluster, target) };
}

describe.concurrent('steps on a real cluster', () => {
  it.for([
    ['a Service', manifest('Service', 'plain', { spec: { ports: [{ port: 80 }] } })],
    ['a headless Service', manifest('Service', 'headless', { spec: { clusterIP: 'None' } })],
    ['a quota', manifest('ResourceQuota', 'quota', { spec: { hard: { secrets: '9' } } })],
    ['a Deployment', undefined],
  ])('delete %s and create it again, and kubectl can apply it', async ([, given]) => {
    const object = given ?? idler('Deployment', namespace, 'whole');
    const { target, was } = await applied(object);
    const anchor = await anchorFor(target);
    const deletion = claim(whole(target, anchor, was, null));
    expect(await deletion()[0].write('do', { dryRun: true })).toEqual(WRITTEN);
    expect(await deletion()[0].write('do')).toEqual(WRITTEN);
    expect(await cluster.get(target)).toBeUndefined();

    const creation = claim(whole(target, anchor, null, was));
    expect(await creation()[0].write('do', { dryRun: true })).toEqual(WRITTEN);
    expect(await creation()[0].write('do')).toEqual(WRITTEN);
    await apply(object);
    expect(await authored(cluster, target)).toEqual(was);
    expect(await creation()[0].readBack('do')).toBe('holds');
    expect(await creation()[0].write('undo')).toEqual(WRITTEN);

    expect(await deletion()[0].write('undo')).toEqual(WRITTEN);
    expect(await authored(cluster, target)).toEqual(was);
    expect((await cluster.get(anchor)).metadata.labels).toEqual({ app: anchor.name });
  });

  it('restore what an apply changed, and leave the next apply its say', async () => {
    const settings = (data) => manifest('ConfigMap', 'applied', { data });
    const { target, was } = await applied(settings({ mode: 'full', size: '1' }));
    const { was: bad } = await applied(settings({ mode: 'lean', added: '1' }));
    await claim(edit(target, ...editsBetween(bad, was)))()[0].write('do');
    expect(await authored(cluster, target)).toEqual(was);
    await apply(settings({ size: '2' }));
    expect((await cluster.get(target)).data).toEqual({ size: '2' });
  });

  it('restore what Helm had installed, and leave the next upgrade its say', async () => {
    const chart = mkdtempSync(join(tmpdir(), 'pullcord-chart-'));
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: settings\nversion: 1.0.0\n');
    const object = manifest('ConfigMap', 'helmed', { data: { mode: '{{ .Values.mode }}' } });
    writeFileSync(join(chart, 'templates/settings.yaml'), JSON.stringify(object));
    const upgrade = (mode) =>
      promisify(execFile)(program('helm'), [
        ...['upgrade', '--install', 'settings', chart, `--set=mode=${mode}`],
        ...[`--namespace=${namespace}`, `--kubeconfig=${setting('TEST_KUBECONFIG')}`],
      ]);
    await upgrade('full');
    const target = await identified(cluster, refOf(object));
    const was = await authored(cluster, target);
    await inShop('delete', 'configmap/helmed');
    const anchor = await anchorFor(target);
    expect(await claim(whole(target, anchor, null, was))()[0].write('do')).toEqual(WRITTEN);
    await upgrade('lean');
    const back = { path: ['data', 'mode'], before: 'lean', after: 'full' };
    expect(await claim(edit(await identified(cluster, target), back))()[0].write('do')).toEqual(
      WRITTEN,
    );
    await upgrade('mended').finally(() => rmSync(chart, { recursive: true }));
    expect((await cluster.get(target)).data).toEqual({ mode: 'mended' });
  });

  it('pass on none of a sealed value that the server quotes', async () => {
    const { target } = await applied(manifest('ConfigMap', 'quoted', { data: { a: 'b' } }));
    const password = 'correct horse';
    const writing = (after) => {
      const label = { path: ['metadata', 'labels', 'a'], before: null, after, creates: 1 };
      const journal = journalWith(target, [password]);
      return claim(edit(target, label))({ journal })[0].write('do');
    };
    expect((await writing(password)).reason).toContain(password);
    const { kind, reason } = await writing(sealed(password));
    expect([kind, reason]).toEqual(['denied', expect.stringContaining('metadata.labels')]);
    expect(reason).not.toContain('horse');
  });

  it('replace the pod that a StatefulSet is stuck on', async () => {
    const workload = idler('StatefulSet', namespace, 'db');
    await deploy(workload);
    const target = await identified(cluster, refOf(workload));
    const good = await authored(cluster, target);
    const container = { name: 'db', image: 'example.invalid/db:2', imagePullPolicy: 'Never' };
    const patch = { spec: { template: { spec: { containers: [container] } } } };
    await inShop('patch', 'statefulset/db', '-p', JSON.stringify(patch));
    const pod = { kind: 'Pod', namespace, name: 'db-0' };
    await eventually(
      async () => (await cluster.get(pod)).spec.containers[0].image === container.image,
    );

    const steps = [
      edit(target, ...editsBetween(await authored(cluster, target), good)),
      { verb: 'restore', target, pods: 'stuck' },
    ];
    for (const executor of claim(...steps)())
      await eventually(async () => expect(await executor.write('do')).toEqual(WRITTEN));
    await settled(workload);
  });
});
