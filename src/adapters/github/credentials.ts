import { join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../core/base/errors.ts';
import type { Workspace } from '../../ports/forge-definition.ts';
import { parseJson } from '../system/http/read-answer.ts';
import { readIfThere } from '../system/state-folder.ts';
import { setting } from '../system/variables.ts';
import type { Address } from './address.ts';
import type { AppCredentials, GitHubApp } from './app.ts';

export const APP_FILE = 'github-app.json';

const SavedApp = z.object({
  appId: z.int(),
  privateKey: z.string(),
  webhookSecret: z.string().min(1).optional(),
});

async function savedApp(path: string): Promise<AppCredentials | undefined> {
  const text = await readIfThere(path);
  if (text === undefined) return undefined;
  const saved = SavedApp.safeParse(parseJson(text)).data;
  if (saved) return saved;
  // The parser's own message would quote the key.
  throw new UserError(
    `${path} is damaged. Set PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY, or remove it and run pullcord setup github.`,
  );
}

export async function appCredentials({ state }: Workspace): Promise<AppCredentials | undefined> {
  const [appId, privateKey] = [setting('PULLCORD_APP_ID'), setting('PULLCORD_PRIVATE_KEY')];
  const webhookSecret = setting('PULLCORD_WEBHOOK_SECRET');
  if (appId === undefined && privateKey === undefined) {
    const saved = await savedApp(join(state, APP_FILE));
    return saved && { ...saved, webhookSecret: webhookSecret ?? saved.webhookSecret };
  }
  if (!/^\d+$/.test(appId ?? '') || privateKey === undefined)
    throw new UserError('Set both PULLCORD_APP_ID, to a number, and PULLCORD_PRIVATE_KEY.');
  return { appId: Number(appId), privateKey: privateKey.replaceAll('\\n', '\n'), webhookSecret };
}

/** `ifNone` is the error for a workspace with no App. Probot is loaded only for one that has it. */
export async function openApp(
  workspace: Workspace,
  address: Address,
  ifNone = 'There is no GitHub App yet.',
): Promise<GitHubApp> {
  const credentials = await appCredentials(workspace);
  if (!credentials) throw new UserError(ifNone);
  return (await import('./app.ts')).githubApp(address, credentials);
}

/** As `gh` names them, so that a token for github.com is never sent to whatever other host `origin` names. */
export function tokenVariable({ site }: Address): string {
  return /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/.test(site)
    ? 'GH_TOKEN'
    : 'GH_ENTERPRISE_TOKEN';
}

export function personalToken(address: Address): string | undefined {
  const name = tokenVariable(address);
  return setting(name) ?? setting(name.replace('GH_', 'GITHUB_'));
}
