import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { currentContext } from '../../src/adapters/kubernetes/kubeconfig.ts';
import { connectPrometheus } from '../../src/adapters/prometheus/telemetry.ts';
import { Refusal, Throttled, UserError } from '../../src/core/base/errors.ts';
import { SECOND } from '../../src/core/base/time.ts';
import { clusterContract } from '../contracts/cluster.ts';
import { telemetryContract } from '../contracts/telemetry.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
  setting,
} from './support/cluster.ts';
import { startMonitoring } from './support/monitoring.ts';
import { deployShop } from './support/shop.ts';

const folder = mkdtempSync(join(tmpdir(), 'pullcord-contracts-'));
// A namespace takes a while to go, so a second run on the same cluster needs new names.
const run = Date.now().toString(36);

afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

function write(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** A stand-in, for answers that a healthy server will not give. */
async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('Kubernetes', () => {
  const namespace = `contract-${run}`;
  const target = { kind: 'Deployment', namespace, name: 'idle' };
  const admin = () => connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });
  const connectWith = (content, options = {}) =>
    connectCluster({ kubeconfig: write('kubeconfig', content), ...options });
  let reader;

  async function create(name, replicas = 1) {
    const command = ['node', '-e', 'setInterval(() => {}, 1e6)'];
    const container = { command, env: [{ name: 'PASSWORD', value: 'hunter2' }] };
    await apply(deployment({ namespace, name, replicas, container }));
    return { kind: 'Deployment', namespace, name };
  }

  async function scale(cluster, value, dryRun = true) {
    const { uid, resourceVersion } = (await admin().get(target)).metadata;
    const operations = [{ op: 'replace', path: '/spec/replicas', value }];
    return cluster.patch({ target, expect: { uid, resourceVersion }, operations, dryRun });
  }

  async function standIn(handler, options = {}) {
    const cluster = { server: `${await serve(handler)}/gateway`, 'insecure-skip-tls-verify': true };
    return connectWith(kubeconfigFor({ cluster, token: 'token' }), options);
  }

  beforeAll(async () => {
    await createNamespace(namespace);
    await create(target.name, 0);
    reader = await createAccount(namespace, 'reader', [
      { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get'] },
    ]);
    return () => deleteNamespace(namespace);
  });

  clusterContract(() => ({
    cluster: admin(),
    create,
    remove: (ref) => kubectl('-n', namespace, 'delete', ref.kind, ref.name),
    missingImage: 'example.invalid/missing:1',
    eventually,
  }));

  it('gives all of the JSON that the server holds, and writes as pullcord', async () => {
    expect(await scale(admin(), 1, false)).toBe('applied');
    const path = `/apis/apps/v1/namespaces/${namespace}/deployments/idle`;
    await kubectl('-n', namespace, 'rollout', 'status', 'deployment/idle');
    const object = await admin().get(target);
    expect(object).toEqual(JSON.parse(await kubectl('get', '--raw', path)));
    expect(object.metadata.managedFields.map(({ manager }) => manager)).toContain('pullcord');
  });

  it('lists past the first page', async () => {
    const events = Array.from({ length: 260 }, (_, index) => ({
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace, name: `paged-${index}`, labels: { paged: 'yes' } },
      involvedObject: target,
    }));
    await apply(...events);
    const listed = await admin().list('Event', namespace, { paged: 'yes' });
    expect(listed.map(({ metadata }) => metadata.name).sort()).toEqual(
      events.map(({ metadata }) => metadata.name).sort(),
    );
  });

  it("reports what RBAC denies as a refusal, in the server's words", async () => {
    const cluster = connectWith(kubeconfigFor(reader));
    await expect(cluster.list('Pod', namespace)).rejects.toBeInstanceOf(Refusal);
    const denied = scale(cluster, 3);
    await expect(denied).rejects.toBeInstanceOf(Refusal);
    await expect(denied).rejects.toThrow(/reader" cannot patch resource "deployments"/);
  });

  it("reports an admission policy's denial as a refusal", async () => {
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const metadata = { name: namespace };
    const rule = { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'] };
    const kinds = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];
    const policy = {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        resourceRules: [{ ...rule, operations: ['UPDATE'] }],
      },
      validations: [{ expression: 'object.spec.replicas < 9', message: 'too many replicas' }],
    };
    const binding = { policyName: namespace, validationActions: ['Deny'] };
    await apply(
      { apiVersion, kind: kinds[0], metadata, spec: policy },
      { apiVersion, kind: kinds[1], metadata, spec: binding },
    );
    onTestFinished(() => kubectl('delete', kinds.join(','), namespace));

    await eventually(() => expect(scale(admin(), 9)).rejects.toThrow(/too many replicas/));
    await expect(scale(admin(), 9)).rejects.toBeInstanceOf(Refusal);
  });

  it('does not repeat the object when the server quotes it in an error', async () => {
    const error = await scale(admin(), 'many').catch((thrown) => thrown);
    expect(error.message).toMatch(/cannot unmarshal string/);
    expect(error.message).not.toMatch(/hunter2/);
  });

  it('takes credentials from an exec plugin', async () => {
    const apiVersion = 'client.authentication.k8s.io/v1';
    const credential = { apiVersion, kind: 'ExecCredential', status: { token: reader.token } };
    const exec = { apiVersion, command: 'cat', args: [write('token', JSON.stringify(credential))] };
    const object = await connectWith(kubeconfigFor(reader, { exec })).get(target);
    expect(object.metadata.name).toBe(target.name);
  });

  it('keeps its connection, and the path in its address', async () => {
    const ports = new Set();
    const cluster = await standIn((request, response) => {
      ports.add(request.socket.remotePort);
      response.end(JSON.stringify({ metadata: { uid: request.url } }));
    });
    await cluster.get(target);
    const { metadata } = await cluster.get(target);
    expect(metadata.uid).toBe(`/gateway/apis/apps/v1/namespaces/${namespace}/deployments/idle`);
    expect(ports.size).toBe(1);
  });

  it.each([
    [404, 'no such route', Error],
    [500, 'etcdserver: request timed out', Error],
    [429, 'too many requests', Throttled],
    [409, 'admission webhook "policy" denied the request: frozen', Refusal],
  ])('sends a write once, and fails, when answered %i %s', async (code, message, type) => {
    let requests = 0;
    const cluster = await standIn((_, response) => {
      requests += 1;
      response.writeHead(code).end(JSON.stringify({ kind: 'Status', message }));
    });
    const error = await scale(cluster, 2).catch((thrown) => thrown);
    expect([error.constructor, requests]).toEqual([type, 1]);
    expect(error.message).toContain(message);
  });

  it('gives up on a server that does not answer', async () => {
    const cluster = await standIn(() => {}, { timeLimit: SECOND });
    await expect(cluster.get(target)).rejects.toThrow(/no answer within 1s/);
  });

  it('names the fix when there is no kubeconfig, or no such context', () => {
    vi.stubEnv('HOME', folder).stubEnv('KUBECONFIG', '').stubEnv('KUBERNETES_SERVICE_HOST', '');
    expect(currentContext()).toBeUndefined();
    expect(() => connectCluster()).toThrow(UserError);
    expect(() => connectCluster()).toThrow(/Set KUBECONFIG/);
    expect(() => connectWith(kubeconfigFor(reader), { context: 'prod' })).toThrow(/one of: test/);
  });

  it('takes the current context from the first kubeconfig, as kubectl does', () => {
    const files = ['first', 'second'].map((name) => write(name, `current-context: ${name}`));
    vi.stubEnv('KUBECONFIG', [join(folder, 'missing'), ...files].join(delimiter));
    expect(currentContext()).toBe('first');
  });
});

