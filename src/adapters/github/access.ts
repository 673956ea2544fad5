import { join } from 'node:path';
import { SECOND } from '../../core/base/time.ts';
import type { ForgeDefinition } from '../../ports/forge-definition.ts';
import { savedBudget } from '../../runtime/disk/saved.ts';
import { connectNowOrLater } from '../git/connect-later.ts';
import { systemClock as clock } from '../system/clock.ts';
import type { Address } from './address.ts';
import { accountOf, tokenClient, type Client } from './client.ts';
import { openApp, personalToken, tokenVariable } from './credentials.ts';
import { connectGitHub, manifestsOnGitHub } from './forge.ts';
import { addressOf } from './origin.ts';
import { PUSHES, WRITES } from './rate-limit.ts';
import { WriteShare } from './write-share.ts';

export const serverAccess: ForgeDefinition['forServer'] = async (workspace, options) => {
  const { clones, log, changed } = options;
  const address = await addressOf(workspace);
  const app = await openApp(
    workspace,
    address,
    'There is no GitHub App yet. Run pullcord setup github, or set PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY.',
  );
  const webhook = await app.webhook(changed);
  const clone = { title: 'GitHub', url: address.cloneUrl, gitdir: join(clones, 'clone.git') };

  return {
    webhook,
    async connect(state) {
      const writes = new WriteShare(await savedBudget(WRITES, state, clock.now(), 'write-budget'));
      const connect = async (branch?: string): ReturnType<typeof connectGitHub> =>
        connectGitHub(await app.connect({ clock, writes }), clone.gitdir, branch, log);
      function connectTo(other: Address): Promise<Client> {
        // An App has one installation for each owner.
        const shared = other.owner.toLowerCase() === address.owner.toLowerCase();
        // A linked pull request is a step of a fix.
        return app.connect(
          { clock, writes: shared ? writes : undefined, priority: 'urgent' },
          other,
        );
      }
      return {
        ...(await connectNowOrLater(connect, clone, { state, clock, log })),
        origin: clone.url,
        manifests: manifestsOnGitHub(address, connectTo, clones, log),
        pushes: PUSHES,
        pollInterval: (webhook ? 30 : 10) * SECOND,
      };
    },
  };
};

/** As the person, given their token. Otherwise as the App, which is enough for reading. */
export const terminalAccess: ForgeDefinition['forTerminal'] = async (workspace, gitdir) => {
  const home = await addressOf(workspace);
  const token = personalToken(home);
  async function signIn(address: Address): Promise<Client> {
    if (token !== undefined) return tokenClient(address, token, { clock });
    const ifNone = `Give a token to reach GitHub with, as in: export ${tokenVariable(home)}=$(gh auth token)`;
    return (await openApp(workspace, address, ifNone)).connect({ clock });
  }
  const client = await signIn(home);
  const { repository, forge } = await connectGitHub(client, gitdir);
  const { users } = client.rest;
  return {
    repository,
    forge,
    board: forge,
    operator: async () =>
      accountOf(token === undefined ? undefined : (await users.getAuthenticated()).data),
    signInAdvice:
      'Set GH_TOKEN (GH_ENTERPRISE_TOKEN for Enterprise Server) to your own token, so that GitHub can say who asked.',
    manifests: (clones) => manifestsOnGitHub(home, signIn, clones),
  };
};
