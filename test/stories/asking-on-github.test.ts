import { expect, it } from 'vitest';
import { parseAddress } from '../../src/adapters/github/address.ts';
import { tokenClient } from '../../src/adapters/github/client.ts';
import { githubForge } from '../../src/adapters/github/forge.ts';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { githubWorld } from '../support/github-world.ts';

it('takes a request with no incident from a terminal, answers it there, and needs another to approve', async () => {
  const world = await githubWorld({ skipIdleFetches: true, webhooks: false });
  const { github, repo, clock } = world;
  await world.until(() => repo.issues[0]);
  const token = github.tokenFor('oncall');
  const client = tokenClient(parseAddress(repo.url), token, { clock, writeSpacing: 0 });
  const forge = githubForge({ client, branch: 'main' });
  const operator = { id: String(github.addUser('oncall').id), login: 'oncall', bot: false };
  // While the terminal waits for its reply, Pullcord runs.
  const waiting = {
    now: () => clock.now(),
    at: (_, wake) => void world.noticed().then(() => world.pass('2s').then(wake)),
  };
  const context = { records: world.app.records, forge, clock: waiting, operator, patience: 60_000 };
  const propose = (name, ...words) => sendCommand(context, forge, 'propose', name, words);

  await expect(propose('serach', 'scale-up')).rejects.toThrow(/Did you mean "search"/);
  await expect(propose('search', 'roll-back', 'revision=4')).rejects.toThrow(/no revision 4/);
  expect(await propose('search', 'scale-up')).toMatch(/Recorded as the request search-/);

  const { number } = await world.pull('search');
  repo.review(number, 'oncall');
  expect(await world.checks(number)).toMatchObject({
    governance: { state: 'success' },
    approval: { state: 'pending' },
  });
  await world.approveAndMerge(number);
  await world.record('search', 'execution');
  await world.until(async () => (await world.replicas('search')) === 4);
  expect(await world.incidents()).toHaveLength(1);
});

it('mentions whoever asked for a change that went stale', async () => {
  const world = await githubWorld({ skipIdleFetches: true, webhooks: false });
  const dashboard = await world.until(() => world.repo.issues[0]);
  await world.noticed(
    world.repo.comment(dashboard.number, 'oncall', '/pullcord propose search scale-up'),
  );
  const { number } = await world.pull('search');
  world.shop.cluster.edit(shopRef('search'), ({ spec }) => void (spec.replicas = 3));
  await world.record('search', 'outcome');
  await world.pass('1s');
  const client = tokenClient(parseAddress(world.repo.url), world.github.tokenFor('oncall'), {
    clock: world.clock,
  });
  const comments = await githubForge({ client, branch: 'main' }).comments(number);
  expect(comments.filter(({ body }) => body.includes('@oncall, '))).toHaveLength(1);
});
