import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { connectFollower } from '../../src/adapters/kubernetes/follower.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { journalFileIn } from '../../src/adapters/system/journal-file.ts';
import { describePath } from '../../src/core/base/path.ts';
import { actionOf } from '../../src/core/journal/entry.ts';
import { inPlainText } from '../support/journal.ts';
import { localWorld } from '../support/world.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
} from './support/cluster.ts';

const namespace = `journal-${Date.now().toString(36)}`;
const folder = mkdtempSync(join(tmpdir(), 'pullcord-journal-'));
const inShop = (line) => kubectl('-n', namespace, ...line.split(' '));
const object = (kind, name, rest, apiVersion = 'v1') => ({
  ...{ apiVersion, kind, metadata: { namespace, name } },
  ...rest,
});
const secret = (name, value, type) =>
  object('Secret', name, { type, stringData: { token: value } });
const VALUES = ['first-value-of-the-token', 'second-value-of-the-token'];
const RULES = [
  {
    apiGroups: ['', 'apps', 'autoscaling'],
    resources: ['configmaps', 'secrets', 'services', 'deployments', 'horizontalpodautoscalers'],
    verbs: ['list', 'watch'],
  },
];

let world, stop, real;
let read = 0;
/** All that the adapter has handed on. */
const heard = [];

/** The next entries, each as a line. */
async function noted(count) {
  const entries = await eventually(
    async () => {
      const fresh = (await world.app.journal.entries(namespace, 0)).slice(read);
      return fresh.length >= count && fresh;
    },
    { timeout: 20_000, interval: 50 },
  );
  read += entries.length;
  return entries.map((entry) =>
    [
      `${entry.target.kind} ${entry.target.name} ${actionOf(entry)}`,
      ...entry.edits.map(({ path }) => describePath(path)),
      entry.by && `by ${entry.by}`,
      entry.notBefore && 'meanwhile',
    ]
      .filter(Boolean)
      .join(' '),
  );
}

const blindKinds = async () =>
  (await world.app.journal.coverage(namespace)).blind.map(({ kind }) => kind);
const settled = () =>
  eventually(
    async () => {
      const { blind } = await world.app.journal.coverage(namespace);
      return blind.every(({ reason }) => reason.includes('may not'));
    },
    { interval: 50 },
  );

beforeAll(async () => {
  await createNamespace(namespace);
  const kubeconfig = join(folder, 'kubeconfig');
  writeFileSync(kubeconfig, kubeconfigFor(await createAccount(namespace, 'pullcord', RULES)));
  const env = [{ name: 'MODE', value: 'a' }];
  await apply(
    deployment({ namespace, name: 'cart', replicas: 0, container: { env } }),
    deployment({ namespace, name: 'auto', container: { command: ['sleep', '999'] } }),
    object('ConfigMap', 'flags', { data: { mode: 'a', old: 'x' } }),
    object('Service', 'cart', { spec: { selector: { app: 'cart' }, ports: [{ port: 80 }] } }),
    secret('token', VALUES[0]),
  );
  real = connectFollower({ kubeconfig, pause: 100 });
  const follow = (kind, within, version, follower) => {
    const tell =
      (name) =>
      (...args) => (heard.push(args), follower[name](...args));
    return real.follow(kind, within, version, new Proxy({}, { get: (_, name) => tell(name) }));
  };
  const journal = { followerFor: () => ({ follow }), file: journalFileIn(folder), key: 'k' };
  world = await localWorld({
    settings: { environments: { production: { namespaces: [namespace] } } },
    ports: { clock, only: ['reason'], journal },
    atEnd: (end) => (stop = end),
  });
  await settled();
});
afterAll(async () => {
  await stop?.();
  rmSync(folder, { recursive: true });
  await deleteNamespace(namespace);
});

it('is blind to the kinds that it may not watch, but not to one that is not installed', async () => {
  expect(await blindKinds()).toEqual(expect.arrayContaining(['ResourceQuota', 'Node']));
  expect(await blindKinds()).not.toContain('ConfigMap');
  expect(await blindKinds()).not.toContain('IngressRoute');
  expect(await noted(0)).toEqual([]);
});

