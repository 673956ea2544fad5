import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { repositoryControls } from './controls.ts';
import { installHooks } from './http/git.ts';
import { serve } from './http/server.ts';
import { createWebhooks } from './http/webhooks.ts';
import {
  addTeam,
  addUser,
  installationToken,
  registerApp,
  reinstallApp,
  userToken,
} from './model/accounts.ts';
import { createRepository } from './model/repository.ts';
import { createSite } from './model/site.ts';

const APP = {
  name: 'Pullcord',
  installed: true,
  permissions: {
    contents: 'write',
    issues: 'write',
    members: 'read',
    pull_requests: 'write',
    statuses: 'write',
  },
  events: ['issue_comment', 'pull_request', 'pull_request_review', 'push'],
};

/**
 * A stand-in for GitHub Enterprise Server on a loopback port, backed by real git and held to
 * GitHub's OpenAPI description.
 *
 * `now` is the clock for timestamps and rate limits, and `app` overrides fields of the App. With
 * `host`, it listens where pods can reach it. The other options can also be assigned later:
 * `webhookUrl`, `outage`, `privateMode`, `maxPageSize`, `maxTreeEntries`, `limits`, and how long GitHub takes to
 * index a merge (`commitPullsLagMs`) and to write `refs/pull/N/head` (`pullRefLagMs`).
 * For git there are `tokenLagRequests`, how many of a new token's requests get 404, and
 * `unwellPushes`, a list of `{ reason, detail }` with which the next pushes are declined.
 */
export async function startGitHub({ now = Date.now, app, limits, host, ...settings } = {}) {
  const site = createSite({ root: await mkdtemp(join(tmpdir(), 'github-stand-in-')), now });
  Object.assign(site.settings, settings);
  Object.assign(site.settings.limits, limits);
  site.webhooks = createWebhooks(site);
  registerApp(site, { ...APP, ...app });
  await installHooks(site);
  const stop = await serve(site, host);

  const github = {
    ...site.settings,
    url: site.url,
    apiUrl: `${site.url}/api/v3`,
    webhooks: site.webhooks,
    violations: site.violations,
    /** `{ method, path, operation, status }` for each answered request, without `/api/v3`. */
    requests: site.requests,
    /** How many pushes reached git over HTTP, accepted or not. */
    get pushes() {
      return site.requests.filter(({ operation }) => operation === 'git/push').length;
    },
    /** The manifest flow replaces the App with one whose `installed` is still false. */
    get app() {
      return site.app;
    },

    addUser: (login, options) => addUser(site, login, options),
    addTeam: (org, slug, logins) => addTeam(site, org, slug, logins),
    tokenFor: (login, options) => userToken(site, login, options),
    reinstallApp: () => reinstallApp(site),
    installationToken: () => installationToken(site, { permissions: site.app.permissions }).token,
    /** Takes `files` (or it is empty), `collaborators`, `defaultBranch`, `private`, `rulesets`, `app`. */
    createRepository: async (fullName, options) =>
      repositoryControls(await createRepository(site, fullName, options)),

    /**
     * Fails the next request that fits `match`: text or a pattern to find in "METHOD /path", or a
     * function of `{ method, path }`. With `afterEffect` the request is carried out first. With
     * `spoil(response, body)` it is carried out too, and that sends the answer's body.
     */
    failNext({ match = '', status = 502, afterEffect = false, headers, spoil, times = 1 } = {}) {
      site.faults.push(...Array(times).fill({ match, status, afterEffect, headers, spoil }));
    },

    async close() {
      await stop();
      await Promise.all([...site.repositories.values()].map((repo) => repo.queue));
      await site.webhooks.stop();
      await rm(site.root, { recursive: true, force: true });
      if (site.violations.length > 0) {
        throw new Error(`GitHub's description was violated:\n${site.violations.join('\n')}`);
      }
    },
  };
  // From here on the server reads its settings from the object that the test assigns to.
  site.settings = github;
  return github;
}
