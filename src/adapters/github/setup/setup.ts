import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { anyFailed } from '../../../commands/doctor/link.ts';
import { validate } from '../../../commands/validate.ts';
import { messageOf, UserError } from '../../../core/base/errors.ts';
import { HOUR, SECOND, type Duration } from '../../../core/base/time.ts';
import type { Workspace } from '../../../ports/forge-definition.ts';
import type { Finding } from '../../../present/findings.ts';
import { formatProblems } from '../../../present/problems.ts';
import { systemClock as clock } from '../../system/clock.ts';
import { saveSecret } from '../../system/state-folder.ts';
import { githubApp, WEBHOOK_PATH, type GitHubApp } from '../app.ts';
import { tokenClient } from '../client.ts';
import { APP_FILE, appCredentials, personalToken, tokenVariable } from '../credentials.ts';
import { addressOf } from '../origin.ts';
import { httpStatusOf } from '../rate-limit.ts';
import { judgeApp, readApp, readWebhook, WEBHOOK, type AppFacts } from './check-app.ts';
import { checkRepository, REPOSITORY } from './check-repository.ts';
import { judgeRulesets, readRulesets, RULESETS } from './check-rulesets.ts';
import { createApp, type NewApp } from './create-app.ts';
import { EVENTS } from './permissions.ts';
import { ensureRulesets, requiredRulesets } from './rulesets.ts';

interface Setup extends NewApp {
  /** Between two checks for the installation, and between two writes. */
  pause: Duration;
}

type SetupOptions = Pick<Setup, 'webhookUrl' | 'port' | 'say'> & { pause?: Duration };

function webhookAddress(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new UserError(
      `Write --webhook-url like https://pullcord.example.com${WEBHOOK_PATH}, with no user or password.`,
    );
  if (url.pathname === '/') url.pathname = WEBHOOK_PATH;
  return url.href;
}

async function waitForInstallation(
  { workspace, person: { address }, say, pause }: Setup,
  app: GitHubApp,
): Promise<AppFacts> {
  let facts = await readApp(app, address).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      `${error.message}\nTo make a new App, remove ${join(workspace.state, APP_FILE)} or unset PULLCORD_APP_ID and PULLCORD_PRIVATE_KEY, and run this again.`,
    );
  });
  if (facts.installation) return facts;
  if (facts.owner?.toLowerCase() !== address.owner.toLowerCase())
    say(
      `The App does not belong to ${address.owner}. Transfer it first, at ${facts.settingsUrl}/advanced`,
    );
  say(
    `Waiting for you to install it, on ${address.owner}/${address.repo} only:\n\n  ${facts.installUrl}\n`,
  );
  const deadline = clock.now() + HOUR;
  while (!facts.installation) {
    if (clock.now() > deadline)
      throw new UserError('The App is still not installed. Install it, and run this again.');
    await sleep(pause);
    facts = await readApp(app, address);
  }
  return facts;
}

/** GitHub has no API that turns on an existing App's webhook, or that changes its events. */
async function confirmWebhook(
  { webhookUrl }: Setup,
  app: GitHubApp,
  { settingsUrl }: AppFacts,
): Promise<Finding> {
  const hook = await readWebhook(await app.asApp());
  if (webhookUrl === undefined || hook?.url.href === webhookUrl)
    return WEBHOOK.ok(
      hook ? `GitHub sends to ${hook.url.origin}.` : 'There is none, so Pullcord works by polling.',
    );
  return WEBHOOK.fail(
    `The App was made earlier, with ${hook ? 'another address' : 'no webhook'}.`,
    hook
      ? `Change it at ${settingsUrl}`
      : `At ${settingsUrl} make the webhook active, with that address and a random secret, and subscribe to ${EVENTS.join(', ')}. Give Pullcord the secret as PULLCORD_WEBHOOK_SECRET.`,
  );
}

/** Gives the reason, if this person cannot. */
async function writeRulesets(
  { person, config }: Setup,
  appId: number,
): Promise<string | undefined> {
  if (personalToken(person.address) === undefined)
    return `${tokenVariable(person.address)} is not set`;
  try {
    await ensureRulesets(person, config, appId);
    return undefined;
  } catch (error) {
    if (![401, 403, 404].includes(httpStatusOf(error) ?? 0)) throw error;
    return `GitHub refused the token (${messageOf(error)})`;
  }
}

async function setUpRulesets(setup: Setup, app: GitHubApp): Promise<Finding[]> {
  const appId = app.id;
  const { workspace, config, person } = setup;
  const installation = await app.connect({ clock });
  if (!(await readRulesets(installation))) return judgeRulesets(undefined, config, appId);
  const obstacle = await writeRulesets(setup, appId);
  const findings = judgeRulesets(await readRulesets(installation), config, appId);
  if (obstacle === undefined || !anyFailed(findings)) return findings;

  const files = await Promise.all(
    requiredRulesets(config, appId).map((ruleset) =>
      saveSecret(workspace.state, `${ruleset.name}.json`, JSON.stringify(ruleset, null, 2)),
    ),
  );
  const { site, owner, repo } = person.address;
  return [
    RULESETS.fail(
      `They are not in place, and only an admin of the repository can write them: ${obstacle}.`,
      `As an admin, run ${tokenVariable(person.address)}=$(gh auth token) pullcord setup github. Or choose "New ruleset", then "Import a ruleset", at ${site}/${owner}/${repo}/settings/rules for each of ${files.join(' and ')}`,
    ),
  ];
}

/** Does whatever is not done yet, from the working folder's config, and reports the result. */
export async function setUpGitHub(workspace: Workspace, options: SetupOptions): Promise<Finding[]> {
  const address = await addressOf(workspace);
  const rules = await validate(workspace.dir);
  if (!rules.ok)
    throw new UserError(
      `The App's permissions follow from the config, and the one in ${workspace.dir} is not valid:\n${formatProblems(rules.problems)}`,
    );
  const { pause = SECOND, webhookUrl } = options;
  const setup: Setup = {
    ...options,
    workspace,
    pause,
    config: rules.config,
    webhookUrl: webhookUrl === undefined ? undefined : webhookAddress(webhookUrl),
    person: tokenClient(address, personalToken(address) ?? '', { clock, writeSpacing: pause }),
  };

  const app = githubApp(address, (await appCredentials(workspace)) ?? (await createApp(setup)));
  const facts = await waitForInstallation(setup, app);
  const again = 'Run pullcord setup github again. It keeps what is done.';
  return [
    ...judgeApp(facts, rules.config),
    ...(await WEBHOOK.guard(again, () => confirmWebhook(setup, app, facts))),
    ...(await REPOSITORY.guard(again, async () =>
      checkRepository({ app: await app.connect({ clock }), appId: app.id, person: setup.person }),
    )),
    ...(await RULESETS.guard(again, () => setUpRulesets(setup, app))),
  ];
}
