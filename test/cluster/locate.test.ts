import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { connectPrometheus } from '../../src/adapters/prometheus/telemetry.ts';
import { systemClock } from '../../src/adapters/system/clock.ts';
import { permissionsNeeded, toRoles } from '../../src/core/config/permissions.ts';
import { podNamePattern } from '../../src/core/kinds/generated-names.ts';
import { alertLocator } from '../../src/stages/detect/locate/locator.ts';
import { scratch } from '../support/command-line.ts';
import { configWith } from '../support/config-files.ts';
import { place } from '../support/locating.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  eventually,
  kubectl,
  program,
} from './support/cluster.ts';
import { freeAddresses, start } from './support/monitoring.ts';
import { deploy, idler } from './support/workloads.ts';

const namespace = `locate-${Date.now().toString(36)}`;
const settings = {
  environments: { production: { namespaces: [namespace] } },
  defaultTier: 'standard',
};
const config = configWith({ 'pullcord.yaml': JSON.stringify(settings) });
/** Their pods' names lose the hyphen, part of the hash, all of it, and part of their own name. */
const LONG = [47, 52, 57, 62].map((length) => `w${length}-`.padEnd(length, 'long'));
const noPrometheus = { range: () => Promise.reject(new Error('there is none')) };
const accounts = {};

function write(name, text) {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}

function finder(account = accounts.full, telemetry = noPrometheus) {
  const cluster = connectCluster({ kubeconfig: write('kubeconfig', kubeconfigFor(account)) });
  const locator = alertLocator(cluster, telemetry, systemClock);
  return (labels) => locator(config, 'production').find({ namespace, ...labels });
}

const podOf = (app) =>
  kubectl(
    '-n',
    namespace,
    'get',
    'pods',
    '-l',
    `app=${app}`,
    '-o',
    'jsonpath={.items[0].metadata.name}',
  );

beforeAll(async () => {
  await createNamespace(namespace);
  const { read } = permissionsNeeded(config, 'production');
  const older = read.filter(
    ({ resource, verb }) => verb !== 'list' || !/services|ingress|routes|jobs/.test(resource),
  );
  for (const [name, rights] of Object.entries({ full: read, older }))
    accounts[name] = await createAccount(
      namespace,
      name,
      toRoles(rights, { namespaces: [namespace] })[0].rules,
    );
  const object = (apiVersion, kind, name, spec) => ({
    apiVersion,
    kind,
    metadata: { namespace, name },
    spec,
  });
  const backend = { service: { name: 'cart-http', port: { number: 80 } } };
  const paths = [{ path: '/cart', pathType: 'Prefix', backend }];
  await apply(
    object('v1', 'Service', 'cart-http', { selector: { app: 'cart' }, ports: [{ port: 80 }] }),
    object('networking.k8s.io/v1', 'Ingress', 'site', {
      rules: [{ host: 'shop.example', http: { paths } }],
    }),
    object('policy/v1', 'PodDisruptionBudget', 'keep', {
      minAvailable: 1,
      selector: { matchLabels: { app: 'cart' } },
    }),
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'grow', {
      maxReplicas: 2,
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'cart' },
    }),
  );
  await Promise.all(['cart', ...LONG].map((name) => deploy(idler('Deployment', namespace, name))));
});
afterAll(() => deleteNamespace(namespace));

it.each([
  { service: 'cart-http' },
  { ingress: 'site' },
  { poddisruptionbudget: 'keep' },
  { horizontalpodautoscaler: 'grow' },
  { namespace: 'monitoring', instance: 'https://shop.example/cart/health' },
  { namespace: 'traefik', service: `${namespace}-cart-http-80@kubernetes` },
])('finds the workload behind %j, with just the rights that rbac prints', async (labels) => {
  expect(place(await finder()(labels))).toBe('cart');
});

it('takes a kind that is not installed to have no objects', async () => {
  expect((await finder()({ service: 'x-y-80@kubernetescrd' })).unmatched).toMatch(/^no Deployment/);
});

it('goes on with the rights of an older install, and says what it lacks', async () => {
  const find = finder(accounts.older);
  expect(place(await find({ service: 'cart' }))).toBe('cart');
  expect((await find({ service: 'cart-http' })).unmatched).toMatch(
    /cannot list resource "services".*pullcord rbac/,
  );
});

it.each(LONG)(
  'finds %s by the cut name of a pod that is gone, and knows it for its own',
  async (name) => {
    const pod = await podOf(name);
    expect(pod).toMatch(new RegExp(`^${podNamePattern({ kind: 'Deployment', name })}$`));
    await kubectl('-n', namespace, 'delete', 'pod', pod);
    expect(place(await finder(accounts.older)({ pod }))).toBe(name);
    expect(place(await finder()({ pod, cluster: 'east' }))).toBe(name);
    expect(place(await finder()({ pod: `${pod.slice(0, -5)}zzzzz`, cluster: 'west' }))).toBe(
      'nothing',
    );
  },
);

it('takes an alert with an external cluster label from the Prometheus that raises it', async () => {
  const [address] = await freeAddresses(1);
  const labels = { namespace, service: 'cart-http' };
  const groups = [{ name: 'shop', rules: [{ alert: 'Slow', expr: 'vector(1)', labels }] }];
  const global = { evaluation_interval: '1s', external_labels: { cluster: 'east' } };
  const rule_files = [write('rules.json', JSON.stringify({ groups }))];
  const prometheus = start(program('prometheus'), [
    `--config.file=${write('prometheus.json', JSON.stringify({ global, rule_files }))}`,
    `--storage.tsdb.path=${scratch()}`,
    `--web.listen-address=${address}`,
  ]);
  onTestFinished(() => prometheus.stop());
  const telemetry = connectPrometheus({ url: `http://${address}` });
  const find = (alertname) =>
    finder(accounts.full, telemetry)({ ...labels, alertname, cluster: 'east' });
  await eventually(async () => expect(place(await find('Slow'))).toBe('cart'), { timeout: 30_000 });
  expect(place(await find('Other'))).toBe('nothing');
});
