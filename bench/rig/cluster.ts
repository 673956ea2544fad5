import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { SimulatedCluster } from '../../src/adapters/simulated/cluster.ts';
import { systemClock } from '../../src/adapters/system/clock.ts';
import type { PatchOperation } from '../../src/core/base/path.ts';
import { DAY, SECOND } from '../../src/core/base/time.ts';
import type { Kind } from '../../src/core/kinds/kinds.ts';
import { NAMESPACE } from './github.ts';

const KINDS: Kind[] = ['Deployment', 'ReplicaSet', 'Pod', 'Event'];

export const serviceName = (index: number): string => `service-${index}`;

async function answer(
  cluster: SimulatedCluster,
  request: IncomingMessage,
  url: URL,
): Promise<[number, object]> {
  const [, resource, name] =
    /(?:namespaces\/[^/]+|v1)\/(?!namespaces)([a-z]+)(?:\/([^/]+))?$/.exec(url.pathname) ?? [];
  const kind = KINDS.find((known) => `${known.toLowerCase()}s` === resource);
  if (name === undefined) {
    const labels = Object.fromEntries(
      new URLSearchParams(url.searchParams.get('labelSelector')?.replaceAll(',', '&')),
    );
    return [
      200,
      {
        metadata: { resourceVersion: '1' },
        items: kind ? await cluster.list(kind, NAMESPACE, labels) : [],
      },
    ];
  }
  const target = kind && { kind, namespace: NAMESPACE, name };
  if (target && request.method === 'PATCH') {
    const [uid, version, ...operations] = (await json(request)) as [
      { value: string },
      { value: string },
      ...PatchOperation[],
    ];
    const expect = { uid: uid.value, resourceVersion: version.value };
    if ((await cluster.patch({ target, expect, operations, dryRun: false })) === 'conflict')
      return [409, { kind: 'Status' }];
  }
  const object = target && (await cluster.get(target));
  return object ? [200, object] : [404, { kind: 'Status', details: { name } }];
}

/** Gives the path of a kubeconfig that leads to it. */
export async function listenAsCluster(server: Server, home: string): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const kubeconfig = join(home, 'kubeconfig');
  const address = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  await writeFile(
    kubeconfig,
    JSON.stringify({
      clusters: [{ name: 'bench', cluster: address }],
      users: [{ name: 'bench', user: {} }],
      contexts: [{ name: 'bench', context: { cluster: 'bench', user: 'bench' } }],
      'current-context': 'bench',
    }),
  );
  return kubeconfig;
}

/** The simulated cluster behind the API's own paths, so that hundreds of services need no pods. */
export async function serveCluster(
  home: string,
  services: number,
): Promise<{ cluster: SimulatedCluster; kubeconfig: string; close(): void }> {
  const cluster = new SimulatedCluster(systemClock);
  for (let index = 0; index < services; index++) {
    cluster.deploy({
      namespace: NAMESPACE,
      name: serviceName(index),
      image: 'app:1',
      replicas: 1,
      since: Date.now() - DAY,
    });
  }
  const server = createServer((request, response) => {
    const url = new URL(request.url ?? '', 'http://cluster');
    // Nothing here ever goes wrong by itself, so a watch has nothing to say.
    if (url.searchParams.has('watch')) {
      response.flushHeaders();
      const length = Number(url.searchParams.get('timeoutSeconds')) * SECOND;
      setTimeout(() => response.end(), length).unref();
    } else
      void answer(cluster, request, url).then(([status, body]) =>
        response.writeHead(status).end(JSON.stringify(body)),
      );
  });
  const kubeconfig = await listenAsCluster(server, home);
  return { cluster, kubeconfig, close: () => server.close().closeAllConnections() };
}
