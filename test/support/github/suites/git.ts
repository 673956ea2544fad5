import fs from 'node:fs';
import isomorphicGit from 'isomorphic-git';
import http from 'isomorphic-git/http/node';
import { describe, expect, it } from 'vitest';
import {
  OPS,
  appToken,
  clock,
  clone,
  get,
  git,
  github,
  propose,
  repo,
  scratchDir,
  statusOf,
} from './fixture.ts';

describe('git', () => {
  it('lets a reader clone but not push', async () => {
    const dir = await clone('reader');
    await expect(git(dir, 'push', 'origin', 'main:other')).rejects.toThrow(/403/);
    await expect(git(dir, 'ls-remote', repo.url)).rejects.toThrow(/Username/);
  });

  it('takes a first push into an empty repository', async () => {
    const empty = await github.createRepository('acme/new', { collaborators: { oncall: 'write' } });
    expect(await statusOf('GET /repos/acme/new/git/ref/heads/main')).toBe(409);
    await git(await clone('oncall'), 'push', empty.cloneUrl('oncall'), 'main');
    expect(await empty.read('README.md')).toBe('ops\n');
  });

  it('serves isomorphic-git, and counts its pushes', async () => {
    github.tokenLagRequests = 0;
    const onAuth = () => ({ username: 'x-access-token', password: appToken });
    const local = { fs, http, onAuth, dir: scratchDir() };
    await isomorphicGit.clone({ ...local, url: repo.url, depth: 1 });
    const author = { name: 'pullcord', email: 'pullcord@localhost' };
    const sha = await isomorphicGit.commit({ ...local, author, message: 'Record' });
    await isomorphicGit.push(local);
    expect(repo.branches.get('main')).toBe(sha);
    expect(github.pushes).toBe(1);
  });

  it('marks a pull request merged when a push brings its commits to the base', async () => {
    await propose();
    const dir = await clone('oncall');
    clock.now += github.pullRefLagMs;
    await git(dir, 'fetch', 'origin', 'refs/pull/1/head');
    await git(dir, 'merge', '--no-ff', '-m', 'Merge', 'FETCH_HEAD');
    await git(dir, 'push');
    expect(await get(`${OPS}/pulls/1`)).toMatchObject({ merged_by: { login: 'oncall' } });
    clock.now += github.commitPullsLagMs;
    expect(await get(`${OPS}/commits/main/pulls`)).toMatchObject([{ number: 1 }]);
  });

  it('reads refs, commits, trees, blobs and comparisons', async () => {
    const fork = repo.branches.get('main');
    const files = { 'a/b.txt': 'é\n', link: { symlink: 'a' }, 'README.md': null };
    const sha = await repo.commit('oncall', 'fix/cart', files);
    await repo.commit('oncall', 'main', { other: '' });
    expect((await get(`${OPS}/git/ref/heads%2Ffix%2Fcart`)).object.sha).toBe(sha);
    const commit = await get(`${OPS}/git/commits/${sha}`);
    const { tree } = await get(`${OPS}/git/trees/${commit.tree.sha}?recursive=1`);
    expect(tree.map((e) => `${e.mode} ${e.path}`)).toEqual([
      '040000 a',
      '100644 a/b.txt',
      '120000 link',
    ]);
    const blob = await get(`${OPS}/git/blobs/${tree[1].sha}`);
    expect(Buffer.from(blob.content, 'base64').toString()).toBe('é\n');
    expect(await get(`${OPS}/compare/main...fix/cart`)).toMatchObject({
      status: 'diverged',
      merge_base_commit: { sha: fork },
      files: [{ status: 'removed' }, { filename: 'a/b.txt' }, { status: 'added' }],
    });
  });
});
