import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { rememberingNonMembers } from '../../../src/stages/review/review.ts';
import { githubForgeWorld } from '../../support/github-forge.ts';

async function withPull(settings) {
  const world = await githubForgeWorld(settings);
  await world.repo.commit('oncall', 'change', { file: '' });
  return { ...world, number: (await world.repo.openPull('oncall', 'change')).number };
}

function skipAhead(duration) {
  const now = performance.now.bind(performance);
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now() + duration);
  onTestFinished(() => spy.mockRestore());
}

describe("the App's token", () => {
  it('is replaced when the App is installed again, by the very request that is refused', async () => {
    const { github, repo, forge, repository, number } = await withPull();
    github.reinstallApp();
    await forge.addComment(number, 'Once');
    expect(repo.comments(number)).toHaveLength(1);
    expect(await repository.fetch(repository.main)).toBe(repo.branches.get('main'));
  });

  it('is renewed by a write that finds it expired', async () => {
    const { repo, forge, client, number } = await withPull();
    const first = await client.token();
    skipAhead(HOUR);
    await forge.addComment(number, 'Later');
    expect(repo.comments(number)).toHaveLength(1);
    expect(await client.token()).not.toBe(first);
  });

  it.each([HOUR, -HOUR])("is issued though GitHub's clock is %i ms ahead", async (clockAheadMs) => {
    const { forge } = await githubForgeWorld({ clockAheadMs });
    expect(await forge.openPulls()).toEqual([]);
  });

  it('is kept if it is refused while new, and replaced once for all if it is refused later', async () => {
    const { client } = await githubForgeWorld();
    const first = await client.token();
    expect(await client.token(first)).toBe(first);
    skipAhead(MINUTE);
    const [second, third] = await Promise.all([client.token(first), client.token(first)]);
    expect(second).not.toBe(first);
    expect(third).toBe(second);
  });

  it('says so while the App is not installed, and recovers', async () => {
    const { github, forge } = await githubForgeWorld();
    github.reinstallApp();
    github.app.installed = false;
    await expect(forge.openPulls()).rejects.toThrow('is not installed on acme/ops');
    github.app.installed = true;
    expect(await forge.openPulls()).toEqual([]);
  });
});

describe('an answer', () => {
  it('that breaks off is an error, and never an empty list', async () => {
    const { github, repo, forge, number } = await withPull();
    repo.review(number, 'reviewer', 'CHANGES_REQUESTED');
    const spoil = (response, body) => response.write(body.slice(0, 20), () => response.destroy());
    github.failNext({ match: '/reviews', spoil });
    await expect(forge.reviews(number)).rejects.toThrow("Could not read GitHub's answer");
    expect(await forge.reviews(number)).toMatchObject([{ state: 'changes-requested' }]);
  });

  it('that never ends is dropped at 64 MiB, for the App and its installation alike', async () => {
    const { github, app, forge } = await githubForgeWorld();
    function* spaces() {
      for (const chunk = Buffer.alloc(2 ** 20, ' '); ;) yield chunk;
    }
    const spoil = (response) => pipeline(Readable.from(spaces()), response);
    github.failNext({ match: 'GET', spoil, times: 2 });
    await expect(forge.openPulls()).rejects.toThrow('larger than 64 MiB');
    const asApp = await app.asApp();
    await expect(asApp.rest.apps.getAuthenticated()).rejects.toThrow('larger than 64 MiB');
  });
});

it('reads every page of every list, and sees an item that begins a new page', async () => {
  const { repo, forge, number } = await withPull();
  await forge.openIssue('Dashboard', '<!-- marker -->');
  const head = repo.pull(number).head.sha;
  for (let count = 1; count <= 101; count++) {
    repo.review(number, 'reviewer');
    repo.comment(number, 'oncall', 'Hello');
    repo.setStatus(head, 'oncall', { context: `check ${count}`, state: 'success' });
    repo.openIssue('oncall', { title: 'Other' });
    if (count < 99) continue;
    expect(await forge.reviews(number)).toHaveLength(count);
    expect(await forge.comments(number)).toHaveLength(count);
    expect(await forge.commentsSince(0)).toHaveLength(count);
    expect(await forge.statuses(head)).toHaveLength(count);
  }
  expect(await forge.findIssue('<!-- marker -->')).toMatchObject({ number: number + 1 });
});

it("tells an edited comment from one that is not, whatever GitHub's times say", async () => {
  const { repo, forge, number } = await withPull();
  const plain = repo.comment(number, 'oncall', '/pullcord ack');
  const quick = repo.comment(number, 'oncall', 'Looking.');
  repo.editComment(quick.id, 'reviewer', '/pullcord resolve');
  expect(plain.updatedAt).not.toBe(plain.createdAt);
  expect(quick.updatedAt).toBe(quick.createdAt);
  const comments = await forge.commentsSince(0);
  expect(await Promise.all(comments.map(forge.wasEdited))).toEqual([false, true]);
});

it('asks about a non-member once in two minutes, and sees at once that a member has left', async () => {
  const { github, repo, forge, clock, number } = await withPull();
  const teams = ['acme/sre', 'acme/data'];
  github.addTeam('acme', 'sre', ['reviewer']);
  repo.review(number, 'reviewer');
  const [{ by }] = await forge.reviews(number);
  const polled = rememberingNonMembers(forge, clock);
  for (let poll = 0; poll < 12; poll++, clock.time += 10_000)
    expect((await polled.member(by, teams)).teams).toEqual(['acme/sre']);
  expect(github.requests.filter(({ status }) => status === 404)).toHaveLength(1);

  github.addTeam('acme', 'data', ['reviewer']);
  github.addTeam('acme', 'sre', []);
  expect((await polled.member(by, teams)).teams).toEqual(['acme/data']);
});
