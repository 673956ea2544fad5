import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { initLocal } from '../../../src/adapters/local/init.ts';
import { findWorkspace } from '../../../src/entry/workspace.ts';
import { git } from '../../support/command-line.ts';
import { freshMachine } from '../../support/operator.ts';
let home;

beforeEach(() => {
  home = freshMachine();
});

describe('init --local', () => {
  async function published(dir) {
    const { remote } = await findWorkspace(dir);
    return git(join(dir, remote), 'log', '--format=%s');
  }

  it('needs no identity or kubeconfig, and keeps out of a repository around it', async () => {
    await git(home, 'init');
    const dir = join(home, 'on call #1', 'ops');
    const said = await initLocal(dir);
    expect(await published(dir)).toBe('Start the operations repository');
    expect(await git(home, 'remote')).toBe('');
    const token = parse(/credentials_file: (.*)/.exec(said)[1]);
    expect(readFileSync(token, 'utf8')).toMatch(/^[0-9a-f]{64}$/);
    await expect(initLocal(dir)).rejects.toThrow('Go on with pullcord doctor');
  });

  it.each(['pre-commit', 'pre-push'])(
    'goes on in an empty repository after a %s hook failed',
    async (name) => {
      await git(home, 'init', '--initial-branch=trunk');
      const hook = join(home, '.git/hooks', name);
      mkdirSync(join(hook, '..'), { recursive: true });
      writeFileSync(hook, '#!/bin/sh\necho not today >&2\nexit 1\n', { mode: 0o755 });
      await expect(initLocal(home)).rejects.toThrow(/not today.*run the same command again/s);
      rmSync(hook);
      await initLocal(home);
      expect(await published(home)).toBe('Start the operations repository');
      expect(await git(home, 'status', '-sb')).toBe('## trunk...origin/trunk');
    },
  );

  it('leaves a clone of something else alone', async () => {
    await git(home, 'init');
    await git(home, 'remote', 'add', 'origin', 'https://github.invalid/acme/ops.git');
    await expect(initLocal(home)).rejects.toThrow('already has a remote called origin');
    expect(readdirSync(home)).toEqual(['.git']);
  });
});
