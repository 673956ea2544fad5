import { expect, it } from 'vitest';
import { parseAddress } from '../../../src/adapters/github/address.ts';
import { tokenClient } from '../../../src/adapters/github/client.ts';
import { githubForge } from '../../../src/adapters/github/forge.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { githubWorld } from '../../support/github-world.ts';
import { localWorld } from '../../support/world.ts';

const QUICK = { skipIdleFetches: true, webhooks: false };

it('with Issues turned off, says so once, and takes commands on the pull request', async () => {
  const world = await githubWorld(QUICK);
  const { github, repo, clock, app } = world;
  repo.configure({ hasIssues: false });
  const { number } = await world.overload();
  await world.pass('3m');
  expect(world.logs.filter(({ level }) => level !== 'info')).toMatchObject([
    { message: expect.stringContaining('Issues turned off') },
  ]);

  const client = tokenClient(parseAddress(repo.url), github.tokenFor('oncall'), {
    clock,
    writeSpacing: 0,
  });
  const forge = githubForge({ client, branch: 'main' });
  const operator = { id: String(github.addUser('oncall').id), login: 'oncall', bot: false };
  const context = { records: app.records, forge, clock, operator };
  expect(await sendCommand(context, forge, 'ack', 'catalog', [])).toContain(
    `pull request ${number}`,
  );
  await world.noticed();
  expect(repo.comments(number).at(-1).body).toContain('oncall acknowledged');

  repo.configure({ hasIssues: true });
  await world.pass('1m');
  expect(repo.issues).toMatchObject([{ body: expect.stringContaining('catalog') }]);
});

it('opens and runs a proposal, though a workflow has changed since its basis', async () => {
  const world = await githubWorld({ ...QUICK, files: { '.github/workflows/ci.yml': 'old' } });
  const { repo } = world;
  await world.stop();
  await world.start({ only: ['detect', 'reason'] });
  world.shop.setLoad('catalog', 2.4);
  await world.record('catalog', 'diagnosis');
  await world.stop();
  await repo.commit('admin', 'main', { '.github/workflows/ci.yml': 'new' });
  await world.start();

  const { number, head } = await world.pull('catalog');
  expect(await repo.read('.github/workflows/ci.yml', head.sha)).toBe('new');
  await world.approveAndMerge(number);
  expect(await world.record('catalog', 'execution')).toMatchObject({ pullRequest: number });
});

it('polls a review by a non-member without spending the quota, and asks afresh to claim', async () => {
  const approvers = [{ services: ['catalog'], teams: ['acme/sre'] }];
  const world = await githubWorld({ ...QUICK, policy: { approvers } });
  const { github, repo } = world;
  const { number } = await world.overload();
  repo.review(number, 'reviewer');
  for (let poll = 0; poll < 4; poll++)
    expect((await world.checks(number)).approval.state).toBe('pending');
  expect(github.requests.filter(({ path }) => path.includes('/teams/'))).toHaveLength(1);

  github.addTeam('acme', 'sre', ['reviewer']);
  await world.noticed(await repo.merge(number, 'oncall'));
  expect((await world.attempt('catalog')).execution).toMatchObject({ pullRequest: number });
});

it('does not call a merge that a force push dropped a revert', async () => {
  const world = await localWorld();
  const { repository, forge } = world;
  world.shop.setLoad('catalog', 2.4);
  const pull = await world.pull('catalog');
  await world.stop();
  const before = await repository.fetch(repository.main);
  await forge.merge(pull);
  await repository.push(repository.main, await repository.fetch(repository.main), before);
  await world.start();
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'unknown' });
});
