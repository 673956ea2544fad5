import type { Octokit } from '@octokit/rest';
import { link } from '../../../commands/doctor/link.ts';
import { UserError } from '../../../core/base/errors.ts';
import type { Config } from '../../../core/config/config.ts';
import type { Finding } from '../../../present/findings.ts';
import type { Address } from '../address.ts';
import { absentOn } from '../rate-limit.ts';
import { appPermissions, EVENTS, type Permissions } from './permissions.ts';

export const APP = link('app');
export const WEBHOOK = link('webhook');

interface Installation {
  /** What the account has accepted, which may be less than what the App asks for. */
  permissions: Permissions;
  events: string[];
  inOrganization: boolean;
  onAllRepositories: boolean;
  suspended: boolean;
  url: string;
}

export interface AppFacts {
  slug: string;
  owner: string | undefined;
  settingsUrl: string;
  installUrl: string;
  installation: Installation | undefined;
}

interface Webhook {
  url: string;
  json: boolean;
  /** The most recent, newest first. */
  deliveries: { ok: boolean; status: string }[];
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
  if (installation.suspended)
    return [APP.fail(`${slug} is suspended.`, `Unsuspend it at ${installation.url}`)];
  if (!config) return [APP.skip(`${slug} is installed. What it needs depends on a valid config.`)];

  const needed = appPermissions(config, installation.inOrganization);
  const missing = beyond(needed, installation.permissions);
  const excess = beyond(installation.permissions, needed);
  const severity = excess.every(([, level]) => level === 'read') ? 'warn' : 'fail';
  return APP.judge(
    [
      missing.length > 0 &&
        APP.fail(
          `${slug} lacks ${named(missing)}.`,
          `Grant that at ${settingsUrl}/permissions and accept it at ${installation.url}`,
        ),
      excess.length > 0 &&
        APP[severity](
          `${slug} has more than it needs: ${named(excess)}.`,
          `Take that away at ${settingsUrl}/permissions`,
        ),
      installation.onAllRepositories &&
        APP.warn(
          `${slug} can write to every repository of the account.`,
          `Select only this one at ${installation.url}`,
        ),
    ],
    `${slug} is installed, with just the permissions that it needs.`,
  );
}

export function judgeWebhook(
  { settingsUrl, installation }: AppFacts,
  hook: Webhook | undefined,
  ours: { hasSecret: boolean; path: string },
): Finding[] {
  if (!hook)
    return WEBHOOK.judge(
      [
        ours.hasSecret &&
          WEBHOOK.warn(
            'Pullcord has a webhook secret, so it polls less often, but the App has no webhook.',
            `Add one at ${settingsUrl} or take the secret away.`,
          ),
      ],
      'There is none, so Pullcord works by polling.',
    );

  const { origin, pathname } = new URL(hook.url);
  // A query may hold a gateway's token.
  const address = origin + pathname;
  const unsubscribed = EVENTS.filter(
    (event) => installation && !installation.events.includes(event),
  );
  const failed = hook.deliveries.filter(({ ok }) => !ok);
  return WEBHOOK.judge(
    [
      !ours.hasSecret &&
        WEBHOOK.fail(
          `GitHub sends to ${address}, but Pullcord has no secret to check deliveries with.`,
          `Set PULLCORD_WEBHOOK_SECRET to the secret at ${settingsUrl}`,
        ),
      !pathname.endsWith(ours.path) &&
        WEBHOOK.warn(
          `${address} does not end in ${ours.path}.`,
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
        WEBHOOK[failed[0] === hook.deliveries[0] ? 'fail' : 'warn'](
          `${failed.length} of the last ${hook.deliveries.length} deliveries to ${address} failed (${failed[0].status}). Polling makes up for them, more slowly.`,
          `See that pullcord run is reachable there and has the App's secret, then redeliver one at ${settingsUrl}/advanced`,
        ),
    ],
    `GitHub sends to ${address}. ${hook.deliveries.length > 0 ? 'No recent delivery failed' : 'There has been no delivery yet'}.`,
  );
}

const RECENT_DELIVERIES = 30;

/** The page that lists an account's own Apps. */
export function appsUrl(
  { site, owner }: Pick<Address, 'site' | 'owner'>,
  inOrganization: boolean,
): string {
  return `${site}${inOrganization ? `/organizations/${owner}` : ''}/settings/apps`;
}

/** `octokit` is signed in as the App itself. */
export async function readApp(octokit: Octokit, { site, owner, repo }: Address): Promise<AppFacts> {
  const app = (await octokit.rest.apps.getAuthenticated().catch(absentOn(401, 404)))?.data;
  if (!app)
    throw new UserError(
      "GitHub does not accept the App's key. The App or the key was deleted, or this machine's clock is wrong.",
    );
  const found = (await octokit.rest.apps.getRepoInstallation({ owner, repo }).catch(absentOn(404)))
    ?.data;
  const maker = 'login' in app.owner ? app.owner : undefined;
  const slug = app.slug ?? app.name;
  return {
    slug,
    owner: maker?.login,
    settingsUrl: `${appsUrl({ site, owner: maker?.login ?? owner }, maker?.type !== 'User')}/${slug}`,
    installUrl: `${app.html_url}/installations/new`,
    installation: found && {
      permissions: found.permissions,
      events: found.events,
      inOrganization: found.target_type === 'Organization',
      onAllRepositories: found.repository_selection === 'all',
      suspended: Boolean(found.suspended_at),
      url: found.html_url,
    },
  };
}

export async function readWebhook(octokit: Octokit): Promise<Webhook | undefined> {
  const hook = (await octokit.rest.apps.getWebhookConfigForApp().catch(absentOn(404)))?.data;
  if (!hook?.url) return undefined;
  const { data } = await octokit.rest.apps.listWebhookDeliveries({ per_page: RECENT_DELIVERIES });
  return {
    url: hook.url,
    json: hook.content_type === 'json',
    deliveries: data.map(({ status, status_code: code }) => ({
      ok: code >= 200 && code < 300,
      status,
    })),
  };
}
