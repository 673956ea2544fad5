import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { podStream } from '../../src/adapters/logs/pods.ts';
import { connectPrometheus } from '../../src/adapters/prometheus/telemetry.ts';
import { DAY, HOUR, MINUTE } from '../../src/core/base/time.ts';
import { PRESETS, REQUEST_PRESETS } from '../../src/core/metrics/presets.ts';
import { goldenSources } from '../../src/stages/detect/learned/golden.ts';
import { ownerFinder } from '../../src/stages/detect/learned/log-owner.ts';
import { serviceLister } from '../../src/stages/detect/learned/services.ts';
import { sloSources } from '../../src/stages/detect/learned/slos.ts';
import { logStreamContract, reading } from '../contracts/log-stream.ts';
import { configWith, sourceRig } from '../support/sources.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
  program,
  setting,
} from './support/cluster.ts';
import { freeAddresses, start } from './support/monitoring.ts';

/** Of trouble that lasts 20 minutes. Prometheus holds five hours before it, and one after. */
const ONSET = Math.floor(Date.now() / HOUR) * HOUR - DAY;

/** The exporters' series for cart, which falls ill, and catalog, which does not. */
function history() {
  const times = Array.from({ length: 360 }, (_, minute) => ONSET + (minute - 300) * MINUTE);
  const lines = [];
  function add(name, labels, [well, ill], { gauge = false, since = 0 } = {}) {
    const text = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
    let total = 0;
    for (const time of times.filter((at) => at >= since)) {
      const sick = text.join().includes('cart') && time > ONSET && time <= ONSET + 20 * MINUTE;
      const value = (sick ? ill : well) * (1 + 0.02 * Math.sin(time));
      lines.push(`${name}{${text}} ${gauge ? value : (total += 60 * value)} ${time / 1000}`);
    }
  }
  function requests(counter, histogram, labels, [good, bad], unit) {
    add(counter, { ...labels, ...good }, [20, 3]);
    // A counter of failures appears with the first one.
    add(counter, { ...labels, ...bad }, [0, 1], { since: ONSET });
    const buckets = [
      [0.1 * unit, 20, 0],
      [2 * unit, 20, 4],
      ['+Inf', 20, 4],
    ];
    for (const [le, ...rates] of buckets) add(`${histogram}_bucket`, { ...labels, le }, rates);
  }
  for (const name of ['cart', 'catalog']) {
    const scraped =
      name === 'cart'
        ? {
            namespace: 'ingress',
            service: 'metrics',
            exported_namespace: 'shop',
            exported_service: name,
          }
        : { namespace: 'shop', service: name };
    const nginx = 'nginx_ingress_controller_request';
    requests(
      `${nginx}s`,
      `${nginx}_duration_seconds`,
      scraped,
      [{ status: 200 }, { status: 503 }],
      1,
    );
    const mesh = {
      reporter: 'destination',
      destination_workload_namespace: 'shop',
      destination_workload: name,
    };
    const grpc = [0, 14].map((status) => ({ response_code: 200, grpc_response_status: status }));
    requests('istio_requests_total', 'istio_request_duration_milliseconds', mesh, grpc, 1000);
    const http = [200, 500].map((status) => ({ http_response_status_code: status }));
    const otel = 'http_server_request_duration_seconds';
    requests(`${otel}_count`, otel, { job: name === 'cart' ? 'shop/cart' : name }, http, 1);

    const pod = { namespace: 'shop', pod: `${name}-7d9f8b6c5d-x2x4z`, container: 'app' };
    add('container_memory_working_set_bytes', pod, [3e8, 8e8], { gauge: true });
    add('container_cpu_usage_seconds_total', pod, [0.2, 0.8]);
    add('kube_pod_container_status_restarts_total', pod, [0, 0.01]);
    for (const [resource, limit] of [
      ['memory', 1e9],
      ['cpu', 1],
    ])
      add('kube_pod_container_resource_limits', { ...pod, resource }, [limit, limit], {
        gauge: true,
      });
  }
  return `${lines.join('\n')}\n# EOF\n`;
}

