import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { initLocal } from '../../../src/adapters/local/init.ts';
import { doctor } from '../../../src/entry/doctor.ts';
import { findWorkspace } from '../../../src/entry/workspace.ts';
import { git } from '../../support/command-line.ts';
import { pullcordIn } from '../../support/in-process.ts';
import { edit, faults, freshMachine, permissiveCluster } from '../../support/operator.ts';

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
  const { code, stdout } = await pullcordIn(dir, 'doctor', '--json');
  const { ok, findings } = JSON.parse(stdout);
  const failures = findings.filter(({ status, fix }) => status === 'fail' && fix);
  expect([code, ok]).toEqual([1, false]);
  expect(failures.map(({ link }) => link)).toEqual(['config', 'cluster', 'notifications']);

  writeFileSync(join(dir, workspace.remote, 'HEAD'), 'ref: refs/heads/other\n');
  expect(await examine()).toContain('fail config: The repository has no refs/heads/other yet.');
});

it("names the cluster's kill switch, a mistake in the rules, and a service that is nowhere", async () => {
  const dir = join(freshMachine(), 'ops');
  await permissiveCluster({ isStopped: true });
  await initLocal(dir);
  edit(join(dir, 'policies/default.yaml'), 'live: {}', 'live: { production: [crat] }');
  appendFileSync(join(dir, 'policies/default.yaml'), 'approvers: [{ users: [lead], count: 2 }]\n');
  const cart = 'apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: { name: cart }\n';
  appendFileSync(join(dir, 'catalogs/services.yaml'), cart);
  await git(dir, 'commit', '-am', 'Go live');
  await git(dir, 'push');
  const findings = await doctor(await findWorkspace(dir));
  expect(faults(findings)).toEqual([
    expect.stringMatching(/^fail config: .* needs 2 approvals, and only lead may approve/),
    expect.stringMatching(
      /^warn cluster: .* engaged by the ConfigMap default.pullcord-kill-switch/,
    ),
    expect.stringMatching(/^fail workloads: .* "crat" is neither declared nor in the cluster/),
  ]);
  expect(findings.map(({ fix }) => fix)).toContain('Did you mean "cart"?');
});

it('needs no temporary folder, which a read-only pod lacks', async () => {
  const dir = join(freshMachine(), 'ops');
  await permissiveCluster();
  await initLocal(dir);
  vi.stubEnv('TMPDIR', join(dir, 'absent'));
  expect(faults(await doctor(await findWorkspace(dir)))).toEqual([]);
});
