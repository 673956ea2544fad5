import { describe, expect, it } from 'vitest';
import { OPS, call, clock, get, git, github, propose, repo, statusOf } from './fixture.ts';

describe('pull requests', () => {
  it.each([
    ['merge', 2],
    ['squash', 1],
    ['rebase', 1],
  ])('merges by %s, and reverts only that change', async (method, parents) => {
    const base = repo.branches.get('main');
    await propose();
    const head = await repo.commit('oncall', 'fix/cart', { second: '2' });
    await repo.commit('oncall', 'main', { record: 'kept' });
    const { data } = await call(`PUT ${OPS}/pulls/1/merge`, { merge_method: method, sha: head });
    expect((await get(`${OPS}/git/commits/${data.sha}`)).parents).toHaveLength(parents);
    expect(await repo.read('proposal.yaml')).toBe('scale\n');
    clock.now += github.commitPullsLagMs;
    expect(await get(`${OPS}/commits/${data.sha}/pulls`)).toMatchObject([
      { number: 1, base: { sha: base }, head: { sha: head }, merge_commit_sha: data.sha },
    ]);
    const revert = await repo.revertPull(1, 'oncall');
    await repo.merge(revert.number, 'oncall');
    expect(await git(repo.dir, 'ls-tree', '--name-only', 'main')).toBe('README.md\nrecord');
  });

  it('refuses to merge a moved head or a conflict', async () => {
    const { head } = await propose();
    const sha = head.sha;
    await repo.commit('oncall', 'fix/cart', { 'README.md': 'ours\n' });
    expect(await statusOf(`PUT ${OPS}/pulls/1/merge`, { sha })).toBe(409);
    await repo.commit('oncall', 'main', { 'README.md': 'theirs\n' });
    expect(await statusOf(`PUT ${OPS}/pulls/1/merge`)).toBe(405);
    expect(await get(`${OPS}/pulls/1`)).toMatchObject({ mergeable: false });
  });

  it('allows one open pull request for a head, and closes it with its branch', async () => {
    await repo.commit('oncall', 'fix', { a: '' });
    const fields = { title: 'Fix', head: 'fix', base: 'main' };
    expect(await statusOf(`POST ${OPS}/pulls`, { ...fields, body: 'x'.repeat(65_537) })).toBe(422);
    expect(await statusOf(`POST ${OPS}/pulls`, fields)).toBe(201);
    expect(await statusOf(`POST ${OPS}/pulls`, fields)).toBe(422);
    expect(await statusOf(`DELETE ${OPS}/git/refs/heads/fix`)).toBe(204);
    const [listed] = await get(`${OPS}/pulls?state=closed&head=acme:fix`);
    expect(listed).toMatchObject({ user: { login: 'pullcord[bot]' }, merged_at: null });
    expect(listed).not.toHaveProperty('merged');
    expect(await statusOf(`PATCH ${OPS}/pulls/1`, { state: 'open' })).toBe(422);
  });

  it('asks only collaborators for review, and lists every review in order', async () => {
    const { head } = await propose();
    github.addTeam('acme', 'sre', ['reviewer']);
    const request = `POST ${OPS}/pulls/1/requested_reviewers`;
    expect(await statusOf(request, { reviewers: ['stranger'] })).toBe(422);
    expect(await statusOf(request, { reviewers: ['reviewer'], team_reviewers: ['sre'] })).toBe(201);
    expect(() => repo.review(1, 'oncall', 'APPROVED')).toThrow();
    repo.review(1, 'reviewer', 'APPROVED');
    repo.review(1, 'reviewer', 'COMMENTED');
    repo.dismiss(1, 'reviewer');
    expect(await get(`${OPS}/pulls/1/reviews`)).toMatchObject([
      { state: 'DISMISSED', commit_id: head.sha },
      { state: 'COMMENTED' },
    ]);
  });

  it('finds no pull request for a merge until the lag has passed', async () => {
    github.commitPullsLagMs = 5000;
    await propose();
    const path = `${OPS}/commits/${await repo.merge(1, 'oncall')}/pulls`;
    expect(await get(path)).toEqual([]);
    clock.now += 5000;
    expect(await get(path)).toHaveLength(1);
  });

  it('combines the latest status of each context', async () => {
    const sha = repo.branches.get('main');
    const post = (fields) => statusOf(`POST ${OPS}/statuses/${sha}`, { context: 'ci', ...fields });
    expect(await post({ state: 'success', description: 'x'.repeat(141) })).toBe(422);
    await post({ state: 'failure' });
    await post({ state: 'success' });
    expect(await get(`${OPS}/commits/${sha}/statuses`)).toHaveLength(2);
    expect(await get(`${OPS}/commits/main/status`)).toMatchObject({ state: 'success' });
    expect(repo.statuses(sha).ci.state).toBe('success');
  });
});
