import type { Address } from '../adapters/github/address.ts';
import { githubApp, WEBHOOK_PATH } from '../adapters/github/app.ts';
import { tokenClient, type Client } from '../adapters/github/client.ts';
import { personalToken, tokenVariable } from '../adapters/github/credentials.ts';
import {
  APP,
  judgeApp,
  judgeWebhook,
  readApp,
  readWebhook,
  WEBHOOK,
} from '../adapters/github/setup/check-app.ts';
import {
  judgeRepository,
  readRepository,
  REPOSITORY,
} from '../adapters/github/setup/check-repository.ts';
import { judgeRulesets, readRulesets, RULESETS } from '../adapters/github/setup/check-rulesets.ts';
import { checkOwners, OWNERS } from '../adapters/github/setup/codeowners.ts';
import { checkWorkflow, WORKFLOW } from '../adapters/github/setup/workflow.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import type { Read } from '../commands/doctor/config.ts';
import { messageOf, UserError } from '../core/base/errors.ts';
import type { Config } from '../core/config/config.ts';
import type { Finding } from '../present/findings.ts';
import { appCredentials, type Workspace } from './workspace.ts';

const RETRY = 'See that GitHub can be reached from here, and run this again.';

/** As the App if it can, as `pullcord run` would. Otherwise as the person, so that more can be checked. */
export async function anyClient(workspace: Workspace, address: Address): Promise<Client> {
  try {
    const credentials = await appCredentials(workspace);
    if (!credentials)
      throw new UserError(
        `There is no App to read the default branch with, and ${tokenVariable(address)} is not set.`,
      );
    return await githubApp(address, credentials).connect({ clock });
  } catch (error) {
    const token = personalToken(address);
    if (token === undefined) throw error;
    return tokenClient(address, token, { clock });
  }
}

async function checkApp(
  workspace: Workspace,
  address: Address,
  config: Config | undefined,
): Promise<Finding[]> {
  const credentials = await appCredentials(workspace);
  if (!credentials) throw new UserError('There is no GitHub App yet.');
  const app = githubApp(address, credentials);
  const asApp = await app.asApp();
  const facts = await readApp(asApp, address);
  const person = tokenClient(address, personalToken(address) ?? '', { clock });
  const ours = { hasSecret: credentials.webhookSecret !== undefined, path: WEBHOOK_PATH };
  return [
    ...judgeApp(facts, config),
    ...(await WEBHOOK.guard(RETRY, async () =>
      judgeWebhook(facts, await readWebhook(asApp), ours),
    )),
    ...(await REPOSITORY.guard(RETRY, async () =>
      facts.installation
        ? judgeRepository(
            await readRepository(await app.connect({ clock }), person),
            credentials.appId,
          )
        : [REPOSITORY.skip('This needs an installed App.')],
    )),
    ...(await RULESETS.guard(RETRY, async () =>
      facts.installation && config
        ? judgeRulesets(await readRulesets(await app.connect({ clock })), config, credentials.appId)
        : [RULESETS.skip('This needs an installed App and a valid config.')],
    )),
  ];
}

export async function checkGitHub(
  workspace: Workspace,
  address: Address,
  { config, read }: { config?: Config; read?: Read },
): Promise<Finding[]> {
  const app = await checkApp(workspace, address, config).catch((error: unknown) => [
    APP.fail(
      messageOf(error),
      error instanceof UserError
        ? 'Run pullcord setup github, or set PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY.'
        : RETRY,
    ),
    ...[WEBHOOK, REPOSITORY, RULESETS].map((link) => link.skip('This needs the App.')),
  ]);
  if (!read)
    return [
      ...app,
      ...[WORKFLOW, OWNERS].map((link) => link.skip('This needs the default branch.')),
    ];
  return [
    ...app,
    ...(await WORKFLOW.guard(RETRY, () => checkWorkflow(read, config))),
    ...(await OWNERS.guard(RETRY, () => checkOwners(read, config))),
  ];
}
