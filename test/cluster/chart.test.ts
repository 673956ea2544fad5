import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { writeNewFiles } from '../../src/commands/init.ts';
import { git, pullcord, scratch } from '../support/command-line.ts';
import { startGitHub } from '../support/github/index.ts';
import { CHART, fileOf, forward, provideVolumes } from './support/chart.ts';
import { pullcordImage, ROOT, tool } from './support/chart.ts';
import { apply, createNamespace, deleteNamespace, deployment } from './support/cluster.ts';
import { eventually, kubectl, setting } from './support/cluster.ts';
import { ALERT_TOKEN } from './support/pullcord.ts';

const control = `chart-${Date.now().toString(36)}`;
const shop = `${control}-shop`;
const PODS = ['pullcord-0', 'pullcord-1'];
const GIVEN = {
  repository: 'https://github.example/acme/ops',
  existingSecret: 'pullcord',
  image: { repository: 'registry.example/pullcord' },
};

const FILES = {
  'pullcord.yaml': stringify({
    environments: {
      production: { context: 'east', namespaces: [shop], controlNamespace: control },
      staging: { context: 'west' },
    },
    defaultTier: 'standard',
    detection: { groupWait: '1s' },
  }),
  'catalogs/shop.yaml': `
failureClasses:
  - name: bad-deploy
    description: A recent release broke the service.
    requires: [{ workload: recent-rollout }]
    supports: [{ workload: image-pull-failing }, { event: [ErrImageNeverPull, Failed] }]
actions:
  - name: roll-back
    description: Return to the previous release.
    failureClasses: [bad-deploy]
    tiers: [standard]
    blast: medium
    steps: [{ verb: rollback }]
    success: { workload: healthy, window: 90s, sustain: 1s }
`,
  'policies/default.yaml': 'live: { production: all }\ntiers: { standard: { floor: 0.5 } }\n',
  'policies/kill-switch.yaml': 'engaged: false\n',
};

async function rbac(...args) {
  const cwd = scratch();
  await writeNewFiles(cwd, new Map(Object.entries(FILES)));
  const { stdout, stderr } = await pullcord(['rbac', ...args], { cwd });
  expect(stderr).toBe('');
  return stdout;
}

