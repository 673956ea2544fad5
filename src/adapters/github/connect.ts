import type { Board, Forge, PullRequest } from '../../ports/forge.ts';
import type { Log } from '../../ports/log.ts';
import type { Repository } from '../../ports/repository.ts';
import { openClone } from '../git/remote.ts';
import { withAuthor } from './author.ts';
import { defaultBranch, type Client } from './client.ts';
import { githubForge } from './forge.ts';
import { withSignatures, type Contents } from './signing.ts';

/** A repository on GitHub, through a bare clone at `gitdir`. `named` is used in place of its default branch. */
export async function connectGitHub(
  client: Client,
  gitdir: string,
  named?: string,
  log?: Log,
  contents: Contents = 'records',
): Promise<{ repository: Repository; forge: Forge & Board }> {
  const branch = named ?? (await defaultBranch(client));
  const clone = await openClone(
    gitdir,
    {
      url: client.address.cloneUrl,
      token: client.token,
      branch,
    },
    log,
  );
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
