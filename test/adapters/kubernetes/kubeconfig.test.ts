import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectCluster } from '../../../src/adapters/kubernetes/cluster.ts';
import { kubeconfigFor } from '../../cluster/support/accounts.ts';
import { scratch } from '../../support/command-line.ts';
import { serve } from '../../support/log-servers.ts';

/** `ask` gives the token that the API server was sent. It refuses those in `revoked`. */
async function signingIn(user, extensions) {
  const [folder, revoked] = [scratch(), []];
  const server = await serve(() => {
    const token = server.requests.at(-1).headers.authorization?.replace('Bearer ', '');
    return revoked.includes(token) ? [401, ''] : [200, { metadata: { uid: token ?? 'none' } }];
  });
  const cluster = { server: server.url, 'insecure-skip-tls-verify': true, extensions };
  const at = (name) => join(folder, name);
  const write = (name, text) => writeFileSync(at(name), text, { mode: 0o700 });
  write('kubeconfig', kubeconfigFor({ cluster }, user));
  const connect = () => connectCluster({ kubeconfig: at('kubeconfig') });
  let first;
  const ask = async (through = (first ??= connect())) =>
    (await through.get({ kind: 'Pod', namespace: 'shop', name: 'cart' })).metadata.uid;
  return { ...server, at, write, connect, ask, revoked };
}

describe('a tokenFile', () => {
  it('is found beside the kubeconfig, comes before a token, and is followed as it rotates', async () => {
    const { ask, write, at } = await signingIn({ tokenFile: 'token', token: 'inline' });
    write('token', 'first\n');
    expect(await ask()).toBe('first');
    rmSync(at('token'));
    expect(await ask()).toBe('first');
    write('token', 'second\n');
    expect(await ask()).toBe('second');
  });

  it('is named when it is missing, and no request goes without it', async () => {
    const { ask, requests } = await signingIn({ tokenFile: 'token' });
    await expect(ask()).rejects.toThrow(/tokenFile gave no token: ENOENT/);
    expect(requests).toEqual([]);
  });
});

it("acts as the kubeconfig's user, with that user's groups", async () => {
  const { ask, requests } = await signingIn({ token: 't', as: 'sre', 'as-groups': ['a', 'b'] });
  await ask();
  expect(requests[0].headersDistinct).toMatchObject({
    'impersonate-user': ['sre'],
    'impersonate-group': ['a', 'b'],
  });
});

it('passes over an empty file in KUBECONFIG', async () => {
  const { ask, at, write } = await signingIn({ token: 't' });
  write('empty', '\n');
  vi.stubEnv('KUBECONFIG', [at('empty'), at('kubeconfig')].join(delimiter));
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await ask(connectCluster({}))).toBe('t');
});

describe('a credential plugin', () => {
  const apiVersion = 'client.authentication.k8s.io/v1';

  /** Each run notes what it was told, and prints the token `run-N`. */
  async function withPlugin({ expiry = '', exec = {}, user = {}, extensions = undefined } = {}) {
    const plugin = { apiVersion, command: './plugin', ...exec };
    const rig = await signingIn({ exec: plugin, ...user }, extensions);
    const status = `{"token":"run-%d"${expiry && `,"expirationTimestamp":"${expiry}"`}}`;
    const script = `#!/bin/sh
      echo "$KUBERNETES_EXEC_INFO" >> "$0.runs"
      printf '{"status":${status}}' $(wc -l < "$0.runs")`;
    rig.write('plugin', script);
    return { ...rig, script, told: () => JSON.parse(readFileSync(rig.at('plugin.runs'), 'utf8')) };
  }
  const crowd = (ask) => Promise.all(Array.from({ length: 12 }, () => ask()));

  it('runs once for every request and connection, until its token is refused', async () => {
    const { ask, connect, revoked } = await withPlugin();
    expect(await crowd(() => ask(connect()))).toEqual(Array(12).fill('run-1'));
    expect(await ask()).toBe('run-1');
    revoked.push('run-1');
    await crowd(() => expect(ask()).rejects.toThrow('HTTP 401'));
    expect(await crowd(ask)).toEqual(Array(12).fill('run-2'));
  });

  it.each([
    ['2001-01-01T00:00:00Z', 'run-2'],
    ['2999-01-01T00:00:00Z', 'run-1'],
  ])('whose token expires at %s next gives %s', async (expiry, token) => {
    const { ask } = await withPlugin({ expiry });
    await ask();
    expect(await crowd(ask)).toEqual(Array(12).fill(token));
  });

  it('is told what kubectl tells it', async () => {
    const extensions = [
      { name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } },
    ];
    const { ask, told, url } = await withPlugin({ exec: { provideClusterInfo: true }, extensions });
    await ask();
    expect(told()).toMatchObject({
      kind: 'ExecCredential',
      apiVersion,
      spec: { interactive: false, cluster: { server: url, config: { audience: 'a' } } },
    });
  });

  it('is not run for a user who has a token', async () => {
    const { ask, told } = await withPlugin({ user: { token: 'inline' } });
    expect(await ask()).toBe('inline');
    expect(told).toThrow('ENOENT');
  });

  it('says how it failed, quotes no secret, and is tried again', async () => {
    const exec = { args: ['swordfish'], installHint: 'Ask the platform team.' };
    const { ask, write, at, script } = await withPlugin({ exec });
    write('plugin', '#!/bin/sh\necho "Sign in first" >&2; exit 1');
    await expect(ask()).rejects.toThrow(/plugin failed: Sign in first$/);
    write('plugin', '#!/bin/sh\necho swordfish');
    await expect(ask()).rejects.toThrow(/^(?!.*swordfish).*printed no ExecCredential/);
    rmSync(at('plugin'));
    await expect(ask()).rejects.toThrow('is not installed. Ask the platform team.');
    write('plugin', script);
    expect(await ask()).toBe('run-1');
  });
});
