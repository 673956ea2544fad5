import { readFileSync } from 'node:fs';
import { apply, createNamespace, deleteNamespace, deployment } from './cluster.ts';
import { eventually, kubectl } from './cluster.ts';

export const SHOP_PORT = 8080;

const SERVICES = {
  frontend: { CALLS: 'cart', LOADS: '{}' },
  cart: { CALLS: 'inventory' },
  inventory: {},
};

/** The settings of a service that calls no other, and sends itself its requests. */
export const ALONE = { LOADS: '{}', FRONTEND_SERVICE_HOST: '127.0.0.1' };

/**
 * Runs frontend, which calls cart, which calls inventory: one replica each, ten requests a second.
 * `passOn` is the share of a service's failures that its caller fails on too. At 0 only the
 * broken service alerts.
 */
export async function deployShop(namespace, { passOn = 0, services = SERVICES } = {}) {
  const inShop = (...args) => kubectl('-n', namespace, ...args);
  const rolledOut = (name) => inShop('rollout', 'status', `deployment/${name}`, '--timeout=180s');
  const source = readFileSync(new URL('shop-service.mjs', import.meta.url), 'utf8');
  const names = Object.keys(services);

  await createNamespace(namespace);
  // Services come first, since pods learn their addresses from the environment as they start.
  await apply(
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name: 'shop' },
      data: { 'service.mjs': source },
    },
    ...names.map((name) => service(namespace, name)),
  );
  await apply(
    ...names.map((name) => workload(namespace, name, { ...services[name], PASS_ON: passOn })),
  );
  for (const name of names) await rolledOut(name);

  return {
    namespace,
    rolledOut,
    remove: () => deleteNamespace(namespace),

    /** Rolls out new environment values, and waits for it. `FAIL_RATE: 0.5` fails every other call. */
    async release(name, env) {
      const values = Object.entries(env).map(([key, value]) => `${key}=${value}`);
      await inShop('set', 'env', `deployment/${name}`, ...values);
      await rolledOut(name);
    },

    /**
     * Saturation becomes this load over the replicas. It starts at 0. The frontend holds it in
     * memory, so it causes no rollout, and is forgotten when the frontend's pod is replaced.
     */
    async setLoad(name, replicasWorthOfWork) {
      if (!names.includes(name)) throw new Error(`The shop has no service named ${name}.`);
      const frontend = `/api/v1/namespaces/${namespace}/services/frontend:${SHOP_PORT}/proxy`;
      const path = `${frontend}/load?service=${name}&load=${replicasWorthOfWork}`;
      await eventually(() => kubectl('get', '--raw', path));
    },
  };
}

function service(namespace, name) {
  const spec = { selector: { app: name }, ports: [{ port: SHOP_PORT }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec };
}

function workload(namespace, name, env) {
  return deployment({
    namespace,
    name,
    volumes: [{ name: 'code', configMap: { name: 'shop' } }],
    container: {
      command: ['node', '/shop/service.mjs'],
      env: Object.entries(env).map(([key, value]) => ({ name: key, value: String(value) })),
      ports: [{ name: 'http', containerPort: SHOP_PORT }],
      volumeMounts: [{ name: 'code', mountPath: '/shop' }],
      readinessProbe: {
        httpGet: { path: '/ready', port: SHOP_PORT },
        // A probe that beats the server's start would leave a warning on a healthy pod.
        initialDelaySeconds: 1,
        periodSeconds: 1,
        timeoutSeconds: 3,
      },
    },
  });
}
