import { execFile } from 'node:child_process';
import dns from 'node:dns';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { diag } from '@opentelemetry/api';
import { getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openClone } from '../../../src/adapters/git/clone.ts';
import { connectCluster } from '../../../src/adapters/kubernetes/cluster.ts';
import { lokiStore } from '../../../src/adapters/logs/loki.ts';
import { httpNotifier } from '../../../src/adapters/notify/http.ts';
import { connectPrometheus } from '../../../src/adapters/prometheus/telemetry.ts';
import { clusterNames } from '../../../src/adapters/system/proxy/route.ts';
import { proxyIn } from '../../../src/adapters/system/proxy/rules.ts';
import { startTracing } from '../../../src/adapters/tracing/otlp.ts';
import { mcpFrom } from '../../../src/entry/models.ts';
import { useProxies } from '../../../src/entry/proxies.ts';
import { kubeconfigFor } from '../../cluster/support/accounts.ts';
import { commandFor, pullcord, scratch } from '../../support/command-line.ts';
import { lokiStandIn, serve } from '../../support/log-servers.ts';
import { modelServer, PROVIDERS } from '../../support/model-server.ts';
import { secureServer, startProxy } from '../../support/proxy.ts';

describe('the choice of a proxy', () => {
  const BOTH = { HTTPS_PROXY: 'http://secure:1', HTTP_PROXY: 'plain:2' };
  const choose = (url, variables) => proxyIn({ ...BOTH, ...variables }, new URL(url))?.host;

  it("goes by the address's scheme, and takes either case", () => {
    expect(choose('https://a.test')).toBe('secure:1');
    expect(choose('http://a.test')).toBe('plain:2');
    expect(choose('http://a.test', { HTTP_PROXY: '' })).toBeUndefined();
    expect(choose('https://a.test', { https_proxy: 'lower:3' })).toBe('lower:3');
    expect(choose('https://a.test', { no_proxy: 'a.test' })).toBeUndefined();
  });

  it.each([
    'localhost:11434',
    '127.0.0.2',
    '[::1]:9090',
    'prometheus:9090',
    'loki.monitoring.svc',
    'loki.monitoring.svc.cluster.local.',
  ])('leaves %s alone', (host) => {
    expect(choose(`http://${host}`)).toBeUndefined();
  });

  it('leaves the API server and private addresses alone, but only in a pod', () => {
    for (const host of ['203.0.113.1', '10.96.4.2', '[fd00::9]']) {
      expect(choose(`https://${host}`, { KUBERNETES_SERVICE_HOST: '203.0.113.1' })).toBeUndefined();
      expect(choose(`https://${host}`)).toBe('secure:1');
    }
  });

  it.each([
    ['*', 'a.test', undefined],
    ['b.test, A.test', 'x.a.test', 'xa.test'],
    ['.a.test', 'a.test', 'a.test.b.test'],
    ['*.a.test', 'x.a.test', 'b.test'],
    ['a.test:443', 'a.test', 'a.test:8443'],
    ['192.0.2.0/24', '192.0.2.9', '198.51.100.9'],
    ['2.9,192.0.2.1,192.0.2.0/,192.0.2.0/99', '192.0.2.1', '192.0.2.9'],
    ['2001:db8::/64', '[2001:db8::1]', '[2001:db8:1::1]'],
    ['[2001:db8::1]:8443', '[2001:db8::1]:8443', '[2001:db8::1]'],
  ])('takes NO_PROXY=%s to hold %s, and not %s', (NO_PROXY, listed, other) => {
    expect(choose(`https://${listed}`, { NO_PROXY })).toBeUndefined();
    if (other) expect(choose(`https://${other}`, { NO_PROXY })).toBe('secure:1');
  });

  it('names a variable that is malformed, and does not quote it', () => {
    expect(() => choose('https://a.test', { HTTPS_PROXY: 'ftp://me:swordfish@a' })).toThrow(
      /^Set HTTPS_PROXY to (?!.*swordfish)/,
    );
  });

  it("asks the cluster's DNS which names are its Services, and remembers those that are", async () => {
    const codes = { 'loki.logs.svc.east.test.': 'found', 'v6.logs.svc.east.test.': 'ENODATA' };
    async function resolve(name) {
      if (codes[name] !== 'found') throw Object.assign(new Error(), { code: codes[name] });
    }
    const isService = clusterNames('search ops.svc.east.test svc.east.test east.test\n', resolve);
    for (const host of ['loki.logs', 'v6.logs', 'any.logs.svc.east.test'])
      expect(await isService(host)).toBe(true);
    expect(await isService('forge.test')).toBe(false);
    expect(await clusterNames('search east.test\n', resolve)('loki.logs')).toBe(false);
    codes['loki.logs.svc.east.test.'] = 'ENOTFOUND';
    expect(await isService('loki.logs')).toBe(true);
  });
});

