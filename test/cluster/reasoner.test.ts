import { afterAll, beforeAll, describe, it } from 'vitest';
import { connectCluster } from '../../src/adapters/kubernetes/cluster.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { gist, onAlert, refOf, starterWith } from '../support/reasoning.ts';
import { commitFiles } from '../support/world.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  deployment,
  eventually,
  kubectl,
  setting,
} from './support/cluster.ts';

const namespace = `reasoner-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
const rolledOut = (name) => inShop('rollout', 'status', `deployment/${name}`, '--timeout=120s');
const logged = (name, text) =>
  eventually(async () => (await inShop('logs', `deployment/${name}`)).split(text).length > 2);

const loop = (body) => `while :; do ${body}; sleep 1; done`;
const calling = (name) =>
  loop(
    `nc -w 1 $${name.toUpperCase()}_SERVICE_HOST 8080 </dev/null >/dev/null 2>&1 && echo INFO served || echo ERROR could not connect to ${name}`,
  );
const SERVE = 'echo INFO listening; exec httpd -f -p 8080';
const SCRIPTS = {
  image: SERVE,
  crash: `[ -z "$TAX_TABLE" ] || { echo "FATAL cannot open TAX_TABLE, password=opensesame"; exit 1; }; ${SERVE}`,
  flag: loop('grep -q on /flags/new-pricing && echo ERROR new-pricing has no price list'),
  orders: calling('db'),
  innocent: calling('db'),
  db: SERVE,
  quiet: SERVE,
};

function workload([name, script]) {
  const flagged = name === 'flag';
  return deployment({
    namespace,
    name,
    volumes: flagged ? [{ name: 'flags', configMap: { name: 'flags' } }] : undefined,
    container: {
      command: ['sh', '-c', script],
      volumeMounts: flagged ? [{ name: 'flags', mountPath: '/flags' }] : undefined,
    },
  });
}

describe.concurrent('the built-in reasoner, on a real cluster with the starter catalog', () => {
  const config = starterWith({ orders: ['db'], innocent: ['db'], db: [] });
  const repository = memoryRepository();
  let cluster;
  /** Two cases share the one outage, which comes after the innocent release. */
  let outage;

  async function ask(name, alert) {
    const sources = { config, repository, cluster, clock: { now: Date.now } };
    return (await onAlert(sources, refOf(name, namespace), alert, Date.now())).ask();
  }

  const podsShow = (name, pattern) =>
    eventually(async () => pattern.test(await inShop('get', 'pods', '-l', `app=${name}`)));

  beforeAll(async () => {
    cluster = connectCluster({ kubeconfig: setting('TEST_KUBECONFIG') });
    await Promise.all([
      createNamespace(namespace),
      commitFiles(repository, { 'README.md': 'ops' }),
    ]);
    const metadata = (name) => ({ namespace, name });
    await apply(
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: metadata('flags'),
        data: { 'new-pricing': 'off', banner: 'hello' },
      },
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: metadata('db'),
        spec: { selector: { app: 'db' }, ports: [{ port: 8080 }] },
      },
    );
    await apply(...Object.entries(SCRIPTS).map(workload));
    await inShop('wait', '--for=condition=Available', 'deployment', '--all', '--timeout=120s');
    outage = (async () => {
      await inShop('set', 'env', 'deployment/innocent', 'GREETING=hello');
      await rolledOut('innocent');
      await inShop('scale', 'deployment/db', '--replicas=0');
      await eventually(
        async () => (await inShop('get', 'pods', '-l', 'app=db', '-o', 'name')) === '',
      );
    })();
  });
  afterAll(() => deleteNamespace(namespace));

  it('rolls back a bad image', async ({ expect }) => {
    // With this policy the test asks no registry.
    const containers = [
      { name: 'image', image: 'pullcord.invalid/missing:2', imagePullPolicy: 'Never' },
    ];
    await inShop(
      'patch',
      'deployment/image',
      '-p',
      JSON.stringify({ spec: { template: { spec: { containers } } } }),
    );
    await podsShow('image', /ErrImageNeverPull/);
    const answer = await ask('image', 'KubePodNotReady');
    expect(gist(answer)).toBe('bad-deploy in image: roll-back');
    expect(answer.observations.filter(({ result }) => result.status === 'failed')).toEqual([]);
  });

  it("rolls back a crashing release, and cites the crashed container's last words", async ({
    expect,
  }) => {
    await inShop('set', 'env', 'deployment/crash', 'TAX_TABLE=/nowhere');
    await podsShow('crash', /(CrashLoopBackOff|Error) +[1-9]/);
    const answer = await ask('crash', 'KubePodCrashLooping');
    expect(gist(answer)).toBe('bad-deploy in crash: roll-back');
    expect(answer.hypotheses[0].evidence.map(({ shows }) => shows)).toContain(
      'crash logged before a crash: FATAL cannot open TAX_TABLE, password=[redacted]',
    );
  });

  it('names a bad flag by its key, and has no action for it', async ({ expect }) => {
    await inShop('patch', 'configmap/flags', '-p', '{"data":{"new-pricing":"on"}}');
    // Any change to a pod has the kubelet refresh its volumes now, and not within the minute.
    await eventually(
      async () => {
        await inShop('annotate', 'pods', '-l', 'app=flag', '--overwrite', `touched=${Date.now()}`);
        return (await inShop('logs', 'deployment/flag')).split('ERROR').length > 2;
      },
      { interval: 1000 },
    );
    const answer = await ask('flag', 'HighErrorRate');
    expect(gist(answer)).toBe('config-error in flag: no action');
    expect(JSON.stringify(answer.hypotheses[0])).toContain(
      'ConfigMap flags was edited (new-pricing)',
    );
  });

  it.for([
    ['blames a dependency that is scaled to zero, and not its caller', 'orders'],
    ['leaves an innocent release alone beside that outage', 'innocent'],
  ])('%s', async ([, name], { expect }) => {
    await outage;
    await logged(name, 'ERROR');
    expect(gist(await ask(name, 'HighErrorRate'))).toBe('scaled-to-zero in db: scale-up');
  });

  it('declines a false alarm, even just after a release', async ({ expect }) => {
    await inShop('set', 'env', 'deployment/quiet', 'GREETING=hello');
    await rolledOut('quiet');
    expect((await ask('quiet', 'HighErrorRate')).declined).toEqual({
      code: 'weak-evidence',
      reason: 'it could be bad-deploy in quiet, but nothing shows that the change did harm',
    });
  });
});
