import { branchOf } from '../core/api/v1/paths.ts';
import { UserError } from '../core/base/errors.ts';
import { parseCommand } from '../core/detect/commands.ts';
import { aimedAt } from '../core/incident/cascade.ts';
import type { Incident } from '../core/incident/fold.ts';
import type { Board, PullFinder, PullRequest } from '../ports/forge.ts';
import { describeCommand } from '../present/commit-messages.ts';
import { oneLine } from '../present/escape.ts';
import { dashboardMarker } from '../present/status.ts';
import { recordCommand } from '../store/command.ts';
import { findIncident } from '../store/find.ts';
import { View } from '../store/store.ts';
import type { CommandContext } from './shared/context.ts';

async function latestPull(
  forge: PullFinder,
  { attempts }: Incident,
): Promise<PullRequest | undefined> {
  for (const attempt of attempts.toReversed()) {
    const pull = await forge.pullFrom(branchOf(attempt));
    if (pull) return pull;
  }
  return undefined;
}

/**
 * Sends `retry`, `propose`, `ack`, `resolve` or `mute` from a terminal. Where there is a board, it
 * is posted there as the person's own comment, so that the forge vouches for who sent it.
 */
export async function sendCommand(
  context: CommandContext,
  board: Board | undefined,
  verb: string,
  name: string,
  typed: string[],
): Promise<string> {
  const { records, forge, clock, operator } = context;
  const { incident } = await findIncident(records.latest, forge, name);
  const { environment } = incident.opening;
  const words = await records.latest.redact(typed);
  const { config } = await new View(records.latest, environment).rules();
  const command = parseCommand([verb, ...words], config, clock.now());
  const aimed = aimedAt(name, incident, command);
  const event = { kind: 'command', at: clock.now(), by: operator, command: aimed } as const;
  if (!board) {
    await recordCommand(records, incident.path, event);
    return oneLine(`Recorded on ${incident.id}: ${describeCommand(event)}.`);
  }

  if (incident.resolution) throw new UserError(`${incident.id} is closed.`);
  if (operator.bot) throw new UserError(context.signInAdvice ?? 'Sign in to the forge first.');
  if (!(await forge.member(operator, [])).canWrite)
    throw new UserError(`${operator.login} has no write access to the repository.`);
  const post = (on: number, ...target: string[]): Promise<void> =>
    forge.addComment(on, oneLine(['/pullcord', verb, ...target, ...words].join(' ')));
  const dashboard = await board.findIssue(dashboardMarker(environment));
  if (dashboard) {
    await post(dashboard.number, aimed === command ? incident.id : name);
    return `Posted on issue ${dashboard.number}, where Pullcord records and answers it.`;
  }

  // On a pull request, a command cannot name another service of the incident.
  const pull = aimed === command ? await latestPull(forge, incident) : undefined;
  if (!pull)
    throw new UserError(
      `There is no dashboard issue for ${environment} to comment on. ${(await board.hasIssues()) ? 'Is pullcord run running?' : "Turn Issues on in the repository's settings."}`,
    );
  await post(pull.number);
  return `Posted on pull request ${pull.number}, where Pullcord records and answers it.`;
}