it('says who changed what, no later than its effects', async () => {
  await inShop('set env deployment/cart MODE=b');
  await inShop('scale deployment/cart --replicas=1');
  const spec = { minReplicas: 2, maxReplicas: 2 };
  spec.scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'auto' };
  await apply(object('HorizontalPodAutoscaler', 'auto', { spec }, 'autoscaling/v2'));
  await apply(object('ConfigMap', 'flags', { data: { mode: 'a' } }));
  await inShop('patch configmap flags -p {"data":{"mode":null}}');
  await inShop('scale deployment/cart --replicas=0');
  expect(await noted(6)).toEqual([
    'Deployment cart edited spec.template.spec.containers[cart].env[MODE].value by kubectl-set',
    'Deployment cart edited spec.replicas by kubectl',
    'HorizontalPodAutoscaler auto created by kubectl-client-side-apply',
    'ConfigMap flags edited data.old by kubectl-client-side-apply',
    'ConfigMap flags edited data.mode',
    'Deployment cart edited spec.replicas',
  ]);
  const [release] = await world.app.journal.entries(namespace, 0);
  const sets = JSON.parse(await inShop('get replicasets -o json')).items;
  const rolledOut = Math.max(...sets.map(({ metadata }) => Date.parse(metadata.creationTimestamp)));
  expect(release.at).toBeLessThanOrEqual(rolledOut);
});

it('keeps of a deleted object what can be created again', async () => {
  await inShop('delete service/cart deployment/cart');
  expect(await noted(2)).toEqual(['Service cart deleted', 'Deployment cart deleted']);
  const gone = (await world.app.journal.entries(namespace, 0)).slice(-2);
  const objects = gone.map(({ edits }) => edits[0].before);
  await apply(...objects);
  await noted(2);
  const again = (await world.app.journal.entries(namespace, 0)).slice(-2);
  expect(again.map(({ edits }) => edits[0].after)).toEqual(objects);
});

it('notes that a Secret changed, and holds none of its values', async () => {
  await apply(secret('release', VALUES[0], 'helm.sh/release.v1'));
  await inShop('annotate secret token checked=yes');
  await apply(secret('token', VALUES[1]));
  await inShop('delete secret token');
  expect(await noted(2)).toEqual([
    'Secret token edited by kubectl-client-side-apply',
    'Secret token deleted',
  ]);
  await world.stop();
  const path = join(folder, 'journal.log');
  const everything = JSON.stringify(heard) + inPlainText(readFileSync(path, 'utf8').split('\n'));
  expect(everything).toContain('"kind":"Secret"');
  for (const value of VALUES) {
    expect(everything).not.toContain(value);
    expect(everything).not.toContain(btoa(value));
  }
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

it('goes on from where it stopped, and sees a kind once it may', async () => {
  await inShop('patch configmap flags -p {"data":{"mode":"b"}}');
  await inShop('patch configmap flags -p {"data":{"mode":"c"}}');
  await inShop('delete configmap flags');
  await apply(object('ResourceQuota', 'share', { spec: { hard: { pods: '9' } } }));
  await world.start();
  expect(await noted(3)).toEqual([
    'ConfigMap flags edited data.mode by kubectl-patch',
    expect.stringMatching(/^ConfigMap flags edited data.mode by kubectl-patch/),
    'ConfigMap flags deleted meanwhile',
  ]);

  await settled();
  const rules = [{ ...RULES[0], resources: [...RULES[0].resources, 'resourcequotas'] }];
  await apply(object('Role', 'pullcord', { rules }, 'rbac.authorization.k8s.io/v1'));
  await eventually(async () => !(await blindKinds()).includes('ResourceQuota'));
  await inShop('patch quota share -p {"spec":{"hard":{"pods":"1"}}}');
  expect(await noted(1)).toEqual(['ResourceQuota share edited spec.hard.pods by kubectl-patch']);
});

it('is not blind to Secrets where there are none', async () => {
  const told = [];
  const follower = new Proxy({}, { get: (_, name) => () => told.push(name) });
  const end = real.follow('Secret', namespace, undefined, follower);
  await eventually(() => told.includes('watching') || told.includes('failed')).finally(end);
  expect(told).not.toContain('failed');
});

it("keeps an autoscaler's count, and makes no entry of it", async () => {
  await eventually(async () => {
    const workloads = await world.app.journal.objects(namespace, ['Deployment']);
    return workloads.find(({ metadata }) => metadata.name === 'auto').spec.replicas === 2;
  });
  expect(await noted(0)).toEqual([]);
});
