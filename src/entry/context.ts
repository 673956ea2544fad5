import { join } from 'node:path';
import { openBareRepository } from '../adapters/git/bare.ts';
import { accountOf, tokenClient, type Client } from '../adapters/github/client.ts';
import { connectGitHub } from '../adapters/github/connect.ts';
import { personalToken, tokenVariable } from '../adapters/github/credentials.ts';
import { localForge } from '../adapters/local/forge.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { localOperator } from '../adapters/system/working-folder.ts';
import type { CommandContext } from '../commands/shared/context.ts';
import { Budget, UNLIMITED } from '../core/base/budget.ts';
import { UserError } from '../core/base/errors.ts';
import type { Board, Reviewer } from '../ports/forge.ts';
import type { Style } from '../present/style.ts';
import { Records } from '../store/records.ts';
import { appCredentials, type Workspace } from './workspace.ts';

export type OpenContext = CommandContext &
  ({ kind: 'local'; reviewer: Reviewer } | { kind: 'github'; board: Board });

/** As the person, given their token. Otherwise as the App, which is enough for reading. */
export async function terminalClient(
  workspace: Workspace & { forge: { kind: 'github' } },
): Promise<Client> {
  const { address } = workspace.forge;
  const token = personalToken(address);
  if (token !== undefined) return tokenClient(address, token, { clock });
  const credentials = await appCredentials(workspace);
  if (!credentials)
    throw new UserError(
      `Give a token to reach GitHub with, as in: export ${tokenVariable(address)}=$(gh auth token)`,
    );
  const { githubApp } = await import('../adapters/github/app.ts');
  return githubApp(address, credentials).connect({ clock });
}

export async function openContext(workspace: Workspace, style: Style): Promise<OpenContext> {
  const { forge: place } = workspace;
  const budget = new Budget(UNLIMITED);
  if (place.kind === 'local') {
    const [repository, operator] = [
      await openBareRepository(place.gitdir),
      await localOperator(workspace.dir),
    ];
    const forge = localForge(repository, clock, operator);
    return {
      kind: 'local',
      records: await Records.open(repository, clock, budget),
      forge,
      reviewer: forge,
      clock,
      operator,
      style,
    };
  }
  const client = await terminalClient({ ...workspace, forge: place });
  const operator = accountOf(
    personalToken(place.address) === undefined
      ? undefined
      : (await client.octokit.rest.users.getAuthenticated()).data,
  );
  // Its own clone, since a clone has one writer and `pullcord run` may be using the other.
  const { repository, forge } = await connectGitHub(client, join(workspace.state, 'terminal.git'));
  return {
    kind: 'github',
    records: await Records.open(repository, clock, budget),
    forge,
    board: forge,
    clock,
    operator,
    style,
  };
}
