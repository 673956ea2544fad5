import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { runAction } from '../../../../src/adapters/github/action/run.ts';
import {
  governanceWorkflow,
  WORKFLOW_PATH,
} from '../../../../src/adapters/github/setup/workflow.ts';
import { SimulatedClock } from '../../../../src/adapters/simulated/clock.ts';
import { annotation } from '../../../../src/present/job.ts';
import { COLLABORATORS, githubWorld } from '../../../support/github-world.ts';
import { startGitHub } from '../../../support/github/index.ts';
import { scratchFolder, statesOf } from '../../../support/job.ts';
import { shopFiles, START } from '../../../support/world.ts';

async function runJob({ github, repo, clock }, event, payload, token = repo.actionsToken()) {
  const dir = await scratchFolder();
  await writeFile(join(dir, 'event'), JSON.stringify(payload));
  const log = [];
  const variables = {
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: join(dir, 'event'),
    GITHUB_STEP_SUMMARY: join(dir, 'summary'),
    GITHUB_SERVER_URL: github.url,
    GITHUB_API_URL: github.apiUrl,
    GITHUB_REPOSITORY: repo.fullName,
    PULLCORD_TOKEN: token,
  };
  const code = await runAction(variables, { clock, writeSpacing: 0 }, (line) => log.push(line));
  return { code, log: log.join('\n'), summary: await readFile(join(dir, 'summary'), 'utf8') };
}