async function render(values) {
  const all = fileOf({ ...GIVEN, environment: 'production', ...values });
  const text = await tool('helm', 'template', 'pullcord', CHART, '-n', 'ops', '-f', all);
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** Takes traces as an OpenTelemetry collector does, and keeps their bytes. */
async function startCollector() {
  const collector = { received: '' };
  const server = createServer((request, response) => {
    request.on('data', (bytes) => (collector.received += bytes)).on('end', () => response.end());
  }).listen(0, setting('TEST_HOST_IP'));
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { address, port } = server.address();
  return Object.assign(collector, { url: `http://${address}:${port}` });
}

describe('the chart', () => {
  it('lints, names this version, and refuses replicas with no Lease', async () => {
    const on = { enabled: true, labels: { release: 'monitoring' } };
    const values = { ...GIVEN, environment: 'production', serviceMonitor: on, prometheusRule: on };
    expect(await tool('helm', 'lint', '--strict', CHART, '-f', fileOf(values))).toContain(
      '0 chart',
    );
    expect(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8')).appVersion).toBe(
      JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version,
    );
    await expect(render({ replicas: 2 })).rejects.toThrow('--lease');
  });

  it("names no image of its own, and refuses a stranger's", async () => {
    await expect(render({ image: {} })).rejects.toThrow('Set image.repository');
    await expect(render({ image: { repository: 'ghcr.io/pullcord/pullcord' } })).rejects.toThrow(
      'unrelated owner',
    );
  });

  it('has Prometheus scrape with the alert token', async () => {
    const objects = await render({ serviceMonitor: { enabled: true } });
    const [endpoint] = objects.find(({ kind }) => kind === 'ServiceMonitor').spec.endpoints;
    expect(endpoint.authorization.credentials).toEqual({
      name: 'pullcord',
      key: 'PULLCORD_ALERT_TOKEN',
    });
  });

  it('has alert rules that fire when they should, and only then', async () => {
    const objects = await render({ prometheusRule: { enabled: true } });
    const { spec } = objects.find(({ kind }) => kind === 'PrometheusRule');
    const cases = parse(readFileSync(new URL('alert-rules.yaml', import.meta.url), 'utf8'));
    const suite = fileOf({ ...cases, rule_files: [fileOf(spec)] });
    expect(await tool('promtool', 'test', 'rules', suite)).toContain('SUCCESS');
    for (const { alert } of spec.groups[0].rules) expect(JSON.stringify(cases)).toContain(alert);
  });

  it('fixes an incident from inside, from an alert sent to the standby, with the least rights', async () => {
    const inControl = (...args) => kubectl('-n', control, ...args);
    const inShop = (...args) => kubectl('-n', shop, ...args);
    const github = await startGitHub({ host: setting('TEST_HOST_IP') });
    onTestFinished(() => github.close());
    const collaborators = { oncall: 'write', reviewer: 'write' };
    const repo = await github.createRepository('acme/ops', { collaborators, files: FILES });
    const options = ['-e', 'production', '--lease'];

    const [image, values, plain] = await Promise.all([
      pullcordImage(),
      rbac(...options, '--values'),
      rbac(...options, '--account', `${control}/pullcord`),
      createNamespace(control),
      createNamespace(shop),
      provideVolumes(control, ['state-pullcord-0', 'state-pullcord-1']),
    ]);
    onTestFinished(() => Promise.all([control, shop].map(deleteNamespace)));
    await kubectl('label', 'namespace', control, 'pod-security.kubernetes.io/enforce=restricted');
    const container = { command: ['sleep', '3600'] };
    await apply(deployment({ namespace: shop, name: 'cart', container }), {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: control, name: 'pullcord' },
      stringData: {
        PULLCORD_APP_ID: String(github.app.id),
        PULLCORD_PRIVATE_KEY: github.app.privateKey,
        PULLCORD_WEBHOOK_SECRET: github.app.webhookSecret,
        PULLCORD_ALERT_TOKEN: ALERT_TOKEN,
      },
    });
    const collector = await startCollector();
    const env = [{ name: 'OTEL_EXPORTER_OTLP_ENDPOINT', value: collector.url }];
    const own = { ...GIVEN, repository: repo.url, replicas: 2, image, env };
    const files = [values, own].flatMap((content) => ['-f', fileOf(content)]);
    await tool('helm', 'install', 'pullcord', CHART, '-n', control, ...files);

    // What the chart granted is what `pullcord rbac` prints.
    const granted = JSON.parse(await kubectl('get', '-f', fileOf(plain), '-o', 'json')).items;
    const essence = ({ kind, rules, roleRef, subjects }) => ({ kind, rules, roleRef, subjects });
    expect(granted.map(essence)).toEqual(parse(plain).items.map(essence));

    await inShop('rollout', 'status', 'deployment/cart');
    await inShop('set', 'image', 'deployment/cart', 'cart=Not-An-Image');
    await inControl('rollout', 'status', 'statefulset/pullcord', '--timeout=120s');
    const served = ['get', 'endpointslices', '-o', 'jsonpath={..targetRef.name}'];
    expect((await inControl(...served)).split(' ').sort()).toEqual(PODS);
    const holder = () => inControl('get', 'lease', '-o', 'jsonpath={..holderIdentity}');
    const leader = await eventually(async () => /pullcord-\d/.exec(await holder())?.[0] ?? false);
    const standby = PODS.find((pod) => pod !== leader);
    const [leaderUrl, standbyUrl] = await Promise.all(
      [leader, standby].map((pod) => forward(control, pod)),
    );
    github.webhookUrl = `${leaderUrl}/webhooks/github`;

    const labels = { alertname: 'RolloutStuck', namespace: shop, deployment: 'cart' };
    const alert = { status: 'firing', startsAt: new Date().toISOString(), labels };
    async function send(...alerts) {
      const { status } = await fetch(`${standbyUrl}/alerts/alertmanager`, {
        method: 'POST',
        headers: { authorization: `Bearer ${ALERT_TOKEN}` },
        body: JSON.stringify({ version: '4', alerts }),
      });
      expect(status).toBe(202);
    }
    await send(alert);

    const pull = await eventually(() => repo.pulls[0] ?? false);
    const record = (name) =>
      repo.read(`${pull.head.ref.replace('pullcord/', 'incidents/')}/${name}.yaml`);
    // The leader watches the cluster too, so the incident alone does not show that the alert was kept.
    await eventually(() =>
      git(repo.dir, 'grep', 'RolloutStuck', 'main', '--', 'incidents/*/cart-*'),
    );
    expect(await record('diagnosis')).not.toMatch(/forbidden|status: failed/i);
    repo.review(pull.number, 'reviewer');
    await repo.merge(pull.number, 'oncall');
    const running = () => inShop('get', 'deployment', 'cart', '-o', 'jsonpath={..image}');
    await eventually(async () => expect(await running()).toBe(setting('TEST_NODE_IMAGE')));
    await send({ ...alert, status: 'resolved', endsAt: new Date().toISOString() });
    const outcome = await eventually(async () => (await record('outcome')) ?? false);
    expect(parse(outcome)).toMatchObject({ result: 'fixed', written: 1 });

    const headers = { authorization: `Bearer ${ALERT_TOKEN}` };
    const scrape = async (url) => (await fetch(`${url}/metrics`, { headers })).text();
    expect(await scrape(standbyUrl)).toMatch(/^pullcord_leader 0$[^]*_alerts_taken_total 2$/m);
    await eventually(async () => /_total{result="fixed"} 1$/m.test(await scrape(leaderUrl)));
    const metrics = await scrape(leaderUrl);
    for (const name of readFileSync(join(CHART, 'alerts.yaml'), 'utf8').match(/pullcord_\w+/g))
      expect(metrics).toContain(`# TYPE ${name} `);
    for (const pod of PODS) expect(await inControl('logs', pod)).not.toContain('"level":"error"');

    const before = await holder();
    await inControl('delete', 'pod', leader, '--wait=false');
    // Well before the Lease would lapse, so it was given up.
    await eventually(async () => !['', before].includes(await holder()), { timeout: 20_000 });
    expect(collector.received).toMatch(/reconcile.*incidents\/.*cart/s);
    // Helm's own wait can give up while the StatefulSet is still terminating.
    await tool('helm', 'uninstall', 'pullcord', '-n', control);
    await eventually(async () => (await inControl('get', 'pods', '-o', 'name')) === '', {
      timeout: 90_000,
    });
  });
});