describe('Prometheus', () => {
  const query = 'up{app="cart"} * 0 + 1';
  const span = { from: 0, to: SECOND, step: SECOND };
  let telemetry;

  beforeAll(async () => {
    const shop = await deployShop(`telemetry-${run}`);
    const monitoring = await startMonitoring({ namespace: shop.namespace });
    telemetry = connectPrometheus({ url: monitoring.prometheusUrl });
    return () => Promise.all([monitoring.stop(), shop.remove()]);
  });

  telemetryContract(async () => {
    const now = await eventually(async () => {
      const from = Date.now() - 3 * SECOND;
      expect(await telemetry.range(query, { from, to: from, step: SECOND })).toHaveLength(1);
      return from + 3 * SECOND;
    });
    const steady = { query, labels: { app: 'cart' }, value: 1 };
    return { telemetry, now, steady, absent: 'up{app="absent"}' };
  });

  it('leaves out values that are not finite, and series that have no others', async () => {
    expect(await telemetry.range('1 / vector(time())', span)).toEqual([
      { labels: {}, samples: [{ at: SECOND, value: 1 }] },
    ]);
    expect(await telemetry.range('vector(0) / 0', span)).toEqual([]);
  });

  it("fails in Prometheus's own words", async () => {
    await expect(telemetry.range('sum(', span)).rejects.toThrow(/unclosed left parenthesis/);
  });

  it("sends its token under the URL's path, and says when a gateway turns it away", async () => {
    const seen = [];
    const url = await serve((request, response) => {
      seen.push(request.url, request.headers.authorization);
      response.writeHead(401).end('<html>');
    });
    const answer = connectPrometheus({ url: `${url}/metrics/`, token: 'abc' }).range('up', span);
    await expect(answer).rejects.toThrow(/HTTP 401.*token/);
    expect(seen).toEqual(['/metrics/api/v1/query_range', 'Bearer abc']);
  });

  it('gives up on a server that does not answer', async () => {
    const silent = connectPrometheus({ url: await serve(() => {}), timeLimit: SECOND });
    await expect(silent.range('up', span)).rejects.toThrow(/no answer within 1s/);
  });
});
