import { stringify } from 'yaml';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { DAY, MINUTE, parseDuration, toInstant } from '../../src/core/base/time.ts';
import { loadConfig } from '../../src/core/config/load.ts';
import { serviceOf } from '../../src/core/config/services.ts';
import { openToolbox } from '../../src/runtime/toolbox.ts';
import { diagnose } from '../../src/stages/reason/reasoner.ts';
import { Snapshot } from '../../src/store/snapshot.ts';
import { TestCluster } from './cluster.ts';
import { memoryRepository } from './memory-repository.ts';
import { commitFiles, START } from './world.ts';

const STARTER = await readConfigFiles(PACKAGE_ROOT);

export const refOf = (name, namespace = 'shop') => ({ kind: 'Deployment', namespace, name });

/** The starter's rules, with a call graph and some files added or replaced. */
export function starterWith(calls, files = {}) {
  const components = Object.entries(calls).map(([name, callees]) =>
    stringify({
      apiVersion: 'backstage.io/v1alpha1',
      kind: 'Component',
      metadata: { name },
      spec: { dependsOn: callees.map((callee) => `component:${callee}`) },
    }),
  );
  const added = { 'catalogs/services.yaml': components.join('---\n'), ...files };
  const loaded = loadConfig(new Map([...STARTER, ...Object.entries(added)]));
  if (!loaded.ok) throw new Error(JSON.stringify(loaded.problems));
  return loaded.config;
}

/** One call to a tool that reads only the cluster. */
export function callOn(cluster, now, tool, args, config = starterWith({})) {
  const sources = { cluster, clock: { now: () => now } };
  return openToolbox(sources, config, { environment: 'production' }).call(tool, args);
}

/** The production tools and reasoner, for one alert on one workload. */
export async function onAlert({ config, repository, ...sources }, workload, name, startedAt) {
  const snapshot = new Snapshot(repository, await repository.fetch(repository.main));
  const service = serviceOf(config, workload);
  const signals = [{ name, fingerprint: name, confidence: 0.9, startedAt, labels: {} }];
  const environment = 'production';
  const incidents = [{ opening: { environment, service }, signals, events: [], attempts: [] }];
  const manifests = { read: async () => ({ git: repository, commit: snapshot.commit }) };
  const scope = { environment, snapshot, incidents, since: startedAt };
  const tools = openToolbox({ ...sources, manifests }, config, scope);
  return {
    tools,
    ask: (refiner) => diagnose(tools, { environment, service, signals }, config, refiner),
  };
}

export const GOLDEN = stringify({
  queries: ['errors', 'latency', 'traffic'].map((name) => ({
    name,
    description: name,
    promql: `${name} {{service}}`,
    signal: name,
  })),
});

/** web calls api, which calls db and mail, on a simulated cluster with the starter catalog. */
export async function stack(files = {}) {
  let now = START;
  const clock = { now: () => now };
  const cluster = new TestCluster(clock);
  const calls = { web: ['api'], api: ['db', 'mail'], db: [], mail: [] };
  const config = starterWith(calls, files);
  const repository = memoryRepository();
  await commitFiles(repository, { 'README.md': 'ops' }, START - 3 * DAY);
  for (const name of Object.keys(calls))
    cluster.deploy({ ...refOf(name), image: `${name}:1`, replicas: 1, since: START - DAY });

  const shifts = new Map();
  const usual = { errors: 0.001, latency: 0.1, traffic: 100 };
  async function range(query, { from, to, step }) {
    const samples = [];
    const shift = shifts.get(query);
    for (let at = from; at <= to; at += step)
      samples.push({ at, value: at >= shift?.at ? shift.value : usual[query.split(' ')[0]] });
    return [{ labels: {}, samples }];
  }
  const sources = { config, repository, cluster, clock, telemetry: { range } };
  const edit = (name, change) =>
    cluster.edit(refOf(name), ({ spec }) => change(spec.template.spec, spec));

  return {
    ...sources,
    edit,
    pass: (duration) => void (now += parseDuration(duration)),
    shift: (query, value, at = now) => shifts.set(query, { value, at }),
    scale: (name, replicas) => edit(name, (_pod, spec) => (spec.replicas = replicas)),
    release(name, fault) {
      if (fault) cluster.breakImage(`${name}:2`, fault);
      edit(name, (pod) => (pod.containers[0].image = `${name}:2`));
    },
    /** The service's newest pod prints these lines, now. */
    async print(name, ...lines) {
      const pods = await cluster.list('Pod', 'shop', { app: name });
      const { metadata } = pods
        .sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp))
        .at(-1);
      for (const line of lines) cluster.print({ ...refOf(metadata.name), kind: 'Pod' }, line);
    },
    /** From now on, the service's pods say that this container was just killed for its memory. */
    oomKill(name, container) {
      const terminated = { reason: 'OOMKilled', exitCode: 137, finishedAt: toInstant(now) };
      const killed = { name: container, ready: true, restartCount: 1, lastState: { terminated } };
      const list = cluster.list.bind(cluster);
      cluster.list = async (kind, ...rest) =>
        structuredClone(await list(kind, ...rest)).map((object) => {
          if (kind === 'Pod' && object.metadata.labels.app === name)
            object.status.containerStatuses = [killed];
          return object;
        });
    },
    /** Mounts a ConfigMap in a release that is then left to grow old. */
    mount(name, map) {
      edit(name, (pod) => (pod.volumes = [{ name: map, configMap: { name: map } }]));
      cluster.put('ConfigMap', { metadata: { name: map, namespace: 'shop' } });
      now += 120 * MINUTE;
    },
    editKey: (map, key) =>
      cluster.edit({ ...refOf(map), kind: 'ConfigMap' }, (object) => {
        object.data = { [key]: 'the-new-value' };
        object.metadata.managedFields = [
          { time: toInstant(now), fieldsV1: { 'f:data': { [`f:${key}`]: {} } } },
        ];
      }),
    on: (name, alert = 'HighErrorRate', startedAt = now) =>
      onAlert(sources, refOf(name), alert, startedAt),
  };
}

/** Such as `bad-deploy in api: roll-back`, or `weak-evidence` when no cause is named. */
export function gist({ hypotheses: [best], choice, declined }) {
  if (!choice && !['no-action', 'cannot-apply'].includes(declined.code)) return declined.code;
  return `${best.failureClass} in ${best.service.name}: ${choice?.action ?? 'no action'}`;
}