describe.concurrent('on a real Prometheus', () => {
  const folder = mkdtempSync(join(tmpdir(), 'pullcord-history-'));
  let [prometheus, telemetry] = [];

  beforeAll(async () => {
    const [input, config, data] = ['history', 'config.yaml', 'data'].map((name) =>
      join(folder, name),
    );
    writeFileSync(input, history());
    writeFileSync(config, '{}');
    const backfill = ['tsdb', 'create-blocks-from', 'openmetrics', '--max-block-duration=18h'];
    await promisify(execFile)(program('promtool'), [...backfill, input, data]);
    const [address] = await freeAddresses(1);
    prometheus = start(program('prometheus'), [
      `--config.file=${config}`,
      `--storage.tsdb.path=${data}`,
      `--web.listen-address=${address}`,
    ]);
    telemetry = connectPrometheus({ url: `http://${address}` });
    await eventually(() => telemetry.range('1', { from: ONSET, to: ONSET, step: MINUTE }));
  });
  afterAll(async () => {
    await prometheus?.stop();
    rmSync(folder, { recursive: true });
  });

  /** What began during the trouble, which must all have ended well after it. */
  async function raised(kind, sources) {
    const rig = sourceRig(kind, sources, { telemetry, now: ONSET });
    expect(await rig.pass('0s')).toEqual([]);
    rig.now = ONSET + 15 * MINUTE;
    const began = await rig.pass('0s');
    for (const { cursor, error } of Object.values(rig.looks)) {
      expect(error).toBeUndefined();
      expect(cursor).toMatch(
        /2 of 6 services, no series for frontend, checkout, payments, search$/,
      );
    }
    rig.now = ONSET + 58 * MINUTE;
    expect(await rig.pass('0s')).toHaveLength(began.length);
    expect(rig.firing).toEqual([]);
    expect(new Set(began.map(({ service }) => service.name))).toEqual(new Set(['cart']));
    return began;
  }

  it('finds an SLO burning, by each preset and by templates', async () => {
    const rate = (filter) =>
      `sum(rate(istio_requests_total{destination_workload="{{service}}"${filter}}[{{window}}])) # a comment`;
    const own = { name: 'own', errors: rate(',grpc_response_status!="0"'), total: rate('') };
    const slos = [...REQUEST_PRESETS.map((preset) => ({ name: preset, preset })), own];
    const began = await raised(sloSources, {
      slos: slos.map((slo) => ({ ...slo, objective: '99.95%' })),
    });
    // 14 minutes of 1 failure in 4 requests a second, and 46 of none in 20.
    const facts = {
      speed: 'fast',
      window: '1h',
      value: expect.closeTo(14 / (14 * 4 + 46 * 20), 2),
    };
    expect(began).toMatchObject(slos.map(({ name }) => ({ source: `slo/${name}`, facts })));
  });

  it('learns every golden signal of every preset from history, and finds each going wrong', async () => {
    const began = await raised(goldenSources, { goldenSignals: { presets: [...PRESETS] } });
    const found = began.filter(({ name }) => name !== 'RunningOut');
    const near = (value) => expect.closeTo(value, value > 1 ? 0 : 1);
    expect(found.map(({ source, name, baseline }) => [source, name, baseline])).toEqual([
      ...REQUEST_PRESETS.flatMap((preset) => [
        [`golden/${preset}/errors`, 'ErrorsRise', 0],
        [`golden/${preset}/latency`, 'LatencyRise', near(0.095)],
        [`golden/${preset}/traffic`, 'TrafficCollapse', near(20)],
      ]),
      ['golden/kube-state-metrics/memory', 'SaturationRise', near(0.3)],
      ['golden/kube-state-metrics/cpu', 'SaturationRise', near(0.2)],
      ['golden/kube-state-metrics/restarts', 'ErrorsRise', 0],
    ]);
  });

  it('says which query is wrong, and how', async () => {
    const queries = Object.entries({
      broken: 'sum(',
      several: 'istio_requests_total{destination_workload="{{service}}"}',
    }).map(([name, promql]) => ({ name, promql, kind: 'traffic' }));
    const rig = sourceRig(
      goldenSources,
      { goldenSignals: { services: ['cart'], queries } },
      { telemetry, now: ONSET + 30 * MINUTE },
    );
    await rig.pass('0s');
    expect(rig.looks['golden/broken'].error).toMatch(/parse error/);
    expect(rig.looks['golden/several'].error).toMatch(/several series for cart/);
  });
});

describe('the logs of real pods', () => {
  const namespace = 'pullcord-logs';
  let cluster;

  beforeAll(async () => {
    cluster = connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });
    await createNamespace(namespace);
    const script = 'echo started; until [ -e /tmp/crash ]; do sleep 0.2; done; echo dying; exit 1';
    await apply(
      deployment({ namespace, name: 'cart', container: { command: ['sh', '-c', script] } }),
    );
    await kubectl('-n', namespace, 'rollout', 'status', 'deployment/cart');
  });
  afterAll(() => deleteNamespace(namespace));

  const pod = async () => (await cluster.list('Pod', namespace))[0];
  const inPod = (...command) =>
    kubectl('-n', namespace, 'exec', 'deployment/cart', '--', 'sh', '-c', ...command);
  const logged = async () =>
    (await kubectl('-n', namespace, 'logs', 'deployment/cart')).split('\n').length;
  const connect = () => ({
    origin: { namespace },
    open: (cursor) => podStream(cluster, { namespaces: [namespace], wanted: () => true }, cursor),
    tick: () => sleep(2).then(Date.now),
    async write(texts) {
      const before = await logged();
      await inPod('printf "%s\\n" "$@" > /proc/1/fd/1', 'sh', ...texts);
      await eventually(async () => (await logged()) === before + texts.length);
    },
  });
  logStreamContract(connect);

  it('reads through a crash, and finds the service of each line', async () => {
    const reader = await reading(connect());
    await inPod('touch /tmp/crash');
    await eventually(async () => {
      const [{ restartCount, ready }] = (await pod()).status.containerStatuses;
      return restartCount === 1 && ready;
    });
    const { texts, lines, gaps } = await reader.read();
    expect([texts, gaps]).toEqual([['dying', 'started'], []]);

    const scope = { config: configWith({}).config, namespaces: [namespace] };
    const { services } = await serviceLister(cluster, { now: Date.now })(scope);
    const workload = { kind: 'Deployment', namespace, name: 'cart' };
    expect(ownerFinder(services, scope, {})(lines[0].origin).service).toEqual({
      name: 'cart',
      workload,
    });
  });
});
