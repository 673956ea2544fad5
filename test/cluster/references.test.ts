import { afterAll, beforeAll, expect, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { systemClock } from '../../src/adapters/system/clock.ts';
import { toolsOver } from '../../src/core/evidence/observe.ts';
import { fromKey, mounting, variables } from '../support/declared.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  eventually,
  kubectl,
  setting,
} from './support/cluster.ts';
import { idler, settled } from './support/workloads.ts';

const namespace = `references-${Date.now().toString(36)}`;
const strict = `${namespace}-strict`;
const core = (kind, name, body) => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace, name },
  ...body,
});

function running(name, { container, ...pod } = {}, kind = 'Deployment', within = namespace) {
  const object = idler(kind, within, name);
  Object.assign(object.spec.template.spec, pod);
  Object.assign(object.spec.template.spec.containers[0], container);
  return object;
}

const well = running('well', variables({ PEER_URL: 'http://unselected' }));
const FAULTS = [
  [
    'ConfigMap settings lacks the key SIZE',
    running('key', fromKey('configMapKeyRef', 'settings', 'SIZE')),
  ],
  ['Secret absent does not exist', running('variable', fromKey('secretKeyRef', 'absent', 'A'))],
  [
    'Secret present lacks the key B',
    running('secret-key', fromKey('secretKeyRef', 'present', 'B')),
  ],
  ['Secret tls does not exist', running('volume', mounting({ secret: { secretName: 'tls' } }))],
  ['ServiceAccount gone does not exist', running('account', { serviceAccountName: 'gone' })],
  [
    'PersistentVolumeClaim data does not exist',
    running('data', mounting({ persistentVolumeClaim: { claimName: 'data' } })),
  ],
  ['no node has the labels pool=none', running('node', { nodeSelector: { pool: 'none' } })],
  ['Service unselected selects no pod', running('unselected')],
  [
    'LimitRange sizes refuses new pods',
    running('large', { container: { resources: { limits: { memory: '2Gi' } } } }),
  ],
  [
    'ResourceQuota apart refuses new pods',
    running('apart', {
      container: { resources: {} },
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [
            { namespaces: ['other'], topologyKey: 'zone' },
          ],
        },
      },
    }),
  ],
  ['they violate the level restricted', running('root', {}, 'StatefulSet', strict)],
];

async function found({ kind, metadata: { namespace, name } }) {
  const cluster = connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });
  const tools = toolsOver({ cluster, config: { redact: [] } }, systemClock);
  return (await tools.call('references', { kind, namespace, name })).result.data;
}

beforeAll(async () => {
  await Promise.all([namespace, strict].map(createNamespace));
  await kubectl('label', 'namespace', strict, 'pod-security.kubernetes.io/enforce=restricted');
  await apply(
    core('ConfigMap', 'settings', { data: { size: '1' } }),
    core('Secret', 'present', { stringData: { A: 'a' } }),
    core('Service', 'well', { spec: { selector: { app: 'well' }, ports: [{ port: 80 }] } }),
    core('Service', 'unselected', { spec: { selector: { app: 'x' }, ports: [{ port: 80 }] } }),
    core('LimitRange', 'sizes', {
      spec: { limits: [{ type: 'Container', max: { memory: '1Gi' } }] },
    }),
    core('ResourceQuota', 'apart', {
      spec: { hard: { pods: '0' }, scopes: ['CrossNamespacePodAffinity'] },
    }),
    well,
    ...FAULTS.map(([, object]) => object),
  );
});
afterAll(() => Promise.all([namespace, strict].map(deleteNamespace)));

it.concurrent.each(FAULTS)('says "%s"', async (says, object) => {
  const expected = [{ says: expect.stringContaining(says) }];
  await eventually(async () => expect((await found(object)).broken).toMatchObject(expected));
});

it('finds nothing broken around a workload that is well, among those that are not', async () => {
  await settled(well);
  expect(await found(well)).toMatchObject({ broken: [], unread: [], calls: [{ via: 'PEER_URL' }] });
});
