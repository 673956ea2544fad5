import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { scratch } from './command-line.ts';

/** For commands that run in this process: a home with no kubeconfig, token or git identity. */
export function freshMachine() {
  const home = scratch();
  for (const name of Object.keys(process.env))
    if (/^(PULLCORD_|GIT_|GH_|GITHUB_)/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('KUBECONFIG', join(home, 'kubeconfig'));
  vi.stubEnv('GIT_CONFIG_GLOBAL', devNull);
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
  onTestFinished(() => vi.unstubAllEnvs());
  return home;
}

export function edit(path, from, to) {
  const before = readFileSync(path, 'utf8');
  if (!before.includes(from)) throw new Error(`${path} does not hold ${from}`);
  writeFileSync(path, before.replace(from, to));
}

/** A loopback server that answers each request's body with JSON. */
export async function serveJson(answer) {
  const server = createServer(async (request, response) => {
    response.end(JSON.stringify(answer(await text(request), request.url)));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Gives the machine a cluster that grants every right. The real answers are in the cluster tests. */
export async function permissiveCluster({ isStopped = false } = {}) {
  const server = await serveJson((_body, url) =>
    url.endsWith('/pullcord-kill-switch')
      ? { metadata: { uid: 'switch' }, data: { engaged: String(isStopped) } }
      : { status: { allowed: true }, metadata: {}, items: [] },
  );
  const kubeconfig = {
    clusters: [{ name: 'test', cluster: { server, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'test', user: {} }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  writeFileSync(process.env.KUBECONFIG, JSON.stringify(kubeconfig));
}

/** Whatever is not fine, one line each. */
export function faults(findings) {
  return findings
    .filter(({ status }) => status !== 'ok')
    .map(({ status, link, message }) => `${status} ${link}: ${message}`);
}
