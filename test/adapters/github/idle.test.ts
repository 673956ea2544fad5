import { expect, it } from 'vitest';
import { githubWorld } from '../../support/github-world.ts';

it('an idle Pullcord makes no commit, and no request that costs quota', async () => {
  const { github, repo, pass } = await githubWorld({ skipIdleFetches: true, webhooks: false });
  await pass('5m');
  const [before, head] = [github.requests.length, repo.branches.get('main')];
  await pass('20m');
  const requests = github.requests.slice(before);
  expect(requests).not.toEqual([]);
  expect(requests.filter(({ status }) => status !== 304)).toEqual([]);
  expect(repo.branches.get('main')).toBe(head);
});
