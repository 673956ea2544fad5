import type { Oid } from '../../core/api/v1/fields.ts';
import { Refusal } from '../../core/base/errors.ts';
import { MINUTE } from '../../core/base/time.ts';
import { MODE, type Commit, type Repository } from '../../ports/repository.ts';
import { AUTHOR } from '../../present/commit.ts';
import { memo } from '../../store/git/cache.ts';
import { diffCommits } from '../../store/git/tree.ts';
import { rulesOn, type Client } from './client.ts';

// An App has no signing key. GitHub signs a commit that it makes for one, if the request names no
// author. Making it moves no branch, so the push is still the one compare-and-swap.

/** What Pullcord commits to a repository's default branch. */
export type Contents = 'records' | 'manifests';

/** As a ruleset and classic branch protection word it. Only a refusal shows the second to an App. */
const WANTS_SIGNATURES = /must have (verified|valid) signatures/i;

/** The same tree, parents and message, on GitHub. It must have the parents already. */
async function signedCopy(repository: Repository, client: Client, oid: Oid): Promise<Oid> {
  const { git } = client.rest;
  const { tree, parents, message } = await repository.readCommit(oid);
  const [parent] = parents;
  const changes = await diffCommits(repository, parent, oid);
  if (changes.length > 0) {
    const entries = changes.map(async ({ path, after }) => ({
      path,
      mode: MODE.file,
      type: 'blob' as const,
      ...(after ? { content: await repository.readBlob(after.oid) } : { sha: null }),
    }));
    const { data } = await git.createTree({
      ...client.repo,
      base_tree: parent && (await repository.readCommit(parent)).tree,
      tree: await Promise.all(entries),
    });
    if (data.sha !== tree)
      throw new Refusal(
        `GitHub cannot sign ${oid}: it stored other files than those of the commit.`,
      );
  }
  return (await git.createCommit({ ...client.repo, tree, parents, message })).data.sha;
}

/**
 * Pushes GitHub's signed copy of a commit, where a rule would refuse the commit or hold up its pull
 * request. Records are never signed: they name each other's commits, and a storm of them would spend
 * the hour's writes. The App's bypass lets them in.
 */
export function withSignatures(
  repository: Repository,
  client: Client,
  contents: Contents,
): Repository {
  const { main } = repository;
  const copies = memo<Oid>(100);
  const hasSignatureRule = async (): Promise<boolean> =>
    (await rulesOn(client, main.replace('refs/heads/', ''))).some(
      ({ type }) => type === 'required_signatures',
    );
  let wasRefused = false;

  return {
    ...repository,
    async push(ref, from, to) {
      if (ref === main && contents === 'records') return repository.push(ref, from, to);
      // A push to the default branch is its own test. Any other is to be merged there.
      if (!wasRefused && (ref === main || !(await hasSignatureRule()))) {
        try {
          return await repository.push(ref, from, to);
        } catch (error) {
          if (!(error instanceof Refusal && WANTS_SIGNATURES.test(error.message))) throw error;
          wasRefused = true;
        }
      }
      return repository.push(ref, from, await copies(to, () => signedCopy(repository, client, to)));
    },
  };
}

/** GitHub tells whose a commit is by its address, and gives every account this one. */
async function authorOf({ rest: { users }, address, login }: Client): Promise<Commit['author']> {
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
