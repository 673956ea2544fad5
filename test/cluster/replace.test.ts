import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { localForge } from '../../src/adapters/local/forge.ts';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { memorySpool } from '../../src/adapters/memory/spool.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { UNLIMITED } from '../../src/core/base/budget.ts';
import { operationsToStamp, stampsOn } from '../../src/core/edit/stamp.ts';
import { startApp } from '../../src/entry/app.ts';
import { scratch } from '../support/command-line.ts';
import { askedFiles, runStages } from './support/asking.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  eventually,
  kubectl,
  setting,
} from './support/cluster.ts';
import { deploy, idler, read } from './support/workloads.ts';

const namespace = `replace-${Date.now().toString(36)}`;
const connect = () => connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });

beforeAll(() => createNamespace(namespace));
afterAll(() => deleteNamespace(namespace));

function withManifest(object, ...args) {
  const file = join(scratch(), 'object.json');
  writeFileSync(file, JSON.stringify(object));
  return kubectl(...args, '-f', file);
}

/** Another replica, which has seen nothing of what the first did. */
async function takeOver({ onTestFinished }, { app }) {
  await app.stop();
  const { repository } = app.records;
  const ignore = () => undefined;
  return async () => {
    const next = await startApp({
      ...{ environment: 'production', pushes: UNLIMITED, pollInterval: 1000, clock, repository },
      ...{ spool: memorySpool(), state: stateInMemory(), cluster: connect() },
      forge: localForge(repository, clock),
      notifier: { send: async () => undefined },
      log: { info: ignore, warn: ignore, error: ignore },
    });
    onTestFinished(() => next.stop());
  };
}

describe('a stamp', () => {
  const metadata = { namespace, name: 'stamped' };
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'none' };
  it.for([
    ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => idler(kind, namespace, 'stamped')),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { mode: 'full' } },
    {
      ...{ apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata },
      spec: { maxReplicas: 3, scaleTargetRef },
    },
  ])('on a $kind outlasts a replace and an apply, with its note', async (manifest) => {
    await apply(manifest);
    const target = { kind: manifest.kind, ...metadata };
    const stamps = new Map([
      ['a.1.do', { at: 1000 }],
      ['a.1.undo', { at: 2000, note: btoa('why?>>>'.repeat(200)) }],
    ]);
    for (const [name, stamp] of stamps)
      await eventually(async () => {
        const object = await read(manifest);
        const operations = operationsToStamp(object, name, stamp);
        const patch = { target, expect: object.metadata, operations, dryRun: false };
        return (await connect().patch(patch)) === 'applied';
      });
    await withManifest(manifest, 'replace');
    await withManifest(manifest, 'apply', '--server-side');
    const after = (await read(manifest)).metadata;
    expect(Object.keys(after.labels ?? {}).join()).not.toContain('stamp');
    expect(stampsOn(after)).toEqual(stamps);
  });
});

it.for([
  ['replace', [], { result: 'overridden', written: 1 }],
  ['recreate', ['--force'], { reason: expect.stringMatching(/deleted.*is not counted/) }],
])('writes no step again after a %s (promise 5)', async ([name, flags, outcome], context) => {
  const workload = idler('Deployment', namespace, name);
  await deploy(workload);
  const files = askedFiles(namespace, { fix: [{ verb: 'scale', by: 1 }] });
  const stages = await runStages(context, files);
  const attempt = await (await stages.alertOn(workload)).ask('fix');
  await attempt.merge();
  await eventually(async () => (await read(workload)).spec.replicas === 2);
  const start = await takeOver(context, stages);
  await withManifest(workload, 'replace', ...flags);
  await start();
  expect(await attempt.record('outcome')).toMatchObject(outcome);
  expect((await read(workload)).spec.replicas).toBe(1);
});
