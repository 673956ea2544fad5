import { atLeast } from '../model/access.ts';
import { installationToken, registerApp } from '../model/accounts.ts';
import { found, Refusal } from '../model/refusal.ts';
import { timestamp } from '../model/site.ts';
import { appView, userView } from '../model/views.ts';

const MANIFEST_CODE_LIFE_MS = 3_600_000;

export const appRoutes = {
  'apps/get-authenticated': { needs: 'jwt', handle: ({ site }) => appView(site) },

  'apps/get-webhook-config-for-app': {
    needs: 'jwt',
    handle({ site }) {
      const url = found(site.settings.webhookUrl ?? site.app.manifest?.hook_attributes?.url);
      return { url, content_type: 'json', insecure_ssl: '0', secret: '********' };
    },
  },

  'apps/list-webhook-deliveries': {
    needs: 'jwt',
    handle({ site, params, page }) {
      const deliveries = site.webhooks.deliveries.filter(
        ({ status }) => !params.status || (params.status === 'success') === succeeded(status),
      );
      return page(deliveries.reverse(), 'cursor').map(deliveryView);
    },
  },

  'apps/get-repo-installation': {
    needs: 'jwt',
    handle({ site, params }) {
      const { app } = site;
      const repo = found(app.installed && site.repositories.get(`${params.owner}/${params.repo}`));
      found(repo.hasApp);
      const account = userView(site, repo.owner);
      return {
        id: app.installationId,
        app_id: app.id,
        app_slug: app.slug,
        account,
        target_id: account.id,
        target_type: account.type,
        html_url: `${site.url}/settings/installations/${app.installationId}`,
        repository_selection: app.repositorySelection ?? 'selected',
        suspended_at: app.suspendedAt ?? null,
        permissions: app.permissions,
        events: app.events,
      };
    },
  },

  'apps/create-installation-access-token': {
    needs: 'jwt',
    status: 201,
    handle({ site, params, body }) {
      const { app } = site;
      found(app.installed && params.installation_id === app.installationId);
      const permissions = { metadata: 'read', ...(body.permissions ?? app.permissions) };
      for (const [name, level] of Object.entries(permissions)) {
        if (atLeast(app.permissions[name], level)) continue;
        throw new Refusal(422, 'The permissions requested are not granted to this installation.');
      }
      const repositories = narrowedRepositories(site, body);
      const { token, expiresAt } = installationToken(site, { permissions, repositories });
      return {
        token,
        expires_at: timestamp(expiresAt),
        permissions,
        repository_selection: repositories ? 'selected' : 'all',
      };
    },
  },

  'apps/create-from-manifest': {
    needs: 'nothing',
    status: 201,
    handle({ site, actor, params }) {
      if (actor?.fineGrained)
        throw new Refusal(403, 'Resource not accessible by personal access token');
      const { manifest, owner, at } = found(site.manifests.get(params.code));
      site.manifests.delete(params.code);
      found(site.now() - at < MANIFEST_CODE_LIFE_MS);
      const app = registerApp(site, {
        name: manifest.name ?? 'Unnamed App',
        owner,
        permissions: manifest.default_permissions,
        events: manifest.default_events ?? [],
        installed: false,
        manifest,
      });
      const webhook_secret = manifest.hook_attributes ? app.webhookSecret : null;
      return { ...appView(site), pem: app.privateKey, webhook_secret };
    },
  },
};

function narrowedRepositories(site, { repositories = [], repository_ids = [] }) {
  const wanted = [...repositories, ...repository_ids].map((key) => {
    const repo = [...site.repositories.values()].find(({ name, id }) => [name, id].includes(key));
    if (!repo) throw new Refusal(422, `The repository ${key} is not in this installation.`);
    return repo.fullName;
  });
  return wanted.length > 0 ? wanted : undefined;
}

function succeeded(status) {
  return status >= 200 && status < 300;
}

function deliveryView({ id, guid, event, payload, status, redelivery, at }) {
  const failure = status === 0 ? 'failed to connect to host' : `Invalid HTTP Response: ${status}`;
  return {
    id,
    guid,
    event,
    action: payload.action,
    redelivery,
    delivered_at: at,
    status: succeeded(status) ? 'OK' : failure,
    status_code: status,
    installation_id: payload.installation.id,
    repository_id: payload.repository.id,
  };
}