describe('behind a proxy', () => {
  const SPAN = { from: 0, to: 0, step: 1000 };
  const far = (url) => url.replace('127.0.0.1', 'far.example.test');

  async function behind(proxy, variables = {}) {
    const usual = getGlobalDispatcher();
    const { lookup } = dns;
    vi.spyOn(dns, 'lookup').mockImplementation((host, ...rest) =>
      host.endsWith('.test') ? rest.at(-1)(new Error('no such host')) : lookup(host, ...rest),
    );
    const all = { https_proxy: proxy.url, http_proxy: proxy.url, no_proxy: 'none', ...variables };
    for (const [name, value] of Object.entries({ ...all, KUBERNETES_SERVICE_HOST: undefined }))
      vi.stubEnv(name, value);
    onTestFinished(() => (vi.unstubAllEnvs(), vi.restoreAllMocks(), setGlobalDispatcher(usual)));
    await useProxies();
    return proxy;
  }

  it('metrics, logs, notices, MCP and models go through it, and loopback does not', async () => {
    const { seen } = await behind(await startProxy());
    const server = await serve(() => [200, { status: 'error', error: 'reached' }]);
    const setting = () => far(server.url);
    await expect(connectPrometheus(server).range('up', SPAN)).rejects.toThrow('reached');
    expect(seen).toEqual([]);

    await expect(connectPrometheus({ url: setting() }).range('up', SPAN)).rejects.toThrow(
      'reached',
    );
    await httpNotifier(setting).send({ name: 'team', type: 'webhook' }, {});
    await expect(mcpFrom(setting).list('wiki')).rejects.toThrow();
    expect(server.requests).toHaveLength(4);
    const loki = lokiStore({ url: far((await lokiStandIn()).url) }, { query: '{a="b"}' });
    expect(await loki.page(0n, 1n, 10, [])).toEqual([]);
    for (const provider of PROVIDERS) {
      const { env, models, choice } = await modelServer(provider, () => 'hello');
      for (const name of Object.keys(env)) env[name] = far(env[name]);
      const prompt = { system: 'a', turns: [{ role: 'user', text: 'b' }] };
      const options = { maxTokens: 9, signal: new AbortController().signal };
      expect((await (await models.connect(choice)).reply(prompt, options)).text).toBe('hello');
    }
    expect(seen).toEqual(Array(6).fill(expect.stringMatching(/^(GET|POST) http:\/\/far\./)));
  });

  it('git goes through it', async () => {
    await behind(await startProxy());
    const server = await serve(() => [400, 'reached']);
    const remote = { url: `${far(server.url)}/ops.git`, token: async () => 't', branch: 'main' };
    const fetching = openClone(join(scratch(), 'clone'), remote).then((git) => git.fetch(git.main));
    await expect(fetching).rejects.toThrow('reached');
  });

  it("a server's certificate is still checked, and the proxy's refusal is named", async () => {
    const proxy = await behind(await startProxy());
    const { port } = await secureServer();
    const ask = () =>
      connectPrometheus({ url: `https://a.example.test:${port}` }).range('up', SPAN);
    await expect(ask()).rejects.toThrow('self-signed certificate');
    vi.stubEnv('https_proxy', proxy.url.replace('p%40ss', 'swordfish'));
    await expect(ask()).rejects.toThrow(/the proxy at 127.0.0.1:\d+ did not connect .* 407$/);
  });

  it.each(['http', 'https'])('traces to an %s collector go through it', async (scheme) => {
    const paths = [];
    const secure = await secureServer(({ url }, response) => (paths.push(url), response.end()));
    const plain = await serve(({ pathname }) => (paths.push(pathname), [200, '']));
    const address = far(scheme === 'http' ? plain.url : `https://127.0.0.1:${secure.port}`);
    const { seen } = await behind(await startProxy(), {
      OTEL_EXPORTER_OTLP_ENDPOINT: address,
      OTEL_EXPORTER_OTLP_CERTIFICATE: secure.certificate,
    });
    const { watchStep, stop } = await startTracing({ warn: () => {} });
    onTestFinished(() => diag.disable());
    watchStep({ stage: 'detect', key: 'a' })('done');
    await stop();
    expect(paths).toEqual(['/v1/traces']);
    expect(seen).toEqual([expect.stringMatching(scheme === 'http' ? /^POST http:/ : /^CONNECT /)]);
  });

  it.each(['HTTPS_PROXY', 'proxy-url'])(
    'Kubernetes is read, and a command is sent, through the one in %s',
    async (where) => {
      const api = await secureServer((_, response) => response.end('{"metadata":{"uid":"1"}}'));
      api.server.on('upgrade', (_, socket) => socket.end('HTTP/1.1 403 No\r\n\r\n'));
      const [general, own] = [await behind(await startProxy()), await startProxy()];
      const authority = `api.example.test:${api.port}`;
      const cluster = {
        server: `https://${authority}`,
        'certificate-authority': api.certificate,
        'proxy-url': where === 'proxy-url' ? own.url : undefined,
      };
      const kubeconfig = join(scratch(), 'kubeconfig');
      writeFileSync(kubeconfig, kubeconfigFor({ cluster, token: 't' }));
      const { get, exec } = connectCluster({ kubeconfig });
      const pod = { kind: 'Pod', namespace: 'shop', name: 'cart' };
      for (let time = 0; time < 3; time++) expect((await get(pod)).metadata.uid).toBe('1');
      await expect(exec({ pod, container: 'a', argv: ['a'], timeout: 9000 })).rejects.toThrow(
        'pods/exec',
      );
      // The reads share one tunnel.
      const [used, unused] = where === 'proxy-url' ? [own, general] : [general, own];
      expect([used.seen, unused.seen]).toEqual([Array(2).fill(`CONNECT ${authority}`), []]);
    },
  );

  it('the command line and the Action reach GitHub, even where the proxy speaks HTTPS', async () => {
    const asked = [];
    const github = await secureServer(({ url }, response) => {
      asked.push(url);
      response.writeHead(404).end();
    });
    const proxy = await startProxy({ tls: github.tls });
    const site = `https://github.example.test:${github.port}`;
    const event = join(scratch(), 'event.json');
    writeFileSync(
      event,
      JSON.stringify({ pull_request: { number: 1, head: { sha: 'a'.repeat(40) } } }),
    );
    const env = { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: github.certificate };
    const { command, args, env: isolated } = commandFor([]);
    const job = {
      ...{
        PULLCORD_TOKEN: 't',
        GITHUB_REPOSITORY: 'acme/action',
        GITHUB_EVENT_NAME: 'pull_request_target',
      },
      ...{ GITHUB_SERVER_URL: site, GITHUB_API_URL: `${site}/api/v3`, GITHUB_EVENT_PATH: event },
    };
    const action = args.map((arg) => arg.replace(/cli\.ts$/, 'action.ts'));
    const person = { PULLCORD_REPOSITORY: `${site}/acme/cli`, GH_ENTERPRISE_TOKEN: 't' };
    await Promise.all([
      pullcord(['status'], {
        cwd: scratch(),
        env: { ...env, ...person, PULLCORD_STATE: scratch() },
      }),
      new Promise((done) =>
        execFile(command, action, { env: { ...isolated, ...env, ...job } }, done),
      ),
    ]);
    expect(asked).toContain('/api/v3/repos/acme/cli');
    expect(asked).toContain('/api/v3/repos/acme/action');
  });
});
