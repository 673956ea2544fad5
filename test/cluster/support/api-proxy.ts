import { once } from 'node:events';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { onTestFinished } from 'vitest';

/**
 * Stands in front of the API server, and notes each patch that it applies and each command that is
 * sent. `treat` may say of a patch 'hold', which never arrives, or 'unanswered', which does.
 */
export async function startApiProxy(cluster) {
  const ca = Buffer.from(cluster['certificate-authority-data'] ?? '', 'base64');
  const trust = ca.length > 0 ? { ca } : { rejectUnauthorized: false };
  const { hostname, port } = new URL(cluster.server);
  const proxy = { applied: [], held: [], commands: [], treat: () => 'pass' };

  const server = createServer(async (incoming, answer) => {
    const body = await text(incoming).catch(() => '');
    const patch = incoming.method === 'PATCH' && {
      name: incoming.url.split('?')[0].split('/').at(-1),
      // The newest stamp is listed last. Its name ends in the step's number and its direction.
      stamp: [...body.matchAll(/f:stamp\.pullcord\/\w+\.([\w.-]+)=/g)].at(-1)?.[1],
    };
    const treatment = patch ? proxy.treat(patch) : 'pass';
    if (treatment === 'hold') return proxy.held.push(patch);
    const headers = { ...incoming.headers, host: `${hostname}:${port}` };
    request(
      cluster.server + incoming.url,
      { method: incoming.method, headers, ...trust },
      (reply) => {
        if (patch && reply.statusCode === 200) proxy.applied.push(patch);
        if (treatment === 'unanswered' && reply.statusCode === 200) reply.resume();
        else reply.pipe(answer.writeHead(reply.statusCode, reply.headers));
      },
    )
      .on('error', () => answer.destroy())
      .end(body);
  });

  server.on('upgrade', ({ url, headers }, socket) => {
    proxy.commands.push(url);
    const upstream = connect({ host: hostname, port: Number(port), ...trust });
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${url} HTTP/1.1\r\n${lines.join('')}\r\n`);
    socket.pipe(upstream).pipe(socket);
    socket.on('error', () => upstream.destroy());
    upstream.on('error', () => socket.destroy());
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const address = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(proxy, { cluster: { server: address, 'insecure-skip-tls-verify': true } });
}
