import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { githubApp } from '../../../../src/adapters/github/app.ts';
import { APP_FILE, appCredentials } from '../../../../src/adapters/github/credentials.ts';
import { connectGitHub } from '../../../../src/adapters/github/forge.ts';
import { addressOf } from '../../../../src/adapters/github/origin.ts';
import { initGitHub } from '../../../../src/adapters/github/setup/init.ts';
import { setUpGitHub } from '../../../../src/adapters/github/setup/setup.ts';
import { systemClock as clock } from '../../../../src/adapters/system/clock.ts';
import { doctor } from '../../../../src/entry/doctor.ts';
import { findWorkspace } from '../../../../src/entry/workspace.ts';
import { git } from '../../../support/command-line.ts';
import { startGitHub } from '../../../support/github/index.ts';
import { edit, faults, freshMachine, permissiveCluster } from '../../../support/operator.ts';

const unescape = (html) => html.replace(/&#(\d+);/g, (_all, code) => String.fromCharCode(code));

/** What a person does from the printed address on. Gives where the form went and where they end up. */
async function browse(url) {
  const page = await (await fetch(url)).text();
  const [action, manifest] = /action="(.*?)".*value="(.*?)"/s.exec(page).slice(1).map(unescape);
  const post = { method: 'POST', body: new URLSearchParams({ manifest }), redirect: 'manual' };
  const back = (await fetch(action, post)).headers.get('location');
  const strangers = [back.replace(/state=\w+/, 'state=other'), new URL('/', url)];
  for (const stranger of strangers) expect((await fetch(stranger)).status).toBe(403);
  const end = (await fetch(back, { redirect: 'manual' })).headers.get('location');
  return { form: new URL(action).pathname, end };
}

/** An operator who has run init in a clone of an empty repository, and pushed. */
async function pushed({ init = {}, repository = {}, personal = false, change = () => {} } = {}) {
  const dir = join(freshMachine(), 'ops');
  await permissiveCluster();
  const github = await startGitHub();
  onTestFinished(() => github.close());
  if (personal) github.addUser('acme');
  const collaborators = { admin: 'admin', oncall: 'write' };
  const repo = await github.createRepository('acme/ops', { collaborators, ...repository });
  await initGitHub(dir, { action: 'acme/pullcord@v1', owners: ['@acme/sre'], ...init });
  change(dir);
  await git(dir, 'init', '--initial-branch=main');
  await git(dir, 'add', '.');
  await git(dir, 'commit', '-m', 'Start');
  await git(dir, 'remote', 'add', 'origin', repo.cloneUrl('admin'));
  await git(dir, 'push', '--set-upstream', 'origin', 'HEAD');
  const workspace = await findWorkspace(dir);
  const said = [];
  const world = { dir, github, repo, workspace, said };

  return Object.assign(world, {
    signIn: (login, kind) =>
      vi.stubEnv('GH_ENTERPRISE_TOKEN', login && github.tokenFor(login, kind)),
    examine: async () => faults(await doctor(workspace)),
    async setUp(options = {}) {
      let visit;
      const say = (text) => {
        said.push(text);
        if (text.startsWith('To create')) visit = browse(/http\S+/.exec(text)[0]);
        if (text.startsWith('Waiting')) github.app.installed = true;
      };
      const findings = await setUpGitHub(workspace, { port: 0, pause: 0, say, ...options });
      world.visit = await visit;
      return findings;
    },
  });
}

it('goes from init to a clean doctor, and then names each link that breaks', async () => {
  const world = await pushed();
  const { dir, github, repo, workspace } = world;
  expect((await world.examine()).filter((line) => line.startsWith('fail'))).toEqual([
    expect.stringContaining('config: There is no App to read'),
    'fail app: There is no GitHub App yet.',
  ]);

  world.signIn('admin', { fineGrained: true });
  const findings = await world.setUp();
  expect(faults(findings)).toEqual([]);
  expect(world.visit).toEqual({
    form: '/organizations/acme/settings/apps/new',
    end: `${github.url}/apps/pullcord-acme-ops/installations/new`,
  });
  const write = { contents: 'write', issues: 'write', pull_requests: 'write', statuses: 'write' };
  expect(github.app.permissions).toEqual({ ...write, metadata: 'read' });
  expect(github.app.manifest).not.toHaveProperty('hook_attributes');
  const credentials = await appCredentials(workspace);
  expect(credentials).toEqual({ appId: github.app.id, privateKey: github.app.privateKey });
  expect(statSync(join(workspace.state, APP_FILE)).mode & 0o777).toBe(0o600);
  expect(JSON.stringify([world.said, findings])).not.toContain('PRIVATE KEY');

  world.signIn(undefined);
  const before = github.requests.length;
  expect(await world.examine()).toEqual([]);
  const writes = github.requests
    .slice(before)
    .filter(({ method, path }) => method !== 'GET' && !/access_tokens|upload-pack/.test(path));
  expect(writes).toEqual([]);
  expect(readdirSync(workspace.state)).toEqual([APP_FILE]);

  // The App may add to the branch. A writer may not, and not even an admin may rewrite it.
  const client = await githubApp(await addressOf(workspace), credentials).connect({ clock });
  const { repository } = await connectGitHub(client, join(dir, '../clone.git'));
  const head = await repository.fetch(repository.main);
  const record = await repository.writeCommit({
    ...(await repository.readCommit(head)),
    parents: [head],
  });
  expect(await repository.push(repository.main, head, record)).toBe('pushed');
  await expect(repo.commit('oncall', 'main', { a: 'a' })).rejects.toThrow(/pull request/);
  await expect(git(dir, 'push', '--force')).rejects.toThrow('Cannot force-push');

  const [review, history] = repo.rulesets;
  const checks = review.rules.find(({ type }) => type === 'required_status_checks').parameters;
  checks.strict_required_status_checks_policy = true;
  checks.required_status_checks = [{ context: 'pullcord/governance' }, { context: 'lint' }];
  review.rules.push({ type: 'required_linear_history' });
  review.bypass_actors.shift();
  history.conditions.ref_name = { include: ['refs/heads/release/*'], exclude: ['~DEFAULT_BRANCH'] };
  history.enforcement = 'disabled';
  Object.assign(github.app.permissions, { issues: 'read', workflows: 'write' });
  github.app.repositorySelection = 'all';
  await repo.commit('admin', 'main', {
    '.github/workflows/pullcord.yml': 'on: pull_request_target\njobs: {}\n',
    '.github/CODEOWNERS': '# /policies/ @acme/sre\n',
  });
  expect(await world.examine()).toEqual([
    'fail app: pullcord-acme-ops lacks issues: write.',
    'fail app: pullcord-acme-ops has more than it needs: workflows: write.',
    'warn app: pullcord-acme-ops can write to every repository of the account.',
    'fail rulesets: pullcord/approval is not a required check.',
    'fail rulesets: A force push or a deletion could take the records away.',
    expect.stringContaining('fail rulesets: pullcord-review wants branches up to date'),
    'fail rulesets: pullcord-review stops the App from pushing its records.',
    expect.stringMatching(/fail workflow: .* does not run on pull_request_review, merge_group/),
    expect.stringContaining('fail workflow: No job'),
    expect.stringContaining('warn code owners: None is named'),
  ]);

  // A second run repairs the rulesets, makes nothing twice, and keeps what the team added.
  world.signIn('admin');
  const { id } = github.app;
  expect(faults(await world.setUp()).filter((line) => !line.includes(' app: '))).toEqual([]);
  expect([github.app.id, repo.rulesets.length]).toEqual([id, 2]);
  expect(JSON.stringify(review.rules)).toMatch(/"lint".*required_linear_history/);
  expect(history.conditions.ref_name).toEqual({
    include: ['~DEFAULT_BRANCH', 'refs/heads/release/*'],
    exclude: [],
  });
  const late = await world.setUp({ webhookUrl: 'https://pullcord.invalid' });
  expect(faults(late)).toContain('fail webhook: The App was made earlier, with no webhook.');
});

const namesATeam = (dir) =>
  edit(join(dir, 'policies/default.yaml'), 'expiry:', 'breakGlass: { teams: [acme/sre] }\nexpiry:');

it('without an admin, makes the App and gives rulesets to import; checks its webhook', async () => {
  const world = await pushed({
    change(dir) {
      namesATeam(dir);
      edit(join(dir, 'pullcord.yaml'), 'defaultTier', 'pullRequests: { checks: app }\ndefaultTier');
      rmSync(join(dir, '.github/workflows'), { recursive: true });
    },
  });
  const { github, repo, workspace } = world;
  const findings = await world.setUp({ webhookUrl: 'https://pullcord.invalid' });
  expect(faults(findings)).toEqual([
    expect.stringMatching(/^fail rulesets: .*GH_ENTERPRISE_TOKEN is not set/),
  ]);
  expect(github.app.permissions.members).toBe('read');
  expect(github.app.manifest.hook_attributes.url).toBe('https://pullcord.invalid/webhooks/github');
  expect((await appCredentials(workspace)).webhookSecret).toBe(github.app.webhookSecret);
  expect(JSON.stringify([world.said, findings])).not.toContain(github.app.webhookSecret);
  world.signIn('oncall');
  expect(faults(await world.setUp())).toEqual([expect.stringContaining('Must have admin access')]);

  for (const file of findings.at(-1).fix.match(/\S+\.json/g))
    repo.addRuleset(JSON.parse(readFileSync(file, 'utf8')));
  expect(repo.rulesets[0].rules[1].parameters.required_status_checks).toEqual([
    { context: 'pullcord/governance', integration_id: github.app.id },
    { context: 'pullcord/approval', integration_id: github.app.id },
  ]);
  expect(faults(await world.setUp())).toEqual([]);

  repo.configure({ hasIssues: false, protection: { pulls: {} } });
  expect(faults(await world.setUp())).toEqual([
    expect.stringContaining('fail repository: Issues are turned off'),
    expect.stringContaining('only an admin can see'),
  ]);
  world.signIn('admin');
  expect((await world.examine()).at(-1)).toMatch(/Classic protection.*requires a pull request/);
  repo.configure({ hasIssues: true, protection: undefined });

  Object.assign(github, { webhookUrl: `${github.url}/hook?token=hunter2` }).webhooks.mode = 'drop';
  await repo.commit('admin', 'main', { a: 'a' });
  github.app.events = ['push', 'pull_request', 'issue_comment'];
  github.failNext({ match: '/rules/branches' });
  expect(await world.examine()).toEqual([
    `warn webhook: ${github.url}/hook does not end in /webhooks/github.`,
    'fail webhook: The App does not hear of pull_request_review.',
    expect.stringMatching(/^fail webhook: 1 of the last 1 .*\/hook failed \(failed to connect/),
    'fail rulesets: Server Error',
  ]);
});

it('succeeds for a person on a private server and a plan without rulesets, and says what that means', async () => {
  const world = await pushed({
    personal: true,
    repository: { rulesets: false },
    change: namesATeam,
  });
  const { dir, github, workspace } = world;
  world.signIn('stranger');
  await expect(world.setUp()).rejects.toThrow('does not show acme/ops to this token');
  await expect(world.setUp({ webhookUrl: 'pullcord.invalid' })).rejects.toThrow('--webhook-url');
  expect(world.said).toEqual([]);

  world.signIn('admin');
  github.privateMode = true;
  const warning = expect.stringMatching(/^warn rulesets: .*can't block a merge.*still refuses/);
  expect(faults(await world.setUp())).toEqual([warning]);
  expect(world.visit.form).toBe('/settings/apps/new');
  expect(github.app.permissions).not.toHaveProperty('members');

  // The person's token still reads the default branch, so the rest is checked.
  writeFileSync(join(dir, '.git/pullcord', APP_FILE), '{"privateKey": hunter2');
  expect(await world.examine()).toEqual([
    expect.stringMatching(/^fail app: \S+ is damaged\.(?!.*hunter2)/),
    'skip webhook: This needs the App.',
    'skip repository: This needs the App.',
    'skip rulesets: This needs the App.',
  ]);
  writeFileSync(
    join(workspace.state, APP_FILE),
    JSON.stringify({ appId: 1e6, privateKey: github.app.privateKey }),
  );
  await expect(world.setUp()).rejects.toThrow(/does not accept.*To make a new App, remove/s);
});
