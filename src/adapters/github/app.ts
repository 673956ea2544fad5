import { createPrivateKey, randomUUID } from 'node:crypto';
import type { Octokit } from '@octokit/rest';
import { pino } from 'pino';
import { Probot, ProbotOctokit } from 'probot';
import { UserError } from '../../core/base/errors.ts';
import type { ForgeWebhook } from '../../ports/forge-definition.ts';
import type { Address } from './address.ts';
import { fetchWhole, type Client } from './client.ts';
import { connectInstallation } from './installation.ts';
import type { RateLimitOptions } from './rate-limit.ts';

export const WEBHOOK_PATH = '/webhooks/github';

/** Limit: GitHub sends no webhook delivery that is larger, so a larger body gets 413. */
const MAX_DELIVERY_MIB = 25;

export interface AppCredentials {
  appId: number;
  privateKey: string;
  /** Without one there is no webhook, and Pullcord works by polling. */
  webhookSecret?: string;
}

export interface GitHubApp {
  id: number;
  hasWebhookSecret: boolean;
  /** Calls `changed` for each delivery whose signature holds. The payload is never read. */
  webhook(changed: () => void): Promise<ForgeWebhook | undefined>;
  /** Signed in as the App itself, rather than as its installation. */
  asApp(): Promise<Octokit>;
  /** Signed in as its installation on this repository, or on `other` of the same site. */
  connect(rateLimit: RateLimitOptions, other?: Address): Promise<Client>;
}

export function githubApp(
  home: Address,
  { appId, privateKey, webhookSecret }: AppCredentials,
): GitHubApp {
  try {
    createPrivateKey(privateKey);
  } catch {
    throw new UserError("The App's private key is not a PEM file's content.");
  }
  const probot = new Probot({
    appId,
    privateKey,
    // Probot would otherwise accept the well-known secret "development".
    secret: webhookSecret ?? randomUUID(),
    baseUrl: home.api,
    log: pino({ level: 'silent' }),
    request: { fetch: fetchWhole },
    // Only a function's settings prevail over Probot's own.
    Octokit: ProbotOctokit.defaults((options: object) => ({
      ...options,
      retry: { enabled: false },
      throttle: { enabled: false },
    })),
  });
  const asApp = async (): Promise<Octokit> => (await probot.auth()) as unknown as Octokit;

  return {
    id: appId,
    hasWebhookSecret: webhookSecret !== undefined,
    async webhook(changed) {
      if (webhookSecret === undefined) return undefined;
      probot.onAny(changed);
      const middleware = await probot.getNodeMiddleware({ path: WEBHOOK_PATH });
      return {
        path: WEBHOOK_PATH,
        maxBytes: MAX_DELIVERY_MIB * 1024 * 1024,
        // Left to read it, Probot would take a body of any size before it checks the signature.
        handle: async (request, response, body) => {
          await middleware(Object.assign(request, { body: body.toString() }), response);
        },
      };
    },
    asApp,
    connect: async (rateLimit, address = home) =>
      connectInstallation(await asApp(), appId, address, rateLimit),
  };
}
