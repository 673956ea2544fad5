// For the libraries that use node:http, which knows no proxy on Node.js 20.
import http from 'node:http';
import https from 'node:https';
import { isIPv6 } from 'node:net';
import { unescape } from 'node:querystring';
import type { Duplex } from 'node:stream';
import { buildConnector, Client } from 'undici';
import { messageOf } from '../../../core/base/errors.ts';
import { SECOND } from '../../../core/base/time.ts';

const TIME_LIMIT = 30 * SECOND;

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  return username ? { 'proxy-authorization': `Basic ${pair}` } : {};
}

/** A connection to `authority`, which is a host and a port. */
export async function tunnel(proxy: URL, authority: string): Promise<Duplex> {
  const client = new Client(proxy.origin, { headersTimeout: TIME_LIMIT });
  try {
    const { socket, statusCode } = await client.connect({
      path: authority,
      headers: { ...proxyHeaders(proxy), host: authority },
      // Empty means the proxy's own. Left out, its certificate is checked against the Host header.
      ...{ servername: '' },
    });
    if (statusCode === 200) return socket;
    socket.on('error', () => undefined).destroy();
    throw new Error(`it answered ${statusCode}`);
  } catch (error) {
    const reason = `the proxy at ${proxy.host} did not connect to ${authority}: ${messageOf(error)}`;
    throw new Error(reason, { cause: error });
  } finally {
    void client.close();
  }
}

/** Makes each connection through a tunnel, with TLS from end to end for an `https:` server. */
export function tunnellingAgent(proxy: URL, server: URL, options: https.AgentOptions): http.Agent {
  const secure = server.protocol === 'https:';
  const agent = secure ? new https.Agent(options) : new http.Agent(options);
  const connectDirectly = agent.createConnection.bind(agent);
  agent.createConnection = (wanted, done) => {
    const host = wanted.host ?? '';
    tunnel(proxy, `${isIPv6(host) ? `[${host}]` : host}:${String(wanted.port)}`)
      .then((socket) => (secure ? connectDirectly({ ...wanted, ...{ socket } }) : socket))
      .then(
        (socket) => done?.(null, socket as Duplex),
        (error: unknown) => done?.(error as Error, undefined as never),
      );
    return undefined;
  };
  return agent;
}

/** Hands plain requests to the proxy, since most allow a tunnel only to port 443. */
export function forwardingAgent(proxy: URL, server: URL): http.Agent {
  const agent = new http.Agent({ keepAlive: true }) as http.Agent & {
    addRequest(request: http.ClientRequest, options: unknown): void;
  };
  const [add, connect] = [agent.addRequest.bind(agent), buildConnector({})];
  agent.addRequest = (request, options) => {
    request.path = server.origin + request.path;
    for (const [name, value] of Object.entries(proxyHeaders(proxy))) request.setHeader(name, value);
    add(request, options);
  };
  agent.createConnection = (_wanted, done) => {
    const { protocol, host, port } = proxy;
    const hostname = proxy.hostname.replace(/^\[|\]$/g, '');
    connect({ protocol, host, hostname, port }, (error, socket) => done?.(error, socket as Duplex));
    return undefined;
  };
  return agent;
}
