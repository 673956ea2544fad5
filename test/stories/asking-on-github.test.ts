import { expect, it } from 'vitest';
import { parseAddress } from '../../src/adapters/github/address.ts';
import { tokenClient } from '../../src/adapters/github/client.ts';
import { githubForge } from '../../src/adapters/github/forge.ts';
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
