import { setTimeout as sleep } from 'node:timers/promises';
import type { Octokit } from '@octokit/rest';
import { UserError } from '../../core/base/errors.ts';
import { mutex } from '../../core/base/mutex.ts';
import { MINUTE, SECOND } from '../../core/base/time.ts';
import type { Address } from './address.ts';
import { apiClient, clientOf, type Client } from './client.ts';
import { httpStatusOf, type RateLimitOptions } from './rate-limit.ts';

/** A token lasts an hour, and must outlast the push or the fetch that it is given to. */
const USED_FOR = 50 * MINUTE;

/** Some of GitHub's servers refuse a token this new, and would refuse the next one too. */
const SPREADING = 15 * SECOND;

const RETRIES = 3;

/**
 * The App on one repository. Installing it again changes the installation's id and revokes its
 * tokens, so the id is looked up for each new token. `asApp` is signed in as the App itself.
 */
export async function connectInstallation(
  asApp: Octokit,
  appId: number,
  address: Address,
  rateLimit: RateLimitOptions,
): Promise<Client> {
  const { owner, repo } = address;
  const inTurn = mutex();
  // Its age is not measured by the machine's clock, which can be set back.
  let held: { token: string; id: number; at: number } | undefined;

  async function lookUp(): Promise<{ id: number; app_slug: string }> {
    try {
      return (await asApp.rest.apps.getRepoInstallation({ owner, repo })).data;
    } catch (error) {
      if (httpStatusOf(error) === 401)
        throw new UserError(`GitHub does not accept this private key for App ${appId}.`);
      if (httpStatusOf(error) === 404)
        throw new UserError(`App ${appId} is not installed on ${owner}/${repo}.`);
      throw error;
    }
  }

  async function currentToken(refused?: string): Promise<string> {
    if (held && held.token !== refused && performance.now() < held.at + USED_FOR) return held.token;
    const { id } = await lookUp();
    if (held?.id === id && performance.now() < held.at + SPREADING) return held.token;
    const at = performance.now();
    const { data } = await asApp.rest.apps.createInstallationAccessToken({ installation_id: id });
    held = { token: data.token, id, at };
    return data.token;
  }

  const token: Client['token'] = (refused) => inTurn(() => currentToken(refused));
  const own = `${(await lookUp()).app_slug}[bot]`;
  return {
    ...clientOf(renewingClient(address, token), address, rateLimit),
    login: own,
    isOwn: ({ login, bot }) => bot && login === own,
    token,
  };
}

/** A request that is refused for its token has had no effect, so even a write is sent again. */
function renewingClient(address: Address, token: Client['token']): Octokit {
  const octokit = apiClient(address);
  octokit.hook.wrap('request', async (request, options) => {
    let sent = await token();
    for (let retry = 1; ; retry++) {
      options.headers.authorization = `token ${sent}`;
      try {
        return await request(options);
      } catch (error) {
        if (httpStatusOf(error) !== 401 || retry > RETRIES) throw error;
      }
      const next = await token(sent);
      if (next === sent) await sleep(retry * SECOND);
      sent = next;
    }
  });
  return octokit;
}
