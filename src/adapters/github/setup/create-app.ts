import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UserError } from '../../../core/base/errors.ts';
import { HOUR } from '../../../core/base/time.ts';
import type { Address } from '../address.ts';
import type { AppCredentials } from '../app.ts';
import { apiClient, type Client } from '../client.ts';
import { absentOn } from '../rate-limit.ts';
import { appsUrl } from './check-app.ts';
import { EVENTS, type Permissions } from './permissions.ts';

interface NewApp {
  inOrganization: boolean;
  permissions: Permissions;
  webhookUrl: string | undefined;
  port: number;
  /** Called with the address that the person must open. */
  onReady: (url: string) => void;
  /** GitHub gives the key only once, so it is saved before anything else can fail. */
  save: (credentials: AppCredentials) => Promise<unknown>;
}

const LONGEST_APP_NAME = 34;

function manifestOf(
  address: Address,
  { permissions, webhookUrl }: NewApp,
  redirect: string,
): object {
  const { site, owner, repo } = address;
  return {
    name: `Pullcord ${owner} ${repo}`.slice(0, LONGEST_APP_NAME).trim(),
    description: `Proposes fixes for Kubernetes incidents as pull requests in ${owner}/${repo}.`,
    url: `${site}/${owner}/${repo}`,
    redirect_url: redirect,
    public: false,
    default_permissions: permissions,
    // GitHub refuses `hook_attributes` without an address, even for a hook that is not active.
    ...(webhookUrl !== undefined && {
      hook_attributes: { url: webhookUrl },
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
export async function createApp(person: Client, app: NewApp): Promise<AppCredentials> {
  const { address } = person;
  const state = randomBytes(16).toString('hex');
  const server = createServer();
  await once(server.listen(app.port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    throw new UserError(
      `Could not listen on port ${app.port} (${messageOf(error)}). Choose another with --port.`,
    );
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const form = `${appsUrl(address, app.inOrganization)}/new?state=${state}`;

  async function convert(code: string, response: ServerResponse): Promise<AppCredentials> {
    try {
      // This route is closed to fine-grained tokens, while a server in private mode wants some token.
      const { data } =
        (await apiClient(address)
          .rest.apps.createFromManifest({ code })
          .catch(absentOn(401, 403, 404))) ?? (await person.rest.apps.createFromManifest({ code }));
      const secret = app.webhookUrl === undefined ? undefined : data.webhook_secret;
      const credentials = {
        appId: data.id,
        privateKey: data.pem,
        webhookSecret: secret ?? undefined,
      };
      await app.save(credentials);
      reply(response, 302, '', { location: `${data.html_url}/installations/new` });
      return credentials;
    } catch (error) {
      reply(response, 502, 'That did not work. The terminal says why.');
      throw new UserError(
        `Could not get and keep the new App's key: ${messageOf(error)}\nDelete the App at ${appsUrl(address, app.inOrganization)} if it is there, and run this again.`,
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
          const page = manifestPage(form, manifestOf(address, app, `${origin}/created`));
          reply(response, 200, page, { 'content-type': 'text/html; charset=utf-8' });
        }
      });
      app.onReady(`${origin}/?state=${state}`);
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
