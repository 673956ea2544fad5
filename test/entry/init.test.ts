import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { initGitHub, releasedAction } from '../../src/adapters/github/setup/init.ts';
import { initLocal } from '../../src/adapters/local/init.ts';
import { validate } from '../../src/commands/validate.ts';
import { findWorkspace } from '../../src/entry/workspace.ts';
import { alertmanagerSnippet } from '../../src/present/starter.ts';
import { git } from '../support/command-line.ts';
import { freshMachine } from '../support/operator.ts';

const action = 'acme/pullcord@v1';
let home;
const read = (...path) => readFileSync(join(home, ...path), 'utf8');
const policy = async () => (await validate(home)).config.policies.get('production');

beforeEach(() => {
  home = freshMachine();
});

describe('init', () => {
  it('writes a valid repository for a team, and leaves git alone', async () => {
    const said = await initGitHub(home, { action, owners: ['@acme/sre,@lead'] });
    expect(await policy()).toMatchObject({ singleOperator: false, live: {} });
    expect(read('.github/workflows/pullcord.yml')).toContain(`uses: ${action}`);
    for (const path of ['.github/', 'policies/', 'catalogs/', 'pullcord.yaml'])
      expect(read('.github/CODEOWNERS')).toContain(`\n/${path} @acme/sre @lead\n`);
    expect(existsSync(join(home, '.git'))).toBe(false);
    expect(said).toMatch(/receiver: pullcord.*git init.*git remote add.*setup github/s);
  });

  it('from a checkout names no Action, and has the App publish the checks', async () => {
    const said = await initGitHub(home, {});
    expect(readdirSync(join(home, '.github'))).toEqual(['CODEOWNERS']);
    expect((await validate(home)).config.settings.pullRequests.checks).toBe('app');
    expect(said).toContain('The App publishes the required checks');
  });

  it.each([
    [undefined, 'acme/pullcord@v1.2.3'],
    ['git@github.com:acme/ops.git', 'acme/pullcord@v1.2.3'],
    ['https://github.com/acme/ops', 'acme/pullcord@v1.2.3'],
    ['https://github.example/acme/ops', undefined],
    ['git@github.com.example:acme/ops', undefined],
  ])('from a release, for the origin %s, names the Action %s', (origin, expected) => {
    const repository = { url: 'git+https://github.com/acme/pullcord.git' };
    expect(releasedAction({ version: '1.2.3', repository }, origin)).toBe(expected);
  });

  it('makes up no owner, and --solo writes a single-operator policy', async () => {
    await initGitHub(home, { action, solo: true });
    expect((await policy()).singleOperator).toBe(true);
    expect(read('.github/CODEOWNERS')).not.toMatch(/^[^#\n]|@/m);
  });

  it("does not shadow a clone's own CODEOWNERS, and names YAML that is not Pullcord's", async () => {
    await git(home, 'init');
    await git(home, 'remote', 'add', 'origin', 'https://github.invalid/acme/ops.git');
    writeFileSync(join(home, 'CODEOWNERS'), '* @acme/all\n');
    mkdirSync(join(home, 'policies'));
    writeFileSync(join(home, 'policies/network.yaml'), 'kind: NetworkPolicy\n');
    const said = await initGitHub(home, { action, owners: ['@acme/sre'] });
    expect(readdirSync(join(home, '.github'))).toEqual(['workflows']);
    expect(read('CODEOWNERS')).toBe('* @acme/all\n');
    expect(said).toContain('/policies/ @acme/sre');
    expect(said).toContain('policies/network.yaml:1');
    expect(said).not.toMatch(/git init|git remote add/);
  });

  it.each(['pullcord.yaml', 'pullcord.yml', 'policies'])(
    'writes nothing when %s is in the way',
    async (name) => {
      writeFileSync(join(home, name), 'mine');
      await expect(initGitHub(home, { action })).rejects.toThrow(`already has its own ${name}.`);
      expect(readdirSync(home)).toEqual([name]);
      expect(read(name)).toBe('mine');
    },
  );

  it('refuses a malformed owner or Action before it writes', async () => {
    await expect(initGitHub(home, { action, owners: ['sre'] })).rejects.toThrow('@org/team');
    await expect(initGitHub(home, { action: 'pullcord' })).rejects.toThrow('OWNER/NAME@REF');
    await expect(initGitHub(home, { action: 'Pullcord/pullcord@v1' })).rejects.toThrow('unrelated');
    expect(readdirSync(home)).toEqual([]);
  });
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

describe.skipIf(spawnSync('amtool', ['--version']).error)('the snippet, by amtool', () => {
  const routes = [
    { matchers: ['team="data"'], receiver: 'data', continue: true },
    { matchers: ['severity="critical"'], receiver: 'pager' },
  ];

  it.each([
    [routes, 'severity=info', 'default'],
    [routes, 'severity=critical', 'pager'],
    [routes, 'team=data', 'data'],
    [routes, 'team=data severity=critical', 'data,pager'],
    [null, 'severity=critical', 'default'],
  ])('adds Pullcord and changes no other receiver (%#)', (own, labels, receivers) => {
    const config = parse(alertmanagerSnippet('http://127.0.0.1:9480', join(home, 'a #b: c')));
    config.route.receiver = 'default';
    config.route.routes[1].routes = own;
    config.receivers.push(...['default', 'pager', 'data'].map((name) => ({ name })));
    const file = join(home, 'alertmanager.yml');
    writeFileSync(file, stringify(config));
    const amtool = (...args) =>
      execFileSync('amtool', args, { encoding: 'utf8', stdio: 'pipe' }).trim();
    expect(amtool('check-config', file)).toContain('SUCCESS');
    expect(amtool('config', 'routes', 'test', `--config.file=${file}`, ...labels.split(' '))).toBe(
      `pullcord,${receivers}`,
    );
  });
});
