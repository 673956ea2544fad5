import { join } from 'node:path';
import { UserError } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import type { Board, Forge, PullRequest } from '../../ports/forge.ts';
import type { Log } from '../../ports/log.ts';
import type { ManifestBranch } from '../../ports/manifest-reader.ts';
import type { ManifestRepository, ManifestWriter } from '../../ports/manifest-writer.ts';
import type { GitObjects, Repository } from '../../ports/repository.ts';
import { memo } from '../../store/git/cache.ts';
import { openClone } from '../git/clone.ts';
import { parseAddress, type Address } from './address.ts';
import { defaultBranch, type Client } from './client.ts';
import { withAuthor, withSignatures, type Contents } from './commits.ts';
import { issues } from './issues.ts';
import { pullFinder } from './pull-finder.ts';
import { pullReader, pullWriter, statuses, type Scope } from './pulls.ts';

export function githubForge(scope: Scope, git: GitObjects): Forge & Board {
  const { client } = scope;
  const reader = pullReader(scope);
  return {
    ...reader,
    ...pullFinder(scope, git, reader),
    ...pullWriter(scope),
    ...statuses(client),
    ...issues(client),
  };
}

/** A repository on GitHub, through a bare clone at `gitdir`. `named` is used in place of its default branch. */
export async function connectGitHub(
  client: Client,
  gitdir: string,
  named?: string,
  log?: Log,
  contents: Contents = 'records',
): Promise<{ repository: Repository; forge: Forge & Board }> {
  const branch = named ?? (await defaultBranch(client));
  const remote = { url: client.address.cloneUrl, token: client.token, branch };
  const clone = await openClone(gitdir, remote, log);
  const repository = withSignatures(withAuthor(clone, client), client, contents);

  async function fetchHead({ number, head, branch: from }: PullRequest): Promise<void> {
    const isReadable = async (): Promise<boolean> =>
      (await repository.readCommit(head).catch(() => undefined)) !== undefined;
    // GitHub writes the first of these some time after the API shows the head. A fork has only that one.
    for (const ref of [`refs/pull/${number}/head`, `refs/heads/${from}`]) {
      if (await isReadable()) return;
      await repository.fetch(ref);
    }
    if (!(await isReadable()))
      throw new Error(`GitHub does not serve ${head}, the head of pull request ${number}, yet.`);
  }

  return { repository, forge: githubForge({ client, branch, fetchHead }, repository) };
}

/** Repositories on the same GitHub as `home`, each through a clone of its own under `clones`. */
export function manifestsOnGitHub(
  home: Address,
  connect: (address: Address) => Promise<Client>,
  clones: string,
  log?: Log,
): ManifestWriter {
  async function open({ repository, branch }: ManifestBranch): Promise<ManifestRepository> {
    if (repository !== undefined && !/^[\w.-]+\/[\w.-]+$/.test(repository))
      throw new UserError(`Write the manifest repository as OWNER/NAME, not ${repository}.`);
    const address =
      repository === undefined ? home : parseAddress(`${home.site}/${repository}`, home.api);
    const gitdir = join(clones, 'manifests', `${digest([address.cloneUrl, branch])}.git`);
    return connectGitHub(await connect(address), gitdir, branch, log, 'manifests');
  }
  const opened = memo<ManifestRepository>(100);
  return { open: (where) => opened(JSON.stringify(where), () => open(where)) };
}
