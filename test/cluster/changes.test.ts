import { afterAll, beforeAll, expect, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { connectFollower } from '../../src/adapters/kubernetes/follower.ts';
import { journalInMemory } from '../../src/adapters/memory/journal.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { firing } from '../../src/core/incident/status.ts';
import { baselinesIn } from '../../src/runtime/baselines.ts';
import { localWorld } from '../support/world.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
  setting,
} from './support/cluster.ts';

const namespace = `changes-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
beforeAll(() => createNamespace(namespace));
afterAll(() => deleteNamespace(namespace));

const SCRIPT = `trap exit TERM; while true; do
  echo "ERROR could not draw a tile"
  [ "$RELEASE" = bad ] && echo "ERROR order failed: total is not a number"
  sleep 0.2
done`;

function release(name, value, container = {}) {
  const env = [{ name: 'RELEASE', value }];
  const command = ['sh', '-c', SCRIPT];
  const made = deployment({ namespace, name, container: { command, env, ...container } });
  // The old pod and its log are gone within a second.
  if (name === 'noisy' || name === 'buggy') made.spec.strategy = { type: 'Recreate' };
  return made;
}

const service = (app) => ({
  ...{ apiVersion: 'v1', kind: 'Service', metadata: { namespace, name: 'served' } },
  spec: { selector: { app }, ports: [{ port: 80 }] },
});

it('raises the harm of real changes, and nothing for a release of a service that always logs errors', async () => {
  const names = ['noisy', 'buggy', 'unmounted', 'served'];
  await apply(...names.map((name) => release(name, 'first')), service('served'));
  await inShop('wait', '--for=condition=Available', 'deployment', '--all', '--timeout=120s');
  await eventually(async () => (await inShop('logs', 'deployment/buggy')).split('\n').length > 15);

  const kubeconfig = setting('TEST_KUBECONFIG');
  const world = await localWorld({
    settings: {
      environments: { production: { namespaces: [namespace], controlNamespace: namespace } },
      sources: { changes: { for: '4s' } },
    },
    ports: {
      ...{ clock, only: ['detect'], cluster: connectCluster({ kubeconfig }) },
      journal: journalInMemory(connectFollower({ kubeconfig })),
    },
  });
  const baselinesOf = (name) =>
    baselinesIn(world.state).of({ kind: 'Deployment', namespace, name });
  // On a busy machine the read at the change can lose its race, and then these stand in for it.
  for (const name of names) await eventually(async () => (await baselinesOf(name)).length > 0);

  const unmounted = release('unmounted', 'second', {
    volumeMounts: [{ name: 'x', mountPath: '/x' }],
  });
  unmounted.spec.template.spec.volumes = [{ name: 'x', configMap: { name: 'absent' } }];
  await apply(release('noisy', 'second'), release('buggy', 'bad'), unmounted, service('nobody'));

  const found = async () =>
    (await world.incidents())
      .flatMap(firing)
      .map(({ name, service }) => `${service.name} ${name}`)
      .sort();
  const harmed = ['buggy NewErrors', 'served NoEndpoints', 'unmounted PodsFailing'];
  await eventually(async () => expect(await found()).toEqual(harmed));
  const baselines = await baselinesOf('noisy');
  expect(baselines.find(({ routine }) => !routine)).toMatchObject({
    pods: { total: 1, ready: 1 },
    log: { patterns: [{ template: 'ERROR could not draw a tile' }] },
  });

  await apply(service('served'));
  await eventually(async () => expect(await found()).not.toContain('served NoEndpoints'));
  expect(await world.incidents()).toHaveLength(harmed.length);
});
