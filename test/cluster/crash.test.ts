import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { openBareRepository } from '../../src/adapters/git/bare.ts';
import { loadConfig } from '../../src/core/config/load.ts';
import { permissionsNeeded } from '../../src/core/config/permissions.ts';
import { git, pullcord as command, scratch } from '../support/command-line.ts';
import { commitFiles } from '../support/world.ts';
import { createAccount, kubeconfigFor } from './support/accounts.ts';
import { startApiProxy } from './support/api-proxy.ts';
import { askedFiles, operatorOf } from './support/asking.ts';
import { createNamespace, deleteNamespace, eventually, kubectl } from './support/cluster.ts';
import { startPullcord } from './support/pullcord.ts';
import { deploy, idler, read } from './support/workloads.ts';

const namespace = `crash-${Date.now().toString(36)}`;

const FILES = askedFiles(namespace, {
  edit: [
    { verb: 'setEnv', name: 'MODE', value: 'lean' },
    { verb: 'setResources', resource: 'memory', byPercent: 50 },
  ],
  run: [{ verb: 'exec', argv: ['sh', '-c', 'echo ran >>/tmp/ran; sleep 60'], timeout: '15s' }],
});

/** Where the kill finds each change: what becomes of one of its patches, and which had been applied by then. */
const MOMENTS = {
  'after-claim': { treat: { '1.do': 'hold' }, applied: [] },
  'in-a-write': { treat: { '1.do': 'unanswered' }, applied: ['1.do'] },
  'between-steps': { treat: { '2.do': 'hold' }, applied: ['1.do'] },
  verifying: { treat: {}, applied: ['1.do', '2.do'] },
};

/** With no more rights than Pullcord says that it needs, and through the proxy. */
async function startBehindProxy() {
  const cwd = scratch();
  const rights = Object.values(
    permissionsNeeded(loadConfig(new Map(Object.entries(FILES))).config),
  );
  const rules = rights.flat().map(({ group, resource, verb, name }) => ({
    ...{ apiGroups: [group], resources: [resource], verbs: [verb] },
    resourceNames: name && [name],
  }));
  const [account] = await Promise.all([
    createAccount(namespace, 'pullcord', rules),
    command(['init', '--local'], { cwd }),
  ]);
  const proxy = await startApiProxy(account.cluster);
  const KUBECONFIG = join(scratch(), 'kubeconfig');
  writeFileSync(KUBECONFIG, kubeconfigFor({ ...account, cluster: proxy.cluster }));

  const origin = join(cwd, await git(cwd, 'remote', 'get-url', 'origin'));
  const repository = await openBareRepository(origin);
  await commitFiles(repository, FILES, Date.now());
  const pullcord = await startPullcord({ cwd, env: { KUBECONFIG } });
  const operator = await operatorOf(repository, ({ labels, ...rest }) =>
    pullcord.alert(labels, rest),
  );
  return { proxy, pullcord, operator, origin };
}

it('writes each step once across a kill -9, and never repeats a command that it cut off (promise 5)', async () => {
  await createNamespace(namespace);
  onTestFinished(() => deleteNamespace(namespace));
  const names = Object.keys(MOMENTS);
  const workloadOf = (name) => idler('Deployment', namespace, name);
  const [{ proxy, pullcord, operator, origin }] = await Promise.all([
    startBehindProxy(),
    ...[...names, 'command'].map((name) => deploy(workloadOf(name))),
  ]);
  const applied = (name) =>
    proxy.applied.flatMap((patch) => (patch.name === name ? patch.stamp : []));
  const timesRun = () =>
    kubectl('-n', namespace, 'exec', 'deployment/command', '--', 'cat', '/tmp/ran');
  async function ask(name, action) {
    const incident = await operator.alertOn(workloadOf(name));
    return { name, ...incident, ...(await incident.ask(action)) };
  }

  proxy.treat = ({ name, stamp }) => MOMENTS[name]?.treat[stamp] ?? 'pass';
  const [run, ...edits] = await Promise.all([
    ask('command', 'run'),
    ...names.map((name) => ask(name, 'edit')),
  ]);
  for (const edit of edits) await edit.merge();
  await eventually(() => {
    expect(names.map(applied)).toEqual(Object.values(MOMENTS).map((moment) => moment.applied));
    expect(new Set(proxy.held.map(({ name }) => name)).size).toBe(2);
  });
  await run.merge();
  await eventually(timesRun);
  await pullcord.kill();

  for (const change of [run, ...edits]) {
    const { execution, outcome } = await change.now();
    expect([change.name, Boolean(execution), outcome]).toEqual([change.name, true, undefined]);
  }
  proxy.treat = () => 'pass';
  await pullcord.start();

  for (const { name, clear } of edits) {
    await eventually(() => applied(name).includes('2.do'));
    await clear();
  }
  for (const { record } of edits)
    expect(await record('outcome')).toMatchObject({ result: 'fixed', written: 2 });
  expect(await run.record('outcome')).toMatchObject({
    result: 'unknown',
    reason: expect.stringContaining('never run again'),
  });
  expect(await pullcord.stop()).toBe(0);

  for (const name of names) {
    const [{ resources }] = (await read(workloadOf(name))).spec.template.spec.containers;
    expect([name, applied(name), resources.limits.memory]).toEqual([
      name,
      ['1.do', '2.do'],
      '96Mi',
    ]);
  }
  expect([applied('command'), proxy.commands.length, await timesRun()]).toEqual([
    // The second is only a stamp, which keeps a late replica from going on to the next step.
    ['1.do-begun', '1.kept'],
    1,
    'ran',
  ]);
  expect(pullcord.errors()).toEqual([]);
  await git(origin, 'fsck', '--strict');
});
