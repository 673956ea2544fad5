import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { connectAccess } from '../../src/adapters/kubernetes/access.ts';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { checkCluster } from '../../src/commands/doctor/environment.ts';
import { describePermission, permissionsNeeded } from '../../src/core/config/permissions.ts';
import { scratch } from '../support/command-line.ts';
import { configWith } from '../support/config-files.ts';
import { faults } from '../support/operator.ts';
import { callOn } from '../support/reasoning.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
} from './support/cluster.ts';

const namespace = `doctor-${Date.now().toString(36)}`;
const { read, write, journal } = permissionsNeeded(configWith());
let exact, reader, older;

function accountWith(name, rights) {
  const rules = rights.map(({ group, resource, verb }) => ({
    apiGroups: [group],
    resources: [resource],
    verbs: [verb],
  }));
  return createAccount(namespace, name, rules);
}

function kubeconfigOf(account) {
  const path = join(scratch(), 'kubeconfig');
  writeFileSync(path, kubeconfigFor(account));
  return path;
}

async function examine(account, namespaces) {
  const settings = {
    environments: { production: { namespaces, controlNamespace: namespace } },
    defaultTier: 'standard',
  };
  const config = configWith({ 'pullcord.yaml': JSON.stringify(settings) });
  const kubeconfig = kubeconfigOf(account);
  return faults(await checkCluster(() => connectAccess({ kubeconfig }), config, 'production'));
}

beforeAll(async () => {
  await createNamespace(namespace);
  reader = await accountWith('reader', [...read, ...journal]);
  older = await accountWith('older', [...read, ...write]);
  exact = await accountWith('exact', [...read, ...write, ...journal]);
});
afterAll(() => deleteNamespace(namespace));

it('passes an account with just the rights needed, and they are enough to read and to fix', async () => {
  await eventually(async () => expect(await examine(exact, [namespace])).toEqual([]), {
    timeout: 5000,
  });
  await apply(deployment({ namespace, name: 'idle', replicas: 0, container: {} }));
  const cluster = connectCluster({ kubeconfig: kubeconfigOf(exact) });
  const target = { kind: 'Deployment', namespace, name: 'idle' };
  const read = async (tool) => (await callOn(cluster, Date.now(), tool, target)).result;
  expect((await read('workload')).data.replicas.wanted).toBe(0);
  expect((await read('rollouts')).status).not.toBe('failed');
  expect(await read('events')).toEqual({ status: 'empty' });
  const operations = [{ op: 'replace', path: '/spec/replicas', value: 1 }];
  await eventually(
    async () => {
      const { metadata } = await cluster.get(target);
      expect(await cluster.patch({ target, expect: metadata, operations, dryRun: true })).toBe(
        'applied',
      );
    },
    { timeout: 5000 },
  );
});

it('names each right that is missing, and where', async () => {
  // The right to read ConfigMaps covers the kill switch.
  const missing = write.filter(({ verb }) => verb !== 'get');
  expect(await examine(reader, [namespace])).toEqual([
    `fail cluster: production: in ${namespace}, the context test may not ${missing.map(describePermission).join(', ')}.`,
  ]);
  expect(await examine(exact, [namespace, 'default'])).toEqual([
    expect.stringContaining('in default, the context test may not get deployments.apps'),
    expect.stringMatching(/^warn journal: .* blind to Deployment in default, /),
  ]);
  expect(await examine(exact, undefined)).toEqual([
    expect.stringContaining('in all namespaces'),
    expect.stringMatching(/^warn journal: /),
  ]);
});

it("only warns of the journal's permissions, and not for a kind that is not installed", async () => {
  const [warning, ...others] = await examine(older, [namespace]);
  expect(warning).toMatch(/^warn journal: production: it is blind to .*ConfigMap.*RoleBinding/);
  expect(warning).not.toContain('IngressRoute');
  expect(others).toEqual([]);
});

it('reports credentials that the cluster does not take', async () => {
  expect(await examine({ ...exact, token: 'expired' }, [namespace])).toEqual([
    expect.stringMatching(/^fail cluster: .*HTTP 401.*Renew/),
  ]);
});
