import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { scratch } from '../support/command-line.ts';
import { startProxy } from '../support/proxy.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import { apply, createNamespace, deleteNamespace, deployment } from './support/cluster.ts';
import { kubectl, program } from './support/cluster.ts';

const namespace = 'pullcord-kubeconfig';
const RULES = [{ apiGroups: [''], resources: ['pods', 'pods/exec'], verbs: ['*'] }];
let account;

beforeAll(async () => {
  await createNamespace(namespace);
  account = await createAccount(namespace, 'reader', RULES);
  const container = { command: ['sleep', '600'] };
  await apply(deployment({ namespace, name: 'idle', container }));
});
afterAll(() => deleteNamespace(namespace));

/** A kubeconfig with a good token, a bad one and a plugin beside it. */
function kubeconfigWith(user, cluster = {}) {
  const folder = scratch();
  const printed = `{"kind":"ExecCredential","apiVersion":"${EXEC.apiVersion}","status":{"token":"${account.token}"}}`;
  const files = {
    good: `${account.token}\n`,
    bad: 'bad\n',
    plugin: `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$0.runs"\necho '${printed}'`,
    kubeconfig: kubeconfigFor({ cluster: { ...account.cluster, ...cluster } }, user),
  };
  for (const [name, text] of Object.entries(files))
    writeFileSync(join(folder, name), text, { mode: 0o700 });
  return { kubeconfig: join(folder, 'kubeconfig'), folder };
}

function listWithKubectl({ kubeconfig, folder }) {
  const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(folder, 'cache')}`];
  return promisify(execFile)(program('kubectl'), [...flags, '-n', namespace, 'get', 'pods']);
}

const EXEC = {
  apiVersion: 'client.authentication.k8s.io/v1',
  command: './plugin',
  interactiveMode: 'Never',
  provideClusterInfo: true,
};

it.each([
  [{ tokenFile: 'good' }, 'fulfilled'],
  [{ tokenFile: 'good', token: 'bad' }, 'fulfilled'],
  [{ tokenFile: 'bad' }, 'rejected'],
  [{ tokenFile: 'missing' }, 'rejected'],
  [{ exec: EXEC }, 'fulfilled'],
  [{ exec: EXEC, token: 'bad' }, 'rejected'],
  [{ exec: EXEC, tokenFile: 'bad' }, 'rejected'],
])('fares as kubectl does with the user %j', async (user, status) => {
  const files = kubeconfigWith(user);
  const tries = [listWithKubectl(files), connectCluster(files).list('Pod', namespace)];
  expect(await Promise.allSettled(tries)).toMatchObject([{ status }, { status }]);
});

it('runs a plugin once for many requests, and tells it what kubectl does', async () => {
  const files = kubeconfigWith({ exec: EXEC });
  await listWithKubectl(files);
  await Promise.all(Array.from({ length: 20 }, () => connectCluster(files).list('Pod', namespace)));
  const runs = readFileSync(join(files.folder, 'plugin.runs'), 'utf8').trim().split(/\n+/);
  const [theirs, ...ours] = runs.map((line) => JSON.parse(line));
  expect(ours).toEqual([theirs]);
});

it('reads, and runs a command, through a proxy', async () => {
  const server = new URL(account.cluster.server);
  const proxy = await startProxy({ host: server.hostname });
  const cluster = connectCluster(kubeconfigWith({ exec: EXEC }, { 'proxy-url': proxy.url }));
  await kubectl('-n', namespace, 'rollout', 'status', 'deployment/idle');
  const [{ metadata }] = await cluster.list('Pod', namespace);
  const pod = { kind: 'Pod', namespace, name: metadata.name };
  const command = { pod, container: 'idle', argv: ['echo', 'hello'], timeout: 30_000 };
  expect(await cluster.exec(command)).toEqual({ exitCode: 0, output: 'hello\n' });
  expect(proxy.seen).toEqual(Array(2).fill(`CONNECT ${server.host}`));
});
