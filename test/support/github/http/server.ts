import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { writePullRefs } from '../model/pulls.ts';
import { exclusively } from '../model/repository.ts';
import { GIT_PATH, handleGit } from './git.ts';
import { GRAPHQL_PATH, handleGraphql } from './graphql.ts';
import { handleManifestForm, MANIFEST_PATH } from './manifest-form.ts';
import { json, violation } from './replies.ts';
import { createRestHandler } from './rest.ts';

const API_PREFIX = '/api/v3';

/** Serves the site on a free port, and sets its URL. Returns the way to stop. */
export async function serve(site, host = '127.0.0.1') {
  const handleRest = createRestHandler(site);
  const underWay = new Set();

  async function dispatch(request) {
    if (request.url.pathname.startsWith(`${API_PREFIX}/`)) return handleRest(request);
    if (request.path === GRAPHQL_PATH) return handleGraphql(site, request);
    if (GIT_PATH.test(request.path)) {
      for (const repo of site.repositories.values())
        await exclusively(repo, () => writePullRefs(repo));
      return handleGit(site, request);
    }
    if (request.method === 'POST' && MANIFEST_PATH.test(request.path)) {
      return handleManifestForm(site, request);
    }
    return violation(site, request, ['no such route'], 404);
  }

  async function dispatchOrFail(request) {
    if (site.settings.outage) return json(503, { message: 'Service Unavailable' });
    const fault = takeFault(site, request);
    if (!fault) return dispatch(request);
    if (fault.spoil) return { ...(await dispatch(request)), spoil: fault.spoil };
    if (fault.afterEffect) await dispatch(request);
    return json(fault.status, { message: 'Server Error' }, fault.headers);
  }

  async function respond(incoming, response) {
    const request = await readIncoming(site, incoming);
    const reply = await dispatchOrFail(request).catch((error) =>
      violation(site, request, [`the stand-in failed: ${error.stack}`]),
    );
    const { method, path, operation } = request;
    site.requests.push({ method, path, operation, status: reply.status });
    response.writeHead(reply.status, reply.headers);
    if (reply.spoil) await reply.spoil(response, reply.body);
    else response.end(reply.body);
  }

  const server = createServer((incoming, response) => {
    // What fails here is a client that went away while sending.
    const work = respond(incoming, response)
      .catch(() => response.destroy())
      .finally(() => underWay.delete(work));
    underWay.add(work);
  });
  // Closing an idle connection can race with a client's reuse of it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, host), 'listening');
  site.url = `http://${host}:${server.address().port}`;

  return async function stop() {
    server.close();
    server.closeAllConnections();
    await Promise.all(underWay);
  };
}

async function readIncoming(site, incoming) {
  const { method, headers } = incoming;
  const url = new URL(`${site.url}${incoming.url}`);
  const raw = await buffer(incoming);
  const body = headers['content-encoding'] === 'gzip' ? gunzipSync(raw) : raw;
  return {
    method,
    headers,
    url,
    path: url.pathname.replace(new RegExp(`^${API_PREFIX}`), ''),
    body,
  };
}

function takeFault(site, { method, path }) {
  const line = `${method} ${path}`;
  const index = site.faults.findIndex(({ match }) => {
    if (typeof match === 'function') return match({ method, path });
    return match instanceof RegExp ? match.test(line) : line.includes(match);
  });
  return index < 0 ? undefined : site.faults.splice(index, 1)[0];
}
