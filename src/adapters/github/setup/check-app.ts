import type { Octokit, RestEndpointMethodTypes as Routes } from '@octokit/rest';
import { link } from '../../../commands/doctor/link.ts';
import { UserError } from '../../../core/base/errors.ts';
import type { Config } from '../../../core/config/config.ts';
import type { Finding } from '../../../present/findings.ts';
import type { Address } from '../address.ts';
import { WEBHOOK_PATH, type GitHubApp } from '../app.ts';
import { absentOn } from '../rate-limit.ts';
import { appPermissions, EVENTS, type Permissions } from './permissions.ts';

export const APP = link('app');
export const WEBHOOK = link('webhook');

export interface AppFacts {
  slug: string;
  owner: string | undefined;
  settingsUrl: string;
  installUrl: string;
  /** Its permissions are what the account has accepted, which may be less than what the App asks for. */
  installation?: Routes['apps']['getRepoInstallation']['response']['data'];
}

const rank = (level: string | undefined): number => ['read', 'write', 'admin'].indexOf(level ?? '');

function beyond(these: Permissions, those: Permissions): [string, string][] {
  return Object.entries(these).filter(([name, level]) => rank(level) > rank(those[name]));
}

const named = (permissions: [string, string][]): string =>
  permissions.map(([name, level]) => `${name}: ${level}`).join(', ');

export function judgeApp(app: AppFacts, config: Config | undefined): Finding[] {
  const { slug, installation, settingsUrl } = app;
  if (!installation)
    return [
      APP.fail(`${slug} is not installed on this repository.`, `Install it at ${app.installUrl}`),
    ];
  if (installation.suspended_at)
    return [APP.fail(`${slug} is suspended.`, `Unsuspend it at ${installation.html_url}`)];
  if (!config) return [APP.skip(`${slug} is installed. What it needs depends on a valid config.`)];

  const needed = appPermissions(config, installation.target_type === 'Organization');
  const missing = beyond(needed, installation.permissions);
  const excess = beyond(installation.permissions, needed);
  const severity = excess.every(([, level]) => level === 'read') ? 'warn' : 'fail';
  return APP.judge(
    [
      missing.length > 0 &&
        APP.fail(
          `${slug} lacks ${named(missing)}.`,
          `Grant that at ${settingsUrl}/permissions and accept it at ${installation.html_url}`,
        ),
      excess.length > 0 &&
        APP[severity](
          `${slug} has more than it needs: ${named(excess)}.`,
          `Take that away at ${settingsUrl}/permissions`,
        ),
      installation.repository_selection === 'all' &&
        APP.warn(
          `${slug} can write to every repository of the account.`,
          `Select only this one at ${installation.html_url}`,
        ),
    ],
    `${slug} is installed, with just the permissions that it needs.`,
  );
}

/** Absent when the App has no webhook. */
export async function readWebhook(
  asApp: Octokit,
): Promise<{ url: URL; json: boolean } | undefined> {
  const hook = (await asApp.rest.apps.getWebhookConfigForApp().catch(absentOn(404)))?.data;
  return hook?.url ? { url: new URL(hook.url), json: hook.content_type === 'json' } : undefined;
}

export async function checkWebhook(
  app: GitHubApp,
  { settingsUrl, installation }: AppFacts,
): Promise<Finding | Finding[]> {
  const asApp = await app.asApp();
  const hook = await readWebhook(asApp);
  if (!hook)
    return app.hasWebhookSecret
      ? WEBHOOK.warn(
          'Pullcord has a webhook secret, so it polls less often, but the App has no webhook.',
          `Add one at ${settingsUrl} or take the secret away.`,
        )
      : WEBHOOK.ok('There is none, so Pullcord works by polling.');

  const { origin, pathname } = hook.url;
  // A query may hold a gateway's token.
  const address = origin + pathname;
  const unsubscribed = EVENTS.filter(
    (event) => installation && !installation.events.includes(event),
  );
  // Newest first.
  const { data: deliveries } = await asApp.rest.apps.listWebhookDeliveries({ per_page: 30 });
  const failed = deliveries.filter(({ status_code: code }) => code < 200 || code >= 300);
  return WEBHOOK.judge(
    [
      !app.hasWebhookSecret &&
        WEBHOOK.fail(
          `GitHub sends to ${address}, but Pullcord has no secret to check deliveries with.`,
          `Set PULLCORD_WEBHOOK_SECRET to the secret at ${settingsUrl}`,
        ),
      !pathname.endsWith(WEBHOOK_PATH) &&
        WEBHOOK.warn(
          `${address} does not end in ${WEBHOOK_PATH}.`,
          `Unless a proxy rewrites it, change it at ${settingsUrl}`,
        ),
      !hook.json &&
        WEBHOOK.fail(
          'Deliveries are not sent as JSON.',
          'Set content_type to json with PATCH /app/hook/config.',
        ),
      unsubscribed.length > 0 &&
        WEBHOOK.fail(
          `The App does not hear of ${unsubscribed.join(', ')}.`,
          `Subscribe at ${settingsUrl}/permissions`,
        ),
      failed[0] &&
        WEBHOOK[failed[0] === deliveries[0] ? 'fail' : 'warn'](
          `${failed.length} of the last ${deliveries.length} deliveries to ${address} failed (${failed[0].status}). Polling makes up for them, more slowly.`,
          `See that pullcord run is reachable there and has the App's secret, then redeliver one at ${settingsUrl}/advanced`,
        ),
    ],
    `GitHub sends to ${address}. ${deliveries.length > 0 ? 'No recent delivery failed' : 'There has been no delivery yet'}.`,
  );
}

/** The page that lists an account's own Apps. */
export function appsUrl(
  { site, owner }: Pick<Address, 'site' | 'owner'>,
  inOrganization: boolean,
): string {
  return `${site}${inOrganization ? `/organizations/${owner}` : ''}/settings/apps`;
}

export async function readApp(
  signedIn: GitHubApp,
  { site, owner, repo }: Address,
): Promise<AppFacts> {
  const { apps } = (await signedIn.asApp()).rest;
  const app = (await apps.getAuthenticated().catch(absentOn(401, 404)))?.data;
  if (!app)
    throw new UserError(
      "GitHub does not accept the App's key. The App or the key was deleted, or this machine's clock is wrong.",
    );
  const found = (await apps.getRepoInstallation({ owner, repo }).catch(absentOn(404)))?.data;
  const maker = 'login' in app.owner ? app.owner : undefined;
  const slug = app.slug ?? app.name;
  return {
    slug,
    owner: maker?.login,
    settingsUrl: `${appsUrl({ site, owner: maker?.login ?? owner }, maker?.type !== 'User')}/${slug}`,
    installUrl: `${app.html_url}/installations/new`,
    installation: found,
  };
}
