import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UserError } from '../../../core/base/errors.ts';
import { HOUR } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import type { Workspace } from '../../../ports/forge-definition.ts';
import { saveSecret } from '../../system/state-folder.ts';
import type { AppCredentials } from '../app.ts';
import { apiClient, type Client } from '../client.ts';
import { APP_FILE, personalToken, tokenVariable } from '../credentials.ts';
import { absentOn } from '../rate-limit.ts';
import { appsUrl } from './check-app.ts';
import { appPermissions, EVENTS } from './permissions.ts';

export interface NewApp {
  workspace: Workspace;
  config: Config;
  /** The person, who is anonymous if they gave no token. */
  person: Client;
  webhookUrl?: string;
  port?: number;
  say: (text: string) => void;
}

const LONGEST_APP_NAME = 34;

/** Asked before the App is made, so that a wrong token or address leaves nothing behind. */
async function isOrganization({ address, repo, rest: { repos, users } }: Client): Promise<boolean> {
  const hasToken = personalToken(address) !== undefined;
  const account = hasToken
    ? (await repos.get(repo).catch(absentOn(401, 403, 404)))?.data.owner
    : (await users.getByUsername({ username: repo.owner }).catch(absentOn(401, 403, 404)))?.data;
  if (account) return account.type === 'Organization';
  throw new UserError(
    `${address.site} does not show ${repo.owner}/${repo.repo} ${hasToken ? 'to this token' : 'without a token'}. Check the remote's address, and set ${tokenVariable(address)} to a token of one of its admins.`,
  );
}

function manifestOf(app: NewApp, inOrganization: boolean, redirect: string): object {
  const { site, owner, repo } = app.person.address;
  return {
    name: `Pullcord ${owner} ${repo}`.slice(0, LONGEST_APP_NAME).trim(),
    description: `Proposes fixes for Kubernetes incidents as pull requests in ${owner}/${repo}.`,
    url: `${site}/${owner}/${repo}`,
    redirect_url: redirect,
    public: false,
    default_permissions: appPermissions(app.config, inOrganization),
    // GitHub refuses `hook_attributes` without an address, even for a hook that is not active.
    ...(app.webhookUrl !== undefined && {
      hook_attributes: { url: app.webhookUrl },
      default_events: EVENTS,
    }),
  };
}

function reply(response: ServerResponse, status: number, body: string, headers: object = {}): void {
  response
    .writeHead(status, {
      'content-type': 'text/plain; charset=utf-8',
      'cache-control': 'no-store',
      connection: 'close',
      ...headers,
    })
    .end(body);
}

/** GitHub's manifest flow: the browser posts the manifest, and comes back with a code for the key. */
export async function createApp(app: NewApp): Promise<AppCredentials> {
  const { workspace, person, port = 0, say } = app;
  const inOrganization = await isOrganization(person);
  await mkdir(workspace.state, { recursive: true, mode: 0o700 });
  const state = randomBytes(16).toString('hex');
  const server = createServer();
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    throw new UserError(
      `Could not listen on port ${port} (${messageOf(error)}). Choose another with --port.`,
    );
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const apps = appsUrl(person.address, inOrganization);

  async function convert(code: string, response: ServerResponse): Promise<AppCredentials> {
    try {
      // This route is closed to fine-grained tokens, while a server in private mode wants some token.
      const { data } =
        (await apiClient(person.address)
          .rest.apps.createFromManifest({ code })
          .catch(absentOn(401, 403, 404))) ?? (await person.rest.apps.createFromManifest({ code }));
      const webhookSecret = app.webhookUrl && (data.webhook_secret ?? undefined);
      const credentials = { appId: data.id, privateKey: data.pem, webhookSecret };
      // GitHub gives the key only once, so it is saved before anything else can fail.
      const path = await saveSecret(workspace.state, APP_FILE, JSON.stringify(credentials));
      reply(response, 302, '', { location: `${data.html_url}/installations/new` });
      say(`Created the App. Its key is in ${path}, and nowhere else.`);
      return credentials;
    } catch (error) {
      reply(response, 502, 'That did not work. The terminal says why.');
      throw new UserError(
        `Could not get and keep the new App's key: ${messageOf(error)}\nDelete the App at ${apps} if it is there, and run this again.`,
      );
    }
  }

  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<AppCredentials>((resolve, reject) => {
      timer = setTimeout(
        () => reject(new UserError('No App was created within an hour. Run this again.')),
        HOUR,
      );
      let converting = false;
      server.on('request', ({ url = '' }: IncomingMessage, response: ServerResponse) => {
        const [path, query] = url.split('?');
        const parameters = new URLSearchParams(query);
        const code = parameters.get('code');
        // The page holds the state too, so it is shown only to whoever saw the terminal.
        if (parameters.get('state') !== state || converting) {
          reply(response, 403, 'Open the address that pullcord setup github printed.');
        } else if (path === '/created' && code) {
          converting = true;
          clearTimeout(timer);
          convert(code, response).then(resolve, reject);
        } else {
          const manifest = manifestOf(app, inOrganization, `${origin}/created`);
          const page = manifestPage(`${apps}/new?state=${state}`, manifest);
          reply(response, 200, page, { 'content-type': 'text/html; charset=utf-8' });
        }
      });
      say(
        `To create the App, open this in a browser on this machine:\n\n  ${origin}/?state=${state}\n`,
      );
    });
  } finally {
    clearTimeout(timer);
    server.close();
    // A browser opens spare connections, which must not keep the command from ending.
    setTimeout(() => server.closeAllConnections(), 1000).unref();
  }
}

function html(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** GitHub takes a manifest only as a form that the person's own browser posts. */
function manifestPage(action: string, manifest: object): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="color-scheme" content="light dark">
<title>Create Pullcord's GitHub App</title>
<body style="font: 1rem/1.5 system-ui; max-width: 44rem; margin: 3rem auto; padding: 0 1rem">
<h1>Create Pullcord's GitHub App</h1>
<p>GitHub will ask you to confirm its name, and then to install it. Choose
<b>Only select repositories</b>, and pick the operations repository.</p>
<form method="post" action="${html(action)}">
<input type="hidden" name="manifest" value="${html(JSON.stringify(manifest))}">
<button autofocus style="font: inherit; padding: 0.5rem 1rem">Continue to GitHub</button>
</form>
<p>This is all that the App asks for:</p>
<pre style="white-space: pre-wrap">${html(JSON.stringify(manifest, null, 2))}</pre>
</html>
`;
}
