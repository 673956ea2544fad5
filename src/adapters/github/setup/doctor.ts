import { messageOf, UserError } from '../../../core/base/errors.ts';
import type { Config } from '../../../core/config/config.ts';
import type { DoctorAccess, Read, Workspace } from '../../../ports/forge-definition.ts';
import type { Finding } from '../../../present/findings.ts';
import { systemClock as clock } from '../../system/clock.ts';
import type { Address } from '../address.ts';
import { tokenClient, type Client } from '../client.ts';
import { openApp, personalToken, tokenVariable } from '../credentials.ts';
import { connectGitHub, manifestsOnGitHub } from '../forge.ts';
import { addressOf } from '../origin.ts';
import { APP, checkWebhook, judgeApp, readApp, WEBHOOK } from './check-app.ts';
import { checkRepository, REPOSITORY } from './check-repository.ts';
import { judgeRulesets, readRulesets, RULESETS } from './check-rulesets.ts';
import { checkOwners, OWNERS } from './codeowners.ts';
import { checkWorkflow, WORKFLOW } from './workflow.ts';

const RETRY = 'See that GitHub can be reached from here, and run this again.';

/** As the App if it can, as `pullcord run` would. Otherwise as the person, so that more can be checked. */
async function anyClient(workspace: Workspace, address: Address): Promise<Client> {
  const ifNone = `There is no App to read the default branch with, and ${tokenVariable(address)} is not set.`;
  try {
    return await (await openApp(workspace, address, ifNone)).connect({ clock });
  } catch (error) {
    const token = personalToken(address);
    if (token === undefined) throw error;
    return tokenClient(address, token, { clock });
  }
}

async function checkApp(
  workspace: Workspace,
  address: Address,
  config?: Config,
): Promise<Finding[]> {
  const app = await openApp(workspace, address);
  const facts = await readApp(app, address);
  const person = tokenClient(address, personalToken(address) ?? '', { clock });
  return [
    ...judgeApp(facts, config),
    ...(await WEBHOOK.guard(RETRY, () => checkWebhook(app, facts))),
    ...(await REPOSITORY.guard(RETRY, async () =>
      facts.installation
        ? checkRepository({ app: await app.connect({ clock }), appId: app.id, person })
        : REPOSITORY.skip('This needs an installed App.'),
    )),
    ...(await RULESETS.guard(RETRY, async () =>
      facts.installation && config
        ? judgeRulesets(await readRulesets(await app.connect({ clock })), config, app.id)
        : RULESETS.skip('This needs an installed App and a valid config.'),
    )),
  ];
}

function withoutApp(error: unknown): Finding[] {
  const setUp = 'Run pullcord setup github, or set PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY.';
  return [
    APP.fail(messageOf(error), error instanceof UserError ? setUp : RETRY),
    ...[WEBHOOK, REPOSITORY, RULESETS].map((link) => link.skip('This needs the App.')),
  ];
}

async function checkFiles(read?: Read, config?: Config): Promise<Finding[]> {
  if (!read) return [WORKFLOW, OWNERS].map((link) => link.skip('This needs the default branch.'));
  return [
    ...(await WORKFLOW.guard(RETRY, () => checkWorkflow(read, config))),
    ...(await OWNERS.guard(RETRY, () => checkOwners(read, config))),
  ];
}

export async function doctorAccess(workspace: Workspace, scratch: string): Promise<DoctorAccess> {
  const address = await addressOf(workspace);
  // Never as the person, since it is the App that has to get in.
  const asApp = async (other: Address): Promise<Client> =>
    (await openApp(workspace, other)).connect({ clock });
  return {
    repository: async () =>
      (await connectGitHub(await anyClient(workspace, address), scratch)).repository,
    manifests: manifestsOnGitHub(address, asApp, scratch),
    advice: {
      repository: 'Push the config to the default branch, and see that the App can read it.',
      manifests: 'on GitHub, that the App is installed there',
    },
    check: async ({ config, read }) => [
      ...(await checkApp(workspace, address, config).catch(withoutApp)),
      ...(await checkFiles(read, config)),
    ],
  };
}
