import type { Octokit } from '@octokit/rest';
import type { AppFacts, Webhook } from '../../commands/doctor/app.ts';
import { UserError } from '../../core/base/errors.ts';
import type { Address } from './address.ts';
import { absentOn } from './rate-limit.ts';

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
