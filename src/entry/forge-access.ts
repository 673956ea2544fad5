import { join } from 'node:path';
import { openBareRepository } from '../adapters/git/bare.ts';
import type { Address } from '../adapters/github/address.ts';
import { githubApp } from '../adapters/github/app.ts';
import type { Client } from '../adapters/github/client.ts';
import { connectGitHub } from '../adapters/github/connect.ts';
import { manifestsOnDisk, manifestsOnGitHub } from '../adapters/github/manifests.ts';
import { PUSHES, WRITES } from '../adapters/github/rate-limit.ts';
import { WriteShare } from '../adapters/github/write-share.ts';
import { localForge } from '../adapters/local/forge.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { UNLIMITED } from '../core/base/budget.ts';
import { UserError } from '../core/base/errors.ts';
import { SECOND } from '../core/base/time.ts';
import type { ForgeWebhook } from '../ports/forge-definition.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Log } from '../ports/log.ts';
import { lastingBudget } from '../runtime/budget.ts';
import type { Ports } from './app.ts';
import { connectNowOrLater } from './forge-later.ts';
import { appCredentials, type Workspace } from './workspace.ts';

export interface ForgeAccess {
  webhook?: ForgeWebhook;
  connect(
    state: LocalState,
  ): Promise<
    Pick<Ports, 'repository' | 'origin' | 'forge' | 'manifests' | 'pushes' | 'pollInterval'>
  >;
}

/** Needs no network until `connect`. Clones are kept in the folder `clones`. */
export async function accessForge(
  workspace: Workspace,
  clones: string,
  log: Log,
  changed: () => void,
): Promise<ForgeAccess> {
  const { forge } = workspace;
  if (forge.kind === 'local') {
    const repository = await openBareRepository(forge.gitdir);
    return {
      connect: () =>
        Promise.resolve({
          repository,
          origin: forge.gitdir,
          forge: localForge(repository, clock),
          manifests: manifestsOnDisk(forge.gitdir, workspace.dir),
          pushes: UNLIMITED,
          pollInterval: SECOND,
        }),
    };
  }
  const credentials = await appCredentials(workspace);
  if (!credentials)
    throw new UserError(
      'There is no GitHub App yet. Run pullcord setup github, or set PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY.',
    );
  const app = githubApp(forge.address, credentials);
  const webhook = await app.webhook(changed);
  const pollInterval = (webhook ? 30 : 10) * SECOND;

  const { address } = forge;
  const [url, gitdir] = [address.cloneUrl, join(clones, 'clone.git')];

  return {
    webhook,
    async connect(state) {
      const writes = new WriteShare(
        await lastingBudget(WRITES, state, clock.now(), 'write-budget'),
      );
      const connect = async (branch?: string): ReturnType<typeof connectGitHub> =>
        connectGitHub(await app.connect({ clock, writes }), gitdir, branch, log);
      const connectTo = (other: Address): Promise<Client> =>
        githubApp(other, credentials).connect({
          clock,
          // An App has one installation for each owner.
          writes: other.owner.toLowerCase() === address.owner.toLowerCase() ? writes : undefined,
          // A linked pull request is a step of a fix.
          priority: 'urgent',
        });
      return {
        ...(await connectNowOrLater(connect, { url, gitdir }, { state, clock, log })),
        origin: url,
        manifests: manifestsOnGitHub(address, connectTo, clones, log),
        pushes: PUSHES,
        pollInterval,
      };
    },
  };
}
