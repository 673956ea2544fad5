import { MINUTE } from '../../core/base/time.ts';
import type { Commit, Repository } from '../../ports/repository.ts';
import { AUTHOR } from '../../present/commit.ts';
import type { Client } from './client.ts';

/** GitHub tells whose a commit is by its address, and gives every account this one. */
async function authorOf({ octokit, address, login }: Client): Promise<Commit['author']> {
  const { users } = octokit.rest;
  const { data } = await (login === undefined
    ? users.getAuthenticated()
    : users.getByUsername({ username: login }));
  const { hostname } = new URL(address.site);
  return { name: data.login, email: `${data.id}+${data.login}@users.noreply.${hostname}` };
}

/** Pullcord's commits are authored by the account that pushes them. Nothing is decided by an author. */
export function withAuthor(repository: Repository, client: Client): Repository {
  let author: Promise<Commit['author']> | undefined;
  let failedAt = Infinity;

  function authorNow(): Promise<Commit['author']> {
    if (performance.now() > failedAt + MINUTE) [author, failedAt] = [undefined, Infinity];
    // A record must not wait for the API, when git may be well.
    return (author ??= authorOf(client).catch(() => {
      failedAt = performance.now();
      return AUTHOR;
    }));
  }

  return {
    ...repository,
    writeCommit: async (commit) =>
      repository.writeCommit(
        commit.author.email === AUTHOR.email ? { ...commit, author: await authorNow() } : commit,
      ),
  };
}
