import http, { createServer, type ServerResponse } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiServer } from '../../src/adapters/kubernetes/api-server.ts';
import { textAt } from '../../src/core/base/select.ts';
import { MINUTE, type Duration } from '../../src/core/base/time.ts';
import { listenAsCluster } from './cluster.ts';

const GONE = `${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', code: 410 } })}\n`;

/** Stands in front of the API server, for reads only, since a real one forgets versions in its own time. */
export async function serveExpiring(
  home: string,
  real: string,
): Promise<{
  kubeconfig: string;
  /** Cuts every watch, holds up the next for a while, and then forgets all versions so far. */
  expire(after: Duration): Promise<void>;
  close(): void;
}> {
  const api = new ApiServer({ kubeconfig: real }, MINUTE);
  const upstream = api.config.getCurrentCluster()?.server ?? '';
  const watches = new Set<ServerResponse>();
  let oldest = Promise.resolve(0);

  async function forward(path: string, accept: string, response: ServerResponse): Promise<void> {
    const query = new URL(path, upstream).searchParams;
    if (query.has('watch')) {
      if (Number(query.get('resourceVersion')) < (await oldest)) return void response.end(GONE);
      watches.add(response.on('close', () => watches.delete(response)));
    }
    const options = { headers: { accept } };
    await api.config.prepare(options);
    (upstream.startsWith('https:') ? https : http)
      .get(upstream + path, options, (answer) => {
        response.writeHead(answer.statusCode ?? 0).flushHeaders();
        pipeline(answer, response, () => undefined);
      })
      .on('error', () => response.destroy());
  }

  const server = createServer(({ method, url = '', headers: { accept = '' } }, response) => {
    if (method === 'GET') void forward(url, accept, response);
    else response.writeHead(405).end();
  });
  return {
    kubeconfig: await listenAsCluster(server, home),
    async expire(after) {
      oldest = sleep(after).then(async () => {
        const { body } = await api.send({ method: 'GET', path: '/api/v1/namespaces' });
        return Number(textAt(body, 'metadata.resourceVersion'));
      });
      for (const watch of watches) watch.destroy();
      await oldest;
    },
    close: () => server.close().closeAllConnections(),
  };
}
