import { connectCluster } from '../../../src/adapters/kubernetes/cluster.ts';
import { replicasOf } from '../../../src/core/kinds/workload-state.ts';
import { apply, deployment, eventually, setting } from './cluster.ts';

let cluster;

/** As the API server has it now. Far cheaper to poll with than kubectl. */
export function read({ kind, metadata: { namespace = '', name } }) {
  cluster ??= connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });
  return cluster.get({ kind, namespace, name });
}

/** A workload whose one container idles. */
export function idler(kind, namespace, name) {
  const container = {
    command: ['sh', '-c', 'trap exit TERM; sleep 9999 & wait'],
    env: [{ name: 'RELEASE', value: '1' }],
    resources: { limits: { memory: '64Mi' }, requests: { memory: '8Mi' } },
  };
  const object = { ...deployment({ namespace, name, container }), kind };
  if (kind === 'DaemonSet') delete object.spec.replicas;
  return object;
}

export function settled(object) {
  return eventually(
    async () => {
      const live = await read(object);
      const { rolledOut, ready, wanted } = replicasOf(object.kind, live);
      return rolledOut && wanted > 0 && ready >= wanted && live;
    },
    { timeout: 120_000 },
  );
}

export async function deploy(object, ...others) {
  await apply(...others, object);
  return settled(object);
}

/** All that a person or a manifest can set, less Pullcord's stamps. */
export async function authored(object) {
  const { metadata, spec, data } = await read(object);
  const without = (entries = {}, pattern) =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => !pattern.test(key)));
  const labels = without(metadata.labels, /^stamp\.pullcord\//);
  // Controllers count revisions in these.
  const annotations = without(metadata.annotations, /\/revision$|\.template\.generation$/);
  return { uid: metadata.uid, labels, annotations, spec, data };
}

export async function stampsOn(object) {
  const metadata = JSON.stringify((await read(object)).metadata);
  const found = metadata.matchAll(/stamp\.pullcord\/\w+\.([\w.-]+)/g);
  return [...new Set([...found].map(([, stamp]) => stamp))].sort();
}
