import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratch } from './command-line.ts';

async function listening(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return server.address().port;
}

/** A server for `NAME.example.test`, which only the proxy can find. It is its own authority. */
export async function secureServer(handle) {
  const [key, cert] = ['key', 'cert'].map((name) => join(scratch(), name));
  const flags =
    'req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=DNS:*.example.test,IP:127.0.0.1';
  execFileSync('openssl', [...flags.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const tls = { key: readFileSync(key), cert: readFileSync(cert) };
  const server = https.createServer(tls, handle);
  return { server, port: await listening(server), certificate: cert, tls };
}

/**
 * A proxy that wants a password, and finds every host on loopback. `seen` has each request's method
 * and target. With `tls` it is reached over HTTPS.
 */
export async function startProxy({ tls = undefined, host = '127.0.0.1' } = {}) {
  const seen = [];
  const admits = ({ method, url, headers }) => {
    seen.push(`${method} ${url}`);
    return headers['proxy-authorization'] === `Basic ${btoa('oncall:p@ss')}`;
  };
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', (request, response) => {
    if (!admits(request)) return response.writeHead(407).end();
    const { port, pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const onward = http.request({ host, port, path: pathname + search, method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, socket) => {
    if (!admits(request)) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    const onward = connect(Number(request.url.split(':').at(-1)), host, () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(onward).pipe(socket);
    });
    for (const event of ['error', 'close']) {
      socket.on(event, () => onward.destroy());
      onward.on(event, () => socket.end());
    }
  });
  const port = await listening(server);
  return { seen, url: `${tls ? 'https' : 'http'}://oncall:p%40ss@127.0.0.1:${port}` };
}
