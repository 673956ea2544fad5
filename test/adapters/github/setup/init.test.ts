import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { initGitHub, releasedAction } from '../../../../src/adapters/github/setup/init.ts';
import { validate } from '../../../../src/commands/validate.ts';
import { git } from '../../../support/command-line.ts';
import { freshMachine } from '../../../support/operator.ts';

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