it("holds a fix pending, passes it once approved, and refuses it by the default branch's newest rules", async () => {
  const world = await githubWorld();
  const { repo } = world;
  const { number, head } = await world.overload();
  await world.stop();
  const opened = repo.eventPayload(number);
  // The App has answered for the first head. Nobody has for this one, which the event does not name.
  const commit = await repo.commit('oncall', head.ref, {}, { message: 'Nudge' });

  const waiting = await runJob(world, 'pull_request_target', opened);
  expect([waiting.code, ...statesOf(repo, commit)]).toEqual([0, 'success', 'pending']);
  expect(waiting.summary).toMatch(/^### Waiting for approval\n[^]*\+ replicas: 4[^]*0 of 1/);

  repo.review(number, 'reviewer');
  const review = repo.eventPayload(number, { event: 'pull_request_review' });
  await runJob(world, 'pull_request_review', review);
  expect(statesOf(repo, commit)).toEqual(['success', 'success']);

  await repo.commit('admin', 'main', { 'policies/kill-switch.yaml': 'engaged: true\n' });
  const refused = await runJob(world, 'pull_request', opened);
  expect([refused.code, ...statesOf(repo, commit)]).toEqual([0, 'failure', 'success']);
  expect(refused.summary).toContain('Set engaged: false');
});

describe('the Action', () => {
  const site = { clock: new SimulatedClock(START) };
  let [repo, pulls] = [undefined, 0];
  beforeAll(async () => {
    site.github = await startGitHub();
    repo = site.repo = await site.github.createRepository('acme/ops', {
      files: { 'pullcord.yaml': shopFiles()['pullcord.yaml'] },
      collaborators: COLLABORATORS,
    });
  });
  afterAll(() => site.github.close());

  /** A pull request that Pullcord does not govern, whose statuses are green. */
  async function greenPull(options) {
    const branch = `notes-${++pulls}`;
    const commit = await repo.commit('oncall', branch, { 'NOTES.md': branch });
    const { number } = await repo.openPull('oncall', branch, options);
    for (const name of ['governance', 'approval'])
      repo.setStatus(commit, 'oncall', { context: `pullcord/${name}`, state: 'success' });
    return { number, commit, event: repo.eventPayload(number) };
  }

  async function queued(number, files) {
    const base_sha = repo.branches.get('main');
    const branch = `gh-readonly-queue/main/pr-${number}-${base_sha}`;
    const head_sha = await repo.commit('admin', branch, files);
    const event = { merge_group: { base_sha, head_sha, head_ref: `refs/heads/${branch}` } };
    return [(await runJob(site, 'merge_group', event)).code, ...statesOf(repo, head_sha)];
  }

  it("answers on a merge group's commit, unless the group carries another's governed change", async () => {
    const { number } = await greenPull();
    expect(await queued(number, { 'NOTES.md': 'queued' })).toEqual([0, 'success', 'success']);
    expect(await queued(number, { 'policies/loose.yaml': '' })).toEqual([1, 'failure', 'failure']);
  });

  it.each([
    ['an outage', { match: '/reviews' }, 'Server Error'],
    ['a rate limit', { match: '/git/trees/', status: 429 }, 'rate limit'],
  ])('fails, and turns green statuses red, after %s', async (_name, fault, reason) => {
    const { commit, event } = await greenPull();
    site.github.failNext(fault);
    const { code, summary } = await runJob(site, 'pull_request_target', event);
    expect([code, ...statesOf(repo, commit)]).toEqual([1, 'failure', 'failure']);
    expect(summary).toContain(reason);
  });

  it('refuses a folder that GitHub lists only in part', async () => {
    const { commit, event } = await greenPull();
    site.github.maxTreeEntries = 1;
    const { code, log } = await runJob(site, 'pull_request_target', event);
    site.github.maxTreeEntries = undefined;
    expect([code, ...statesOf(repo, commit)]).toEqual([1, 'failure', 'failure']);
    expect(log).toContain('only part of the folder');
  });

  it('fails, and says that statuses may be out of date, when its token cannot write', async () => {
    const { event } = await greenPull();
    const token = repo.actionsToken({ contents: 'read', pull_requests: 'read', statuses: 'read' });
    const { code, summary } = await runJob(site, 'pull_request_review', event, token);
    expect(code).toBe(1);
    expect(summary).toContain('may be out of date');
  });

  it('fails on an event that it cannot decide', async () => {
    expect(await runJob(site, 'push', {})).toMatchObject({
      code: 1,
      log: expect.stringContaining('and not on push'),
    });
  });

  it('sets no status for a pull request into another branch', async () => {
    await repo.commit('oncall', 'staging', { 'STAGING.md': '' });
    const { commit, event } = await greenPull({ base: 'staging' });
    const before = repo.statuses(commit);
    expect((await runJob(site, 'pull_request_target', event)).code).toBe(0);
    expect(repo.statuses(commit)).toEqual(before);
  });

  it('leaves the statuses to the App where checks are pinned to it', async () => {
    await repo.commit(
      'admin',
      'main',
      shopFiles({ settings: { pullRequests: { checks: 'app' } } }),
    );
    const { commit, event } = await greenPull();
    const before = repo.statuses(commit);
    expect((await runJob(site, 'pull_request_target', event)).summary).toContain('App publishes');
    expect(repo.statuses(commit)).toEqual(before);
  });
});

it('keeps outside text from starting a command in the log', () => {
  expect(annotation('error', 'a\n::add-mask::b%0Ac')).toBe(
    '::error title=Pullcord::a ::add-mask::b%250Ac',
  );
});

describe('the workflow', () => {
  it('refuses a name that is not OWNER/NAME@REF', () => {
    for (const name of ['acme/pullcord', 'acme/pullcord@v1\n      - run: id'])
      expect(() => governanceWorkflow(name)).toThrow('OWNER/NAME@REF');
  });

  it('differs in this repository only by taking the Action from the default branch', async () => {
    const expected = parse(governanceWorkflow('acme/pullcord@v1'));
    const ref = '${{ github.event.repository.default_branch }}';
    expected.jobs.decide.steps = [
      {
        uses: expect.stringMatching(/^actions\/checkout@/),
        with: { ref, 'persist-credentials': false },
      },
      { uses: './' },
    ];
    expect(parse(await readFile(WORKFLOW_PATH, 'utf8'))).toEqual(expected);
  });
});
