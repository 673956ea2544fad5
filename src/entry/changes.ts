import { systemClock } from '../adapters/system/clock.ts';
import type { JournalContext } from '../commands/changes.ts';
import { hasSettings } from '../commands/shared/options.ts';
import { validate } from '../commands/validate.ts';
import { UserError } from '../core/base/errors.ts';
import type { Config } from '../core/config/config.ts';
import type { Workspace } from '../ports/forge-definition.ts';
import { journalledEnvironments, openJournalReader } from './journal.ts';

/** From the working folder, which needs no network. A pod has none, and fetches them. */
async function rulesOf(workspace: Workspace, environment: string): Promise<Config | undefined> {
  const local = hasSettings(workspace.dir) ? await validate(workspace.dir) : undefined;
  if (local?.ok) return local.config;
  const { openReadOnlyContext } = await import('./context.ts');
  // What changed matters most when other things are down too.
  const fetched = await openReadOnlyContext(workspace, environment)
    .then(async (context) => (await context.latest()).rules())
    .catch(() => undefined);
  return fetched?.ok ? fetched.config : undefined;
}

export async function openJournalContext(
  workspace: Workspace,
  requested: string | undefined,
): Promise<JournalContext> {
  const kept = await journalledEnvironments(workspace);
  if (requested === undefined && kept.length > 1)
    throw new UserError(`Name an environment with --environment: ${kept.join(', ')}.`);
  const environment = requested ?? kept[0];
  const journal =
    environment === undefined ? undefined : await openJournalReader(workspace, environment);
  if (environment === undefined || !journal) {
    const missing = requested === undefined ? 'no journal' : `no journal of ${requested}`;
    const others = kept.length > 0 ? ` It has one of: ${kept.join(', ')}.` : '';
    throw new UserError(
      `This machine has ${missing} in ${workspace.state}.${others} pullcord run keeps one on its own disk, so run this where that runs. With the chart:\n  kubectl -n pullcord exec statefulset/pullcord -- node /app/dist/entry/cli.js changes`,
    );
  }
  return {
    environment,
    journal,
    config: await rulesOf(workspace, environment),
    now: systemClock.now(),
  };
}
