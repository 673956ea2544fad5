import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createBareRepository, openBareRepository } from '../../../src/adapters/git/bare.ts';
import { openClone } from '../../../src/adapters/git/clone.ts';
import { openWholeClone } from '../../../src/adapters/git/working-clone.ts';
import { initGitHub } from '../../../src/adapters/github/setup/init.ts';
import { initLocal } from '../../../src/adapters/local/init.ts';
import { findWorkspace } from '../../../src/entry/workspace.ts';
import { git, scratch } from '../../support/command-line.ts';
import { startGitHub } from '../../support/github/index.ts';

const REFUSAL = 'names its objects by SHA-256, and Pullcord reads only SHA-1';

it('refuses a SHA-256 repository on this disk by name, and writes nothing in it', async () => {
  const dir = scratch();
  await git(dir, 'init', '--object-format=sha256');
  for (const use of [initLocal, (root) => initGitHub(root, {}), findWorkspace, openWholeClone])
    await expect(use(dir)).rejects.toThrow(REFUSAL);
  await expect(openBareRepository(join(dir, '.git'))).rejects.toThrow(REFUSAL);
  expect(readdirSync(dir)).toEqual(['.git']);
});

it('refuses one on the forge', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = await github.createRepository('acme/ops');
  rmSync(repo.dir, { recursive: true });
  await git(scratch(), 'init', '--bare', '--object-format=sha256', repo.dir);
  const token = async () => github.tokenFor('oncall');
  repo.setRole('oncall', 'read');
  const clone = await openClone(join(scratch(), 'clone.git'), {
    url: repo.url,
    branch: 'main',
    token,
  });
  await expect(clone.fetch(clone.main)).rejects.toThrow(REFUSAL);
});

it('makes a SHA-1 repository where the default is another', async () => {
  const dir = scratch();
  vi.stubEnv('GIT_DEFAULT_HASH', 'sha256');
  vi.stubEnv('GIT_CONFIG_GLOBAL', join(dir, 'none'));
  vi.stubEnv('KUBECONFIG', join(dir, 'none'));
  await initLocal(dir);
  const origin = await openBareRepository(join(dir, '.git/pullcord/origin.git'));
  expect(await origin.fetch(origin.main)).toMatch(/^[\da-f]{40}$/);
});

it('says how to convert a repository whose refs are in a reftable', async () => {
  const dir = scratch();
  await createBareRepository(dir);
  await git(dir, 'config', '--file', 'config', 'extensions.refStorage', 'reftable');
  await expect(openBareRepository(dir)).rejects.toThrow('refs migrate --ref-format=files');
});
