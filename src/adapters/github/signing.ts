import type { Oid } from '../../core/api/v1/fields.ts';
import { Refusal } from '../../core/base/errors.ts';
import { MODE, type Repository } from '../../ports/repository.ts';
import { memo } from '../../store/git/cache.ts';
import { diffCommits } from '../../store/git/tree.ts';
import { repoOf, type Client } from './client.ts';
import { absentOn, PAGE } from './rate-limit.ts';

// An App has no signing key. GitHub signs a commit that it makes for one, if the request names no
// author. Making it moves no branch, so the push is still the one compare-and-swap.

/** What Pullcord commits to a repository's default branch. */
export type Contents = 'records' | 'manifests';

/** As a ruleset and classic branch protection word it. Only a refusal shows the second to an App. */
const WANTS_SIGNATURES = /must have (verified|valid) signatures/i;

async function hasSignatureRule(client: Client, ref: string): Promise<boolean> {
  const { paginate, rest } = client.octokit;
  const branch = ref.replace('refs/heads/', '');
  // A plan or a server without rulesets answers with one of these.
  const rules = await paginate(rest.repos.getBranchRules, {
    ...repoOf(client),
    ...PAGE,
    branch,
  }).catch(absentOn(403, 404));
  return rules?.some(({ type }) => type === 'required_signatures') ?? false;
}

/** The same tree, parents and message, on GitHub. It must have the parents already. */
async function signedCopy(repository: Repository, client: Client, oid: Oid): Promise<Oid> {
  const { git } = client.octokit.rest;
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
      ...repoOf(client),
      base_tree: parent && (await repository.readCommit(parent)).tree,
      tree: await Promise.all(entries),
    });
    if (data.sha !== tree)
      throw new Refusal(
        `GitHub cannot sign ${oid}: it stored other files than those of the commit.`,
      );
  }
  return (await git.createCommit({ ...repoOf(client), tree, parents, message })).data.sha;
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
  let wasRefused = false;

  return {
    ...repository,
    async push(ref, from, to) {
      if (ref === main && contents === 'records') return repository.push(ref, from, to);
      // A push to the default branch is its own test. Any other is to be merged there.
      if (!wasRefused && (ref === main || !(await hasSignatureRule(client, main)))) {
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
