import { modelServer } from './model-server.ts';
import { localWorld, shopFiles } from './world.ts';

/** A class that only an alert announces, so that the built-in ranking has one source for it. */
export const POOL = `
failureClasses:
  - name: pool-leak
    description: The service has leaked its database connections.
    requires: [{ alert: [PoolWaiting] }]
actions:
  - name: recycle
    description: Replace the pods, which frees the connections.
    failureClasses: [pool-leak]
    tiers: [standard]
    blast: medium
    steps: [{ verb: restart }]
    success: { workload: healthy, window: 5m }
`;

export const LEAK = {
  causes: [
    {
      failureClass: 'pool-leak',
      service: 'search',
      handles: ['alerts:shop/search', 'logs:shop/search'],
    },
  ],
  action: 'recycle',
};

/** The shop, with a scripted model behind the real SDK. */
export async function modelWorld(
  provider,
  script,
  { models, settings, files, ports, check, ...rest } = {},
) {
  const server = await modelServer(provider, script);
  const choices = {
    diagnose: server.choice,
    ...(check && { check: { provider, name: 'checker' } }),
  };
  const world = await localWorld({
    ...rest,
    settings: { models: { ...choices, ...models }, ...settings },
    files: { 'catalogs/pool.yaml': POOL, ...files },
    ports: { models: server.models, ...ports },
  });
  return Object.assign(world, {
    server,
    configure: (changed) =>
      world.commit({
        'pullcord.yaml': shopFiles({ settings: { models: { ...choices, ...changed } } })[
          'pullcord.yaml'
        ],
      }),
    async print(service, ...lines) {
      const [{ metadata }] = await world.shop.cluster.list('Pod', 'shop', { app: service });
      for (const line of lines)
        world.shop.cluster.print({ kind: 'Pod', namespace: 'shop', name: metadata.name }, line);
    },
    fire: (alertname, service, fields) =>
      world.alert({ alertname, namespace: 'shop', deployment: service }, fields),
    /** A fault that the built-in ranking declines, and that the log bears out. */
    async leak(fields) {
      await world.print('search', ...Array(3).fill('ERROR no free handle after 30s, 50 in use'));
      await world.fire('PoolWaiting', 'search', fields);
    },
    readOnlyContext() {
      const { cluster, telemetry } = world.shop;
      return {
        environment: 'production',
        sources: async () => ({ cluster, telemetry, clock: world.clock, mcp: ports?.mcp }),
        models: server.models,
        latest: async () => world.app.records.latest,
      };
    },
  });
}
