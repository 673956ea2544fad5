import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, it, vi } from 'vitest';
import { stringify } from 'yaml';
import { checkOwners } from '../../../src/adapters/github/setup/codeowners.ts';
import { checkWorkflow, governanceWorkflow } from '../../../src/adapters/github/setup/workflow.ts';
import { initLocal } from '../../../src/adapters/local/init.ts';
import { checkQueries } from '../../../src/commands/doctor/queries.ts';
import { addSetupCommands } from '../../../src/entry/cli/setup.ts';
import { doctor } from '../../../src/entry/doctor.ts';
import { findWorkspace } from '../../../src/entry/workspace.ts';
import { git } from '../../support/command-line.ts';
import { configWith, FILES } from '../../support/config-files.ts';
import { edit, faults, freshMachine, permissiveCluster } from '../../support/operator.ts';

/** In this process, which has loaded the clients already. */
async function command(dir, ...args) {
  const program = new Command().option('--directory <dir>', '', dir);
  addSetupCommands(program);
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await program.parseAsync(args, { from: 'user' });
    return { code: process.exitCode, stdout: write.mock.calls.map(([text]) => text).join('') };
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}

it('checks the local forge, and one failing link hides no other', async () => {
  const dir = join(freshMachine(), 'ops');
  await permissiveCluster();
  await initLocal(dir);
  const workspace = await findWorkspace(dir);
  const examine = async () => faults(await doctor(workspace));
  expect(await examine()).toEqual([]);
  await expect(doctor(workspace, 'staging')).rejects.toThrow('--environment: production');

  const settings = join(dir, 'pullcord.yaml');
  appendFileSync(settings, 'notifications: { routes: [{ name: on-call, type: slack }] }\n');
  const unpushed = [expect.stringMatching(/^warn config: Changes here to pullcord.yaml are not/)];
  expect(await examine()).toEqual(unpushed);
  await git(dir, 'commit', '-am', 'Notify');
  expect(await examine()).toEqual(unpushed);
  await git(dir, 'push');
  await git(dir, 'reset', '--hard', 'HEAD^');
  expect(await examine()).toEqual(['fail notifications: The route on-call has no address.']);
  vi.stubEnv('PULLCORD_NOTIFY_ON_CALL', 'https://chat.invalid/hook');
  expect(await examine()).toEqual([]);

  await git(dir, 'pull');
  edit(settings, 'defaultTier', 'defaultTeir');
  await git(dir, 'commit', '-am', 'Misspell');
  await git(dir, 'push');
  expect(await examine()).toContain('skip cluster: This needs a valid config.');
  edit(settings, 'defaultTeir', 'defaultTier');
  rmSync(process.env.KUBECONFIG);
  vi.stubEnv('PULLCORD_NOTIFY_ON_CALL', 'not an address');
  const { code, stdout } = await command(dir, 'doctor', '--json');
  const { ok, findings } = JSON.parse(stdout);
  const failures = findings.filter(({ status, fix }) => status === 'fail' && fix);
  expect([code, ok]).toEqual([1, false]);
  expect(failures.map(({ link }) => link)).toEqual(['config', 'cluster', 'notifications']);

  writeFileSync(join(dir, workspace.remote, 'HEAD'), 'ref: refs/heads/other\n');
  expect(await examine()).toContain('fail config: The repository has no refs/heads/other yet.');
});

it('needs no temporary folder, which a read-only pod lacks', async () => {
  const dir = join(freshMachine(), 'ops');
  await permissiveCluster();
  await initLocal(dir);
  vi.stubEnv('TMPDIR', join(dir, 'absent'));
  expect(faults(await doctor(await findWorkspace(dir)))).toEqual([]);
});

it.each(['action', 'app'])(
  "fails a workflow that runs the unrelated owner's code, with checks by the %s",
  async (checks) => {
    const text = governanceWorkflow('acme/x@v1').replace('acme/x', 'pullcord/pullcord');
    const config = { settings: { pullRequests: { checks } } };
    expect(faults(await checkWorkflow(async () => text, config))).toEqual([
      expect.stringMatching(/^fail.*runs pullcord\/pullcord@v1, whose owner is unrelated/),
    ]);
  },
);

it('fails a workflow in which no job uses the Action', async () => {
  const using = async (action) =>
    faults(await checkWorkflow(async () => governanceWorkflow(action)));
  expect(await using('acme/pullcord@v1')).toEqual([]);
  expect(await using('actions/checkout@v5')).toEqual([expect.stringMatching(/^fail .*No job/)]);
});

it.each([
  ['* @acme/sre', false],
  ['/docs/ @acme/writers\r\n*.yaml @acme/sre\r\n.github @acme/sre\r\n', false],
  ['/docs/ @acme/writers', true],
  ['* @acme/sre\n/policies/ # @acme/sre', true],
  ['/* @acme/sre', true],
])('sees whether %j leaves policies/ with no owner', async (text, unowned) => {
  const read = async (path) => (path === 'CODEOWNERS' ? text : undefined);
  expect(
    faults(await checkOwners(read))
      .join()
      .includes('policies/'),
  ).toBe(unowned);
});

function shop(names, environment = { prometheus: 'http://prometheus.invalid' }) {
  const component = (name, namespace) =>
    stringify({
      apiVersion: 'backstage.io/v1alpha1',
      kind: 'Component',
      metadata: { name, annotations: { 'backstage.io/kubernetes-namespace': namespace } },
      spec: {},
    });
  const queries = names.map((name) => ({
    name,
    description: name,
    promql: `${name}{service="{{service}}"}`,
  }));
  return configWith({
    'pullcord.yaml': stringify({
      environments: { production: { namespaces: ['shop'], ...environment } },
      defaultTier: 'standard',
    }),
    'catalogs/queries.yaml': `${FILES['catalogs/queries.yaml']}---\n${stringify({ queries })}`,
    'catalogs/services.yaml': [
      component('cart', 'shop'),
      component('web', 'shop'),
      component('mail', 'office'),
    ].join('---\n'),
  });
}

it('tries each query for each watched service, and takes zero for data', async () => {
  const telemetry = {
    async range(query, { to }) {
      const series = { labels: {}, samples: [{ at: to, value: 0 }] };
      if (query.startsWith('broken')) throw new Error('parse error');
      if (query.startsWith('split')) return [series, series];
      return /^absent|^partial.*web|mail/.test(query) ? [] : [series];
    },
  };
  const findings = await checkQueries(
    telemetry,
    shop(['broken', 'split', 'absent', 'partial']),
    'production',
    0,
  );
  expect(findings[1].message).toBe('production: errors gives one series for cart, web.');
  expect(faults(findings)).toEqual([
    'fail queries: production: broken fails for cart: parse error',
    expect.stringContaining('fail queries: production: split fails for cart: the query gave 2'),
    expect.stringContaining('fail queries: production: absent gives no data for cart, web,'),
    expect.stringContaining('warn queries: production: partial gives no data for web,'),
  ]);
});

it('reports a Prometheus that is down once', async () => {
  const telemetry = { range: () => Promise.reject(new Error('no answer')) };
  const findings = await checkQueries(telemetry, shop(['a', 'b']), 'production', 0);
  expect(faults(findings)).toEqual(['fail queries: no answer']);
});
